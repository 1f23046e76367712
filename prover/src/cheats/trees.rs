//! False claims about trees, with the best witness and hints that a prover could bring for them.

use proofhouse_bench::Workload;
use proofhouse_format1::ProofError;
use proofhouse_ledger::{COHORT_NODE, MerklePath, PathEvidence, PathStart, TreeKind};
use proofhouse_protocol::sponges::Sponges;
use proofhouse_protocol::state_pieces::PIECES;
use proofhouse_protocol::task::Task;
use proofhouse_protocol::{evidence, hints};
use proofhouse_verifier::hash::sha3_256;
use proofhouse_verifier::rules::cohort::Sums;
use proofhouse_verifier::rules::state::{Entry, StateClaim};
use proofhouse_verifier::rules::storage::{Leaf, StorageCheck, StorageClaim};
use proofhouse_verifier::tree::{LEAF, NODE, root};
use proofhouse_verifier::{Check, Claim, Digest};

use super::{Forgery, settle};

/// Four blocks: the first, two that are free, and the last.
const LENGTH: usize = 450;

/// A whole deal of eight leaves, and the leaf that its one challenge asks for.
struct Deal {
    claim: StorageClaim,
    leaves: Vec<Leaf>,
    asked: usize,
}

fn deal(seed: u8) -> Deal {
    let data: Vec<Vec<u8>> = (0..8).map(|leaf| [seed, leaf].repeat(LENGTH / 2)).collect();
    let hashes = Vec::from_iter(data.iter().map(|data| LEAF.hash(&[data])));
    let path = |index: usize| [1, 2, 4].map(|width| root(&hashes[((index / width) ^ 1) * width..][..width])).into();
    let claim =
        StorageClaim { deal_id: [seed; 32], root: root(&hashes), size: 8, challenges: 1, round: 7, beacon: [9; 32] };
    let leaves = data.into_iter().enumerate().map(|(index, data)| Leaf { data, path: path(index) }).collect();
    Deal { claim, leaves, asked: claim.challenged().unwrap().next().unwrap() as usize }
}

impl Deal {
    fn answered_with(&self, leaf: &Leaf) -> Check {
        Check::Storage(StorageCheck { claim: self.claim, leaves: vec![leaf.clone()] })
    }

    fn honest(&self) -> Forgery {
        Forgery::honest(&[self.answered_with(&self.leaves[self.asked])])
    }
}

impl Forgery {
    /// Claims the root that the first task's cells now end in, which must be another.
    fn claim_the_root(&mut self) {
        let top = self.cells[self.layout.places[0].nodes.end - 1];
        self.claim(|claims| {
            let Claim::Storage(claim) = &mut claims[0] else { panic!() };
            assert_ne!(std::mem::replace(&mut claim.root, top), top);
        });
    }

    /// A cheat in the wiring can be hidden in the input states, or left to show in the outputs.
    fn assert_root_rejected_either_way(mut self) {
        settle(&self.wiring, &mut self.cells);
        self.claim_the_root();
        assert_eq!(self.verdict(), Err(ProofError::Wiring), "with false inputs");
        self.wiring = self.layout.circuit.clone();
        assert_eq!(self.verdict(), Err(ProofError::Wiring), "with false outputs");
    }

    fn sponges(&self) -> Sponges {
        *self.layout.leaves.values().next().unwrap()
    }
}

fn path(check: &Check) -> MerklePath {
    let mut written = Vec::new();
    hints::write(check, &mut written);
    let Task::MerklePath(path) = hints::tasks(&[check.claim().unwrap()], &mut written.as_slice()).unwrap().remove(0)
    else {
        panic!()
    };
    path
}

#[test]
fn the_honest_witness_is_accepted() {
    let mut forgery = deal(1).honest();
    let before = forgery.cells.clone();
    settle(&forgery.wiring, &mut forgery.cells);
    assert_eq!((forgery.verdict(), forgery.cells), (Ok(()), before));
}

#[test]
fn another_leaf_than_the_one_challenged() {
    let deal = deal(1);
    for other in [deal.asked ^ 1, deal.asked ^ 6] {
        // It is a true leaf with its true path, as a round that did ask for it would show.
        let asks_for_it = |claim: &StorageClaim| claim.challenged().unwrap().eq([other as u64]);
        let claim = (0..).map(|round| StorageClaim { round, ..deal.claim }).find(asks_for_it).unwrap();
        let mut forgery =
            Forgery::honest(&[Check::Storage(StorageCheck { claim, leaves: vec![deal.leaves[other].clone()] })]);
        assert_eq!(forgery.verdict(), Ok(()));
        forgery.claim(|claims| claims[0] = Claim::Storage(deal.claim));
        assert_eq!(forgery.verdict(), Err(ProofError::Wiring), "with its own turns");
        assert_eq!(Forgery::honest(&[deal.answered_with(&deal.leaves[other])]).verdict(), Err(ProofError::Wiring));
    }
}

#[test]
fn a_leaf_of_another_length() {
    let deal = deal(1);
    for length in [LENGTH - 1, LENGTH + 1] {
        let mut forgery = deal.honest();
        forgery.hints[2..].copy_from_slice(&(length as u16).to_le_bytes());
        forgery.claim(|_| {});
        assert_eq!(forgery.verdict(), Err(ProofError::Wiring), "with the true hashing");

        // The byte that a longer leaf would hide is the true padding.
        let mut leaf = deal.leaves[deal.asked].clone();
        leaf.data.resize(length, 0x06);
        assert_eq!(Forgery::honest(&[deal.answered_with(&leaf)]).verdict(), Err(ProofError::Wiring));
    }
}

#[test]
fn a_leaf_past_the_longest_or_a_hint_in_another_encoding() {
    let mut forgery = deal(1).honest();
    for hints in [[1, 0, 1, 16], [1, 0, 0, 16], [3, 0, 9, 0], [2, 0, 9, 0]] {
        forgery.hints = hints.into();
        assert_eq!(forgery.verdict(), Err(ProofError::Hint { index: 0 }));
    }
    let mut forgery = Forgery::honest(&[Workload::new(1).state(3, false)]);
    forgery.hints[2] = 2;
    assert_eq!(forgery.verdict(), Err(ProofError::Hint { index: 0 }));
}

#[test]
fn a_leaf_with_another_domain_or_padding() {
    let tail = (LEAF.prefix_bytes() + LENGTH) % 136;
    for (block, byte) in [(0, 1), (0, 14), (0, 136), (3, tail), (3, tail + 1), (3, 135), (3, 199)] {
        let mut forgery = deal(1).honest();
        let row = forgery.sponges().row(block, 0);
        forgery.wiring.constants.push((row..row + 1, std::array::from_fn(|at| if at == byte { 0x80 } else { 0 })));
        forgery.assert_root_rejected_either_way();
    }
}

#[test]
fn an_inner_node_passed_off_as_a_leaf() {
    // The tree of four nodes has the deal's root, and a node's message is as long as a leaf of 64 bytes.
    let deal = deal(1);
    let claim = StorageClaim { size: 4, ..deal.claim };
    let below = 2 * claim.challenged().unwrap().next().unwrap() as usize;
    let children = [&deal.leaves[below + 1].path[0][..], &deal.leaves[below].path[0]].concat();
    let leaf = Leaf { data: children, path: deal.leaves[below].path[1..].into() };
    let mut forgery = Forgery::honest(&[Check::Storage(StorageCheck { claim, leaves: vec![leaf] })]);
    assert_eq!(forgery.verdict(), Err(ProofError::Wiring), "in a leaf's domain");

    let (row, [leaf, node]) = (forgery.sponges().row(0, 0), [LEAF, NODE].map(|domain| domain.message(&[&[0; 200]])));
    forgery.wiring.constants.push((row..row + 1, std::array::from_fn(|at| leaf[at] ^ node[at])));
    settle(&forgery.wiring, &mut forgery.cells);
    assert_eq!(forgery.cells[forgery.layout.places[0].nodes.end - 1], claim.root);
    assert_eq!(forgery.verdict(), Err(ProofError::Wiring), "in a node's domain");
}

#[test]
fn a_broken_carry_between_blocks() {
    // Into a free block only the capacity is carried, and into the last, all of the state.
    let into_free = [1, 2].into_iter().flat_map(|block| [(block, 5), (block, 6)]);
    for (block, piece) in into_free.chain((0..PIECES.len()).map(|piece| (3, piece))) {
        let mut forgery = deal(1).honest();
        let cell = forgery.sponges().cell(Sponges::state_slot(block, piece), 0);
        forgery.wiring.outputs.iter_mut().for_each(|port| port.links.retain(|links| links.cell != cell));
        forgery.cells[cell][PIECES[piece].len() - 1] ^= 0x80;
        forgery.assert_root_rejected_either_way();
    }
}

#[test]
fn one_deals_answer_used_for_another() {
    let [first, second] = [1, 2].map(deal);
    let answer = &first.leaves[first.asked];
    assert_eq!(
        Forgery::honest(&[first.answered_with(answer), second.answered_with(answer)]).verdict(),
        Err(ProofError::Wiring)
    );

    // Two deals on one file are challenged apart.
    let mut twins = (0..=255).map(|id| StorageClaim { deal_id: [id; 32], ..first.claim });
    let twin = twins.find(|twin| twin.challenged().unwrap().ne([first.asked as u64])).unwrap();
    let mut forgery = Forgery::honest(&[first.answered_with(answer), first.answered_with(answer)]);
    forgery.claim(|claims| claims[1] = Claim::Storage(twin));
    assert_eq!(forgery.verdict(), Err(ProofError::Wiring));
}

#[test]
fn a_log_that_rewrote_its_past() {
    for (old_size, new_size) in [(6, 11), (4, 11)] {
        let Check::Log(mut check) = Workload::new(3).log(old_size, new_size) else { panic!() };
        check.claim.old_root[0] ^= 1;
        assert_eq!(Forgery::honest(&[Check::Log(check)]).verdict(), Err(ProofError::Wiring));
    }
}

#[test]
fn a_cohort_sum_that_wraps() {
    let Check::Cohort(check) = Workload::new(4).cohort(2) else { panic!() };
    let (mut claim, mut sibling) = (check.claim, check.path[0]);
    sibling.sums.rate = u128::MAX;
    claim.root.sums.rate = claim.member.sums.rate.wrapping_add(u128::MAX);
    let leaf = sha3_256(&claim.member.message());
    let mut children = [(leaf, claim.member.sums.to_bytes()), (sibling.hash, sibling.sums.to_bytes())];
    children.rotate_left(claim.index as usize);
    claim.root.hash = COHORT_NODE.hash(&[&children[0].0, &children[0].1, &children[1].0, &children[1].1]);

    // All the hashing is true.
    let tree = TreeKind::Cohort { index: claim.index, sums: vec![children.map(|(_, sums)| sums)] };
    let tasks = [Task::MerklePath(MerklePath { start: PathStart::Node(leaf), tree, root: claim.root.hash })];
    let evidence = [PathEvidence { start: &[], siblings: vec![sibling.hash].into() }];
    let mut forgery = Forgery::of(vec![Claim::Cohort(claim)], sibling.sums.to_bytes().into(), &tasks, &evidence);
    assert!(forgery.layout.circuit.public_inputs.iter().all(|&(cell, value)| forgery.cells[cell] == value));
    assert!(matches!(forgery.verdict(), Err(ProofError::Claim { rule, .. }) if rule.0 == "a sum overflows"));

    // With a sum that does not wrap in the hint, and the one that does in the hashing.
    forgery.hints = Sums { rate: 0, ..sibling.sums }.to_bytes().into();
    claim.root.sums.rate = claim.member.sums.rate;
    forgery.claim(|claims| claims[0] = Claim::Cohort(claim));
    assert_eq!(forgery.verdict(), Err(ProofError::Wiring));
}

#[test]
fn absence_shown_for_a_key_that_is_present() {
    let check = Workload::new(5).state(9, true);
    let (Check::State(state), mut forgery) = (&check, Forgery::honest(std::slice::from_ref(&check))) else { panic!() };
    let (absent, entry) = (StateClaim { value: None, ..state.claim }, state.terminal.unwrap());
    let ending_in = |Entry { key, value }: Entry| [&[9, 0, 1][..], &key, &value].concat();

    // The true hashing, with the true entry as the one in its place.
    (forgery.claims[0], forgery.hints) = (Claim::State(absent), ending_in(entry));
    assert!(matches!(forgery.verdict(), Err(ProofError::Claim { rule, .. }) if rule.0.contains("another value")));

    // The same, said to end in nothing or in a neighbour.
    let neighbour: Digest = std::array::from_fn(|at| entry.key[at] ^ u8::from(at == 31));
    for hints in [vec![9, 0, 0], ending_in(Entry { key: neighbour, ..entry })] {
        forgery.hints = hints;
        forgery.claim(|_| {});
        assert_eq!(forgery.verdict(), Err(ProofError::Wiring));
    }

    // Another key's true path, which ends in an entry that is not on this key's way.
    let elsewhere = StateClaim { key: entry.key.map(|byte| !byte), ..absent };
    let tasks = [Task::MerklePath(path(&check))];
    let forgery =
        Forgery::of(vec![Claim::State(elsewhere)], ending_in(entry), &tasks, &evidence::paths(&check).unwrap());
    assert!(matches!(forgery.verdict(), Err(ProofError::Claim { rule, .. }) if rule.0.contains("belongs elsewhere")));
}
