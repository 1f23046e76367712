//! False claims, with the best witness that a prover could bring for them.

use proofhouse_bench::Workload;
use proofhouse_format1::ProofError;
use proofhouse_protocol::circuit::Links;
use proofhouse_verifier::rules::chain::{ChainClaim, walk};
use proofhouse_verifier::rules::settlement::SettlementClaim;
use proofhouse_verifier::{Check, Claim, Digest};
use rayon::prelude::*;

use super::{Forgery, settle};
use crate::engine::plain::{PlainLayers, run_rounds};

const STEP_VALUE: usize = 0;
const LEAF_INDEX: usize = 1;
const NODE_LEFT: usize = 3;
const NODE_RIGHT: usize = 4;

fn chain(claim: &mut Claim) -> &mut ChainClaim {
    let Claim::Chain(claim) = claim else { panic!("not a chain") };
    claim
}

fn settlement(claim: &mut Claim) -> &mut SettlementClaim {
    let Claim::Settlement(claim) = claim else { panic!("not a settlement") };
    claim
}

/// Two chains of 5 steps, in rows 0 to 9, and a jump of 3 steps with a path of 3.
fn honest() -> Forgery {
    let mut workload = Workload::new(2);
    Forgery::honest(&[workload.chain(5), workload.chain(5), workload.jump(7 * 4, 4, 5 * 4 + 3)])
}

impl Forgery {
    /// Makes `row` read `cell` through this input port, in place of what it should.
    fn rewire(&mut self, port: usize, row: usize, cell: usize) {
        let links = &mut self.wiring.inputs[port].links;
        let pairs: Vec<_> = links.iter().flat_map(Links::pairs).collect();
        *links = pairs
            .into_iter()
            .map(|(at, old)| Links { row: at, cell: if at == row { cell } else { old }, count: 1 })
            .collect();
    }

    /// Claims whatever the cells now end in, which must be false.
    fn claim_the_cells(&mut self) {
        let (before, cells) = (self.claims.clone(), self.cells.clone());
        let root = cells[self.layout.places[2].nodes.end - 1];
        self.claim(|claims| {
            (chain(&mut claims[0]).head, chain(&mut claims[1]).head) = (cells[4], cells[9]);
            settlement(&mut claims[2]).stream.checkpoints = root;
        });
        assert_ne!(self.claims, before);
    }

    /// A cheat in the wiring can be hidden in the input states, or left to show in the outputs.
    fn assert_rejected_either_way(mut self) {
        settle(&self.wiring, &mut self.cells);
        self.claim_the_cells();
        assert_eq!(self.verdict(), Err(ProofError::Wiring), "with false inputs");
        self.wiring = self.layout.circuit.clone();
        assert_eq!(self.verdict(), Err(ProofError::Wiring), "with false outputs");
    }
}

#[test]
fn the_honest_witness_is_accepted() {
    let mut forgery = honest();
    settle(&forgery.wiring, &mut forgery.cells);
    assert_eq!(forgery.verdict(), Ok(()));
}

#[test]
fn a_skipped_step() {
    let mut forgery = honest();
    forgery.rewire(STEP_VALUE, 3, 1);
    forgery.assert_rejected_either_way();
}

#[test]
fn a_repeated_step() {
    // Row 2 stands for two steps, so the claim's five steps reach what six do.
    let mut forgery = honest();
    for row in 2..5 {
        forgery.cells[row] = walk(forgery.cells[row], 1);
    }
    forgery.claim_the_cells();
    assert_eq!(forgery.verdict(), Err(ProofError::Wiring));
}

#[test]
fn an_altered_step() {
    for byte in [18, 49] {
        let mut forgery = honest();
        forgery.wiring.constants.push((2..3, std::array::from_fn(|at| u8::from(at == byte))));
        forgery.assert_rejected_either_way();
    }
}

#[test]
fn two_chains_swapping_tails() {
    let mut forgery = honest();
    forgery.rewire(STEP_VALUE, 3, 7);
    forgery.rewire(STEP_VALUE, 8, 2);
    forgery.assert_rejected_either_way();
}

#[test]
fn a_chain_running_on_from_the_one_before() {
    let mut forgery = honest();
    forgery.rewire(STEP_VALUE, 5, 4);
    forgery.assert_rejected_either_way();
}

#[test]
fn a_wrong_domain_padding_or_capacity_byte() {
    for (section, suffix) in [(0, 50), (1, 77), (2, 79)] {
        assert_eq!(honest().wiring.constants[section].1[suffix], 0x06);
        for byte in [1, 2, 14, suffix, suffix + 1, 135, 136, 199] {
            let mut forgery = honest();
            forgery.wiring.constants[section].1[byte] ^= 0x80;
            forgery.assert_rejected_either_way();
        }
    }
}

#[test]
fn a_path_turning_the_wrong_way() {
    for level in 0..3 {
        let mut forgery = honest();
        let [left, right] = forgery.wiring.inputs.get_disjoint_mut([NODE_LEFT, NODE_RIGHT]).unwrap();
        std::mem::swap(&mut left.links[level], &mut right.links[level]);
        forgery.assert_rejected_either_way();
    }
}

#[test]
fn a_leaf_of_another_checkpoint() {
    let mut forgery = honest();
    forgery.cells[forgery.wiring.inputs[LEAF_INDEX].links[0].cell][7] ^= 1;
    settle(&forgery.wiring, &mut forgery.cells);
    forgery.claim_the_cells();
    assert_eq!(forgery.verdict(), Err(ProofError::Wiring));
}

#[test]
fn a_true_witness_for_other_values() {
    let changes: [fn(&mut Vec<Claim>); 4] = [
        |claims| chain(&mut claims[0]).value[0] ^= 1,
        |claims| chain(&mut claims[1]).head[31] ^= 0x80,
        |claims| settlement(&mut claims[2]).value[9] ^= 1,
        |claims| settlement(&mut claims[2]).stream.checkpoints[0] ^= 1,
    ];
    for change in changes {
        let mut forgery = honest();
        forgery.claim(change);
        assert_eq!(forgery.verdict(), Err(ProofError::Wiring));
    }
}

#[test]
fn no_steps_between_two_values() {
    let mut forgery = Forgery::honest(&[Check::Chain(ChainClaim { head: [1; 32], value: [2; 32], steps: 0 })]);
    for cell in [[1; 32], [2; 32], [3; 32]] {
        forgery.cells[0] = cell;
        assert_eq!(forgery.verdict(), Err(ProofError::Wiring));
    }
}

#[test]
fn a_padding_row_used_as_a_real_one() {
    // Live padding hashes the zero state: the first chain's last row passes for such a row.
    let mut forgery = honest();
    forgery.wiring.constants.push((4..5, forgery.wiring.constants[0].1));
    forgery.wiring.inputs[STEP_VALUE].link(4, 3, 1);
    forgery.clone().assert_rejected_either_way();

    // Dead padding is zero at every layer, ι included.
    let mut layers = PlainLayers::new(&forgery.inputs());
    layers.traces[4] = [[0; 25]; 25];
    forgery.cells[4] = Digest::default();
    forgery.claim_the_cells();
    assert_eq!(forgery.verify(forgery.prove_with(layers)), Err(ProofError::Round { round: 23 }));
}

#[test]
fn a_wrong_bit_in_each_round() {
    (0..24).into_par_iter().for_each(|round| {
        let mut forgery = honest();
        let mut layers = PlainLayers::new(&forgery.inputs());
        let trace = &mut layers.traces[4];
        // Of the last round's output, only the digest's four lanes mean anything.
        trace[round + 1][if round == 23 { 3 } else { round }] ^= 1 << (round * 11 % 64);
        run_rounds(trace, round + 1);
        forgery.cells[4] = trace[24].map(u64::to_le_bytes).as_flattened()[..32].try_into().unwrap();
        forgery.claim_the_cells();
        assert_eq!(forgery.verify(forgery.prove_with(layers)), Err(ProofError::Round { round }));
    });
}

#[test]
fn committing_to_other_cells() {
    let mut forgery = honest();
    forgery.committed = Some(forgery.cells.clone());
    forgery.committed.as_mut().unwrap()[3][0] ^= 1;
    assert!(matches!(forgery.verdict(), Err(ProofError::Opening(_))));
}

#[test]
fn true_hashing_for_a_claim_that_breaks_a_rule() {
    let mut forgery = honest();
    settlement(&mut forgery.claims[2]).stream.escrow -= 1;
    assert!(matches!(forgery.verdict(), Err(ProofError::Claim { index: 2, .. })));
}

#[test]
fn a_proof_relabelled_for_other_claims() {
    // The stream's id is in no circuit, so only the transcript ties the proof to it.
    let mut forgery = honest();
    let mut proof = forgery.prove();
    forgery.claim(|claims| settlement(&mut claims[2]).stream_id[0] ^= 1);
    assert_eq!(forgery.verify(proof.clone()), Err(ProofError::OtherClaims));
    proof[5..37].copy_from_slice(&super::digest(&forgery.claims));
    assert_eq!(forgery.verify(proof), Err(ProofError::Round { round: 23 }));
}
