//! The fixed matrix `M`, which stacks the chips' matrix and both steps'. No circuit reads it; the last verifier does, once.

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::Gf192;

use crate::Failure;
use crate::algebra::Weights;
use crate::dimensions::{MATRIX_STEP_ROWS, STEP_ROW_VARIABLES};
use crate::leaf::LeafCircuit;
use crate::step::Step;
use crate::verify::merge::Bilinear;

/// A part of the matrix.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// The rows of some chips. Only those of [`LeafCircuit::full`] are part of `M`.
    Chips(&'a LeafCircuit),
    /// The rows of a step.
    Step(Step),
}

impl Part<'_> {
    /// The parts of `M`.
    pub fn all() -> [Self; 3] {
        [Self::Chips(LeafCircuit::full()), Self::Step(Step::OfLeaf), Self::Step(Step::OfNode)]
    }

    /// Its first row in `M`.
    pub fn first_row(self) -> usize {
        match self {
            Self::Chips(_) => 0,
            Self::Step(step) => MATRIX_STEP_ROWS + ((step as usize) << STEP_ROW_VARIABLES),
        }
    }

    /// The part times a vector. Gives `emit` every run of the product that may not be zero, with its first row in `M`.
    pub fn multiply(self, columns: &Weights, emit: &mut dyn FnMut(usize, &[Gf192])) {
        match self {
            Self::Chips(circuit) => circuit.multiply(columns, emit),
            Self::Step(step) => step.multiply(columns, &mut |first, run| emit(self.first_row() + first, run)),
        }
    }
}

/// Checks a claim whose rows are all in these parts.
pub fn check(parts: &[Part<'_>], claim: &Bilinear<Gf192>) -> Result<(), Failure> {
    let [rows, columns] = [&claim.rows, &claim.columns].map(|tensors| Weights::new(Backend::detect(), tensors));
    let mut value = Gf192::ZERO;
    parts.iter().for_each(|part| part.multiply(&columns, &mut |first, run| value += rows.dot(first, run)));
    if value == claim.value { Ok(()) } else { Err(Failure::Matrix) }
}
