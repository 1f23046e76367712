//! Cheats in the tree of proofs.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use proofhouse_bench::Workload;
use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::keccak::turbo::INPUT_WORDS;
use proofhouse_ledger::Check;
use proofhouse_protocol::Failure;
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::dimensions::{CHILDREN, MAX_HEIGHT};
use proofhouse_protocol::evaluator::{Evaluator, Native};
use proofhouse_protocol::hash::{Hash, Hasher, words_of};
use proofhouse_protocol::leaf::{LeafCircuit, Shape};
use proofhouse_protocol::step::Step;
use proofhouse_protocol::transcript::Role;
use proofhouse_protocol::verify::{Reader, leaf, node};
use proofhouse_proving_kernels::OnCpu;
use rayon::prelude::*;

use super::forgery::drop_first_zero;
use super::verdicts;
use crate::engine;
use crate::engine::leaf::LeafWords;
use crate::engine::node::{NodeWitness, replay};
use crate::pieces::{framed, records_of};
use crate::{FIXED_BYTES, Piece, Plan, ProveError, Prover, piece_bytes};

/// An honest job of 17 small leaves, with every piece below its seal.
pub(super) struct Job {
    checks: Vec<Check>,
    plan: Plan,
    pub levels: Vec<Vec<Vec<u8>>>,
}

/// Cuts the checks into exactly this many leaves.
fn plan(checks: &[Check], leaves: usize) -> Plan {
    let plans =
        (1..).flat_map(|more| Plan::new(Backend::detect(), &Vec::from_iter(checks), FIXED_BYTES + (more << 16)));
    plans.take(1000).find(|plan| plan.leaves().len() == leaves).unwrap()
}

fn prove(plan: &Plan, checks: &[Check], piece: Piece, children: &[Vec<u8>]) -> Vec<u8> {
    let input = plan.input(piece, checks, children);
    Prover::new(Backend::detect(), 1 << 30).prove_piece(&input, &|_| ControlFlow::Continue(())).unwrap()
}

pub(super) static JOB: LazyLock<Job> = LazyLock::new(|| {
    let checks = vec![Workload::new(1).chain(17 * 1024 - 100)];
    let (plan, mut levels) = (plan(&checks, 17), Vec::<Vec<Vec<u8>>>::new());
    for level in 0..3 {
        let children = |index| levels.last().and_then(|below| below.chunks(CHILDREN).nth(index)).unwrap_or_default();
        let pieces =
            (0..plan.tree().width(level)).map(|index| prove(&plan, &checks, Piece { level, index }, children(index)));
        levels.push(pieces.collect());
    }
    Job { checks, plan, levels }
});

/// A node over these children, whose statement a cheat may change. If it fails, that is the verifier's verdict on it.
fn node_with(
    step: Step,
    children: &[&[u8]],
    role: Role,
    change: impl FnOnce(&mut Vec<u64>),
) -> Result<Vec<u8>, Failure> {
    let steps = Vec::from_iter(children.iter().map(|child| replay(step, child).unwrap()));
    prove_steps(step, &steps, role, change)
}

fn prove_steps(
    step: Step,
    steps: &[Vec<u64>],
    role: Role,
    change: impl FnOnce(&mut Vec<u64>),
) -> Result<Vec<u8>, Failure> {
    let mut witness = NodeWitness::new(Backend::detect(), step, steps);
    change(&mut witness.statement);
    let written = engine::node::prove_until_merge(witness, role, &OnCpu::new(Backend::detect()), &|_| Ok(())).unwrap();
    let unmerged = written.proof.clone();
    engine::node::prove_merge(written, role).map_err(|_| verdicts::on_piece(role, &unmerged).unwrap_err())
}

fn over_leaves(leaves: &[usize], change: impl FnOnce(&mut Vec<u64>)) -> Result<(), Failure> {
    let children = Vec::from_iter(leaves.iter().map(|&leaf| &JOB.levels[0][leaf][..]));
    verdicts::on_piece(Role::Node, &node_with(Step::OfLeaf, &children, Role::Node, change)?).map(drop)
}

/// The verifier, but for its last check, whose two sides it keeps.
struct LastCheck<'a>(Native<'a>, Gf192);

impl Hasher for LastCheck<'_> {
    type Word = u64;

    fn hash(&mut self, input: &[u64; INPUT_WORDS]) -> Hash {
        self.0.hash(input)
    }
}

impl Evaluator for LastCheck<'_> {
    type Element = Gf192;

    fn read(&mut self) -> Result<u64, Failure> {
        self.0.read()
    }

    fn bits(&mut self, word: u64, count: usize) -> Result<Vec<u64>, Failure> {
        self.0.bits(word, count)
    }

    fn swap_if(&mut self, bit: u64, pair: [Hash; 2]) -> [Hash; 2] {
        self.0.swap_if(bit, pair)
    }

    fn require_equal(&mut self, a: Gf192, b: Gf192, otherwise: Failure) -> Result<(), Failure> {
        self.1 = a + b;
        if otherwise == Failure::Merge { Ok(()) } else { self.0.require_equal(a, b, otherwise) }
    }
}

/// Ends a piece with whatever value of the fixed matrix makes its merge hold.
fn with_merge_forced(piece: &[u8], role: Role) -> Vec<u8> {
    let with = |value: Gf192| [&piece[..piece.len() - 24], &value.to_bytes()].concat();
    let [at_zero, at_one] = [Gf192::ZERO, Gf192::ONE].map(|value| {
        let piece = with(value);
        let reader = &mut Reader::new(LastCheck(Native(&piece), Gf192::ZERO), role);
        let commitment = if role == Role::Seal { node::SEAL } else { node::INNER };
        if role == Role::Leaf { leaf::verify(reader) } else { node::verify(reader, commitment) }.unwrap();
        reader.evaluator.1
    });
    with(at_zero * (at_zero + at_one).inverse())
}

/// A leaf that is proved for chips that lack a constraint. Only its claim on the fixed matrix is false.
fn false_leaf(index: usize) -> Vec<u8> {
    let (leaf, mut circuit) = (&JOB.plan.leaves()[index], LeafCircuit::new(ChipKind::ALL.into_iter()));
    drop_first_zero(&mut circuit, ChipKind::WalkStride);
    let records = records_of(Backend::detect(), leaf, &leaf.excerpt(&JOB.checks)).unwrap();
    let words = LeafWords::new(Backend::detect(), &circuit, Shape::FULL, records);
    engine::leaf::prove(&words, &leaf.span(), Role::Leaf, (&OnCpu::new(Backend::detect()), 0.5), &|_| Ok(())).unwrap()
}

#[test]
fn a_false_leaf_at_any_place_in_three_levels_cannot_be_sealed() {
    LazyLock::force(&JOB);
    (0..17).into_par_iter().for_each(|leaf| {
        let (mut piece, mut role, mut index) = (false_leaf(leaf), Role::Leaf, leaf);
        for (level, next_role) in [Role::Node, Role::Node, Role::Seal].into_iter().enumerate() {
            assert_eq!(verdicts::on_piece(role, &piece).err(), Some(Failure::Merge));
            piece = with_merge_forced(&piece, role);
            let mut children = Vec::from_iter(JOB.levels[level].iter().map(Vec::as_slice));
            children[index] = &piece;
            let step = if level == 0 { Step::OfLeaf } else { Step::OfNode };
            index /= CHILDREN;
            (piece, role) =
                (node_with(step, children.chunks(CHILDREN).nth(index).unwrap(), next_role, |_| ()).unwrap(), next_role);
        }
        let seal = framed(role, with_merge_forced(&piece, role));
        assert_eq!(verdicts::on_top(&JOB.plan, &seal), Err(Failure::Matrix), "leaf {leaf}");
    });
}

#[test]
fn a_child_that_does_not_verify() {
    let unforced = false_leaf(0);
    assert_eq!(node_with(Step::OfLeaf, &[&unforced], Role::Node, |_| ()).err(), Some(Failure::Constraints));
    let mut damaged = JOB.levels[1][0].clone();
    let in_the_opening = damaged.len() / 2;
    damaged[in_the_opening] ^= 1;
    assert_eq!(node_with(Step::OfNode, &[&damaged], Role::Node, |_| ()), Err(Failure::Constraints));
}

#[test]
fn a_leaf_dropped_repeated_or_moved() {
    assert_eq!(over_leaves(&[1, 2], |_| ()), Ok(()));
    for leaves in [&[0, 2][..], &[0, 0, 1], &[1, 0], &[0, 1, 3, 2]] {
        assert_eq!(over_leaves(leaves, |_| ()), Err(Failure::Constraints), "{leaves:?}");
    }
    let seal = |children: &[Vec<u8>]| {
        verdicts::on_top(&JOB.plan, &prove(&JOB.plan, &JOB.checks, JOB.plan.tree().top(), children)).err()
    };
    let outcomes = [0..2, 0..1, 1..2].map(|kept| seal(&JOB.levels[2][kept]));
    assert_eq!(outcomes, [None, Some(Failure::OtherClaims), Some(Failure::OtherClaims)]);
}

#[test]
fn a_carry_that_does_not_meet() {
    let other = plan(&JOB.checks, 9);
    let second = prove(&other, &JOB.checks, Piece { level: 0, index: 1 }, &[]);
    assert_eq!(node_with(Step::OfLeaf, &[&JOB.levels[0][0], &second], Role::Node, |_| ()), Err(Failure::Constraints));
    assert_eq!(JOB.plan.accept(Piece { level: 0, index: 1 }, &second), Err(Failure::OtherClaims.into()));
}

/// The words of a node's statement: three, its start, and then each child's end and claim.
const END: [usize; CHILDREN] = [7, 134, 261, 388];

#[test]
fn a_step_that_is_padding_and_ends_the_job() {
    let end = words_of(&JOB.plan.leaves()[16].span()[1]);
    assert_eq!(over_leaves(&[0], |statement| statement[END[3]..][..4].copy_from_slice(&end)), Err(Failure::Carry));
}

/// Zeros satisfy every constraint of a step but the one that makes its first word public.
#[test]
fn a_live_step_of_zeros() {
    assert_eq!(prove_steps(Step::OfLeaf, &[vec![0; 1 << 18]], Role::Node, |_| ()), Err(Failure::Constraints));
}

#[test]
fn a_statement_with_another_kind_height_or_claim() {
    let changed = |word: usize, value: u64| over_leaves(&[0], |statement| statement[word] = value).unwrap_err();
    assert_eq!([changed(0, 2), changed(1, 0b1_0001), changed(2, 1 << MAX_HEIGHT)], [const { Failure::Range }; 3]);
    assert_eq!(changed(0, 1), Failure::Merge);
    assert_eq!([changed(2, 2), changed(END[0] + 4, 0), changed(END[1] - 1, 0)], [const { Failure::Constraints }; 3]);
}

#[test]
fn a_piece_in_another_role_or_place() {
    let [leaf, node, upper] = [0, 1, 2].map(|level| &JOB.levels[level][JOB.levels[level].len() - 1]);
    for (role, piece) in [(Role::Seal, node), (Role::Node, leaf), (Role::Leaf, node), (Role::LoneLeaf(1), leaf)] {
        assert!(verdicts::on_piece(role, piece).is_err());
    }
    // These two nodes have the same span, that of the last leaf.
    let accepts = |level, index, piece| JOB.plan.accept(Piece { level, index }, piece);
    assert_eq!([accepts(1, 4, node), accepts(2, 1, upper)], [Ok(()), Ok(())]);
    assert_eq!(accepts(1, 4, upper), Err(ProveError::from(Failure::Height)));
    assert_eq!(
        [accepts(1, 5, node), accepts(3, 0, upper)],
        [Err(Failure::OtherClaims.into()), Err(Failure::OtherClaims.into())]
    );
}

#[test]
fn a_tree_that_is_too_tall() {
    let above = |node: &Vec<u8>| node_with(Step::OfNode, &[node], Role::Node, |_| ());
    let tallest = (2..MAX_HEIGHT).fold(JOB.levels[2][1].clone(), |node, _| above(&node).unwrap());
    assert_eq!(verdicts::on_piece(Role::Node, &tallest).unwrap().height, Gf192::from(1 << MAX_HEIGHT));
    assert_eq!(above(&tallest), Err(Failure::Range));
}

#[test]
fn pieces_have_their_stated_lengths() {
    let lengths = [0, 1, 2].map(|level| JOB.levels[level][0].len() as u64);
    assert_eq!(lengths, [0, 1, 2].map(|level| piece_bytes(Piece { level, index: 0 })));
}
