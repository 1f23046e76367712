//! From the inputs, the outputs, the public inputs and any chips, each a weighted sum of committed bits, to the cells' value at one point.
//!
//! ```text
//! inputs + λ·outputs + μ·public inputs + ν·chips  =  Σ_bit Σ_cell weight(bit, cell)·cells(bit, cell)   ─ sumcheck ─►  cells(point)
//! ```

use proofhouse_kernels::binary::{Gf192, Reading, eq_table};

use crate::circuit::{CELL_BIT_VARIABLES, Circuit, Links, index_bits};
use crate::layers::LayerClaim;
use crate::transcript::Transcript;
use crate::weights::{BitWeights, EqLookup, sum_below, weigh_bits};
use proofhouse_ledger::Digest;

/// The readings add up to the value.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct CellClaim<'a> {
    pub readings: Vec<Reading<'a>>,
    pub value: Gf192,
}

/// A row's input is its constants plus its linked cells, so a claim about the inputs is one about the cells.
fn input_claim<'a>(circuit: &'a Circuit, LayerClaim { weights, point, value }: &LayerClaim) -> CellClaim<'a> {
    let constants = circuit
        .constants
        .iter()
        .map(|(rows, state)| weigh_bits(weights, state) * (sum_below(point, rows.end) + sum_below(point, rows.start)));
    let readings = circuit.inputs.iter().map(|port| Reading {
        links: port.links.as_slice().into(),
        point: point.clone(),
        bits: weights[port.bits()].to_vec(),
    });
    CellClaim { readings: readings.collect(), value: *value + constants.sum() }
}

/// A random mix of the public inputs, each of which stands in for a row: public input `j` weighs bit `i` by `eq(point, j)·bits[i]`.
struct PublicInputMix {
    point: Vec<Gf192>,
    bits: Vec<Gf192>,
    index_weights: EqLookup,
    bit_weights: BitWeights,
}

impl PublicInputMix {
    /// The mix of the public values of some public inputs, which are numbered from `first`.
    fn value(&self, first: usize, public_inputs: &[(usize, Digest)]) -> Gf192 {
        (first..)
            .zip(public_inputs)
            .map(|(index, (_, value))| self.index_weights.at(index) * self.bit_weights.weigh(value))
            .sum()
    }
}

/// Draws the challenges of [`merge`], and returns the part of this many public inputs apart from the rest.
fn draw_and_merge<'a>(
    circuit: &'a Circuit,
    public_inputs: usize,
    outputs: CellClaim<'a>,
    chips: Option<CellClaim<'a>>,
    inputs: &LayerClaim,
    transcript: &mut Transcript,
) -> (CellClaim<'a>, PublicInputMix) {
    let point = transcript.challenges(index_bits(public_inputs));
    let bits = eq_table(&transcript.challenges(CELL_BIT_VARIABLES));
    let [outputs_factor, public_factor] = [transcript.challenge(), transcript.challenge()];
    let chips = chips.map(|chips| (chips, transcript.challenge()));

    let mut merged = input_claim(circuit, inputs);
    for (claim, factor) in [(outputs, outputs_factor)].into_iter().chain(chips) {
        merged.value += factor * claim.value;
        merged.readings.extend(claim.readings.into_iter().map(|reading| reading.scaled(factor)));
    }
    let bits: Vec<_> = bits.into_iter().map(|bit| public_factor * bit).collect();
    (merged, PublicInputMix { index_weights: EqLookup::new(&point), bit_weights: BitWeights::new(&bits), point, bits })
}

/// Draws the challenges that merge everything claimed about the cells.
pub fn merge<'a>(
    circuit: &'a Circuit,
    outputs: CellClaim<'a>,
    chips: Option<CellClaim<'a>>,
    inputs: &LayerClaim,
    transcript: &mut Transcript,
) -> CellClaim<'a> {
    let (mut merged, mix) = draw_and_merge(circuit, circuit.public_inputs.len(), outputs, chips, inputs, transcript);
    merged.value += mix.value(0, &circuit.public_inputs);
    let links =
        circuit.public_inputs.iter().enumerate().map(|(row, &(cell, _))| Links { row, cell, count: 1 }).collect();
    merged.readings.push(Reading { links, point: mix.point, bits: mix.bits });
    merged
}
