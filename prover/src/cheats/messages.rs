//! A true claim, and one false message.

use proofhouse_bench::Workload;
use proofhouse_format1::ProofError;
use rayon::prelude::*;

use super::Forgery;

#[test]
fn a_false_message_at_each_step() {
    let honest = Forgery::honest(&[Workload::new(3).typical_jump(9)]);
    let (rows, cells) = (honest.layout.circuit.row_variables(), honest.layout.circuit.cell_variables());

    // Each step of the protocol: its field elements, and the check that a lie in it must fail.
    let mut steps = vec![(1, ProofError::Round { round: 23 }), (2 * rows, ProofError::Round { round: 23 })];
    for round in (0..24).rev() {
        steps.extend([12, 12, 2 * rows].map(|elements| (elements, ProofError::Round { round })));
        // The last round's χ reads only five lanes, and leaves the others to the round before.
        steps.extend([(5, ProofError::Round { round }), (20, ProofError::Round { round: round.min(22) })]);
    }
    steps.extend([2 * 8, 2 * cells, 1].map(|elements| (elements, ProofError::Wiring)));

    let mut lies = Vec::new();
    let mut offset = 5 + 32 + 32;
    for (turn, (elements, error)) in steps.into_iter().enumerate() {
        lies.extend([0, turn % elements, elements - 1].map(|element| (offset + 24 * element, error.clone())));
        offset += 24 * elements;
    }
    lies.dedup();
    lies.into_par_iter().for_each(|(offset, error)| {
        assert_eq!(Forgery { lie_at: Some(offset), ..honest.clone() }.verdict(), Err(error), "at byte {offset}");
    });
}
