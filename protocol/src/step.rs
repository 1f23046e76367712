//! A step: the verifier of one child, recorded as a circuit. There is one for leaves and one for nodes.

use std::sync::LazyLock;

use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::keccak::turbo::INPUT_WORDS;

use crate::algebra::Weights;
use crate::dimensions::{
    STEP_CONSTRAINT_ROWS, STEP_CONSTRAINT_VARIABLES, STEP_HASH_VARIABLES, STEP_OUTPUT_ROWS, STEP_PUBLIC_VARIABLES,
    STEP_WORD_VARIABLES,
};
use crate::evaluator::{HASH_INPUTS, Recorder, Tape};
use crate::hash::Hasher;
use crate::transcript::Role;
use crate::verify::{Reader, leaf, node};

/// What a step verifies. The value is the step's place in the fixed matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub enum Step {
    OfLeaf = 0,
    OfNode = 1,
}

impl Step {
    /// Both.
    pub const ALL: [Self; 2] = [Self::OfLeaf, Self::OfNode];

    /// Its circuit, which is recorded on first use.
    pub fn tape(self) -> &'static Tape {
        static TAPES: [LazyLock<Tape>; 2] =
            [LazyLock::new(|| Step::OfLeaf.record()), LazyLock::new(|| Step::OfNode.record())];
        &TAPES[self as usize]
    }

    fn record(self) -> Tape {
        let recorder = Recorder::new(1 << STEP_PUBLIC_VARIABLES);
        let verified = match self {
            Self::OfLeaf => leaf::verify(&mut Reader::new(&recorder, Role::Leaf)),
            Self::OfNode => node::verify(&mut Reader::new(&recorder, Role::Node), node::INNER),
        };
        recorder.publish(&verified.expect("a recorder fails no check").public_values());
        // Every row that the verifier leaves unused repeats this hash.
        (&recorder).hash(&[0.into(); INPUT_WORDS]);
        let tape = recorder.finish();
        // What did not fit would go unproved.
        assert!(
            tape.constraints.len() <= 1 << STEP_CONSTRAINT_VARIABLES && tape.hashes.len() <= 1 << STEP_HASH_VARIABLES
        );
        assert!(tape.words <= 1 << STEP_WORD_VARIABLES);
        tape
    }

    /// Visits each list of forms that are consecutive rows of the step's matrix, with the first of those rows.
    pub fn for_each_list(self, mut visit: impl FnMut(usize, &mut dyn Iterator<Item = u32>)) {
        let Tape { hashes, constraints, .. } = self.tape();
        let hashes =
            || hashes.iter().chain(std::iter::repeat(&hashes[hashes.len() - 1])).take(1 << STEP_HASH_VARIABLES);
        for lane in 0..HASH_INPUTS {
            visit(lane << STEP_HASH_VARIABLES, &mut hashes().map(|(inputs, _)| inputs[lane]));
        }
        for lane in 0..4 {
            visit(STEP_OUTPUT_ROWS + (lane << STEP_HASH_VARIABLES), &mut hashes().map(|(_, outputs)| outputs[lane]));
        }
        for side in 0..3 {
            let first = STEP_CONSTRAINT_ROWS + (side << STEP_CONSTRAINT_VARIABLES);
            visit(first, &mut constraints.iter().map(|constraint| constraint[side]));
        }
    }

    /// The step's matrix times a vector. Gives `emit` every run of the product that may not be zero, with its first row.
    pub fn multiply(self, columns: &Weights, emit: &mut dyn FnMut(usize, &[Gf192])) {
        let tape = self.tape();
        let (words, mut forms) = (columns.entries(0, tape.words), Vec::with_capacity(tape.ops.len()));
        tape.extend_forms(&mut forms, tape.ops.len(), |word| words[word]);
        self.for_each_list(|first, list| emit(first, &Vec::from_iter(list.map(|form| forms[form as usize]))));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The protocol's page gives these.
    #[test]
    fn the_steps_have_their_stated_sizes() {
        let sizes = Step::ALL.map(Step::tape).map(|tape| [tape.constraints.len(), tape.hashes.len(), tape.words]);
        assert_eq!(sizes, [[65_143, 7027, 247_794], [27_542, 3870, 111_526]]);
    }
}
