//! Cheats within one leaf.

use std::collections::BTreeSet;

use proofhouse_bench::Workload;
use proofhouse_bench::pulse::auth_root;
use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::Gf192;
use proofhouse_ledger::rules::chain::ChainClaim;
use proofhouse_ledger::tree::LEAF;
use proofhouse_ledger::{Check, Scheme};
use proofhouse_protocol::algebra::Number;
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::leaf::{LeafCircuit, Placement, Shape};
use proofhouse_protocol::statement::list_post;
use proofhouse_protocol::transcript::Role;
use proofhouse_protocol::{Failure, proof};
use proofhouse_proving_kernels::OnCpu;
use rand::prelude::*;
use rayon::prelude::*;

use super::forgery::{Forgery, bits_of, drop_first_zero};
use super::outcomes::mixed_entries;
use super::simulator::{self, Bus, Flaw, Group, for_each_group};
use super::verdicts;
use crate::engine::plain::PlainPasses;
use crate::leaf::{Carry, Leaf};
use crate::load::Load;
use crate::pieces::records_of;
use crate::tasks::{NumberedCheck, Task, claim_of};
use crate::{FIXED_BYTES, Plan};

const STEP: ChipKind = ChipKind::WalkStep;
/// Where a step's `steps_after` starts among its committed bits, and where their sum with one does.
const STEPS_AFTER: usize = 1 + 512;
const STEPS_BEFORE: usize = STEPS_AFTER + 64;

fn chain(steps: u64) -> ChainClaim {
    let Check::Chain(claim) = Workload::new(1).chain(steps) else { unreachable!() };
    claim
}

fn of_chain(claim: ChainClaim) -> Forgery {
    Forgery::of(&[Check::Chain(claim)])
}

/// The top of the proof with the plain passes over Keccak-f, which may break a round.
fn plain_top(forgery: &Forgery, broken: Option<usize>) -> Vec<u8> {
    let backend = proofhouse_kernels::Backend::detect();
    let cpu = OnCpu { backend, permute: &|inputs, _| Box::new(PlainPasses::new(&inputs, broken)) };
    forgery.top_on(cpu, |_| (), &|_| ())
}

#[test]
fn the_plain_prover_gives_the_same_bytes() {
    let mut workload = Workload::new(2);
    let forgery = Forgery::of(&[workload.typical_jump(40), workload.storage(3, 1, 900), workload.cohort(3)]);
    let plain = plain_top(&forgery, None);
    assert!(plain == forgery.top(|_| (), &|_| ()));
    assert_eq!(forgery.judge(&plain), Ok(()));
}

#[test]
fn a_round_that_is_not_keccaks() {
    let forgery = of_chain(chain(2));
    for round in [0, 11, 22] {
        let top = plain_top(&forgery, Some(round));
        assert!(forgery.judge(&top).is_err(), "round {round}");
    }
}

#[test]
fn a_walk_that_is_too_long_too_short_or_missing() {
    for steps in [0, 19, 21, 36] {
        assert_eq!(of_chain(ChainClaim { steps, ..chain(20) }).verdict(), Err(Failure::Unbalanced));
    }
    assert_eq!(of_chain(chain(20)).with(|records| records.remove(STEP, 1)).verdict(), Err(Failure::Unbalanced));
}

#[test]
fn a_false_hash_that_balances_the_bus() {
    let forgery = of_chain(ChainClaim { head: [7; 32], ..chain(1) }).with(|records| {
        records.set(STEP, 0, "image", bits_of(&[7; 32]));
        records.set(ChipKind::WalkEnd, 0, "head", bits_of(&[7; 32]));
    });
    assert_eq!(forgery.verdict(), Err(Failure::Chi { round: 23 }));
    assert_eq!(forgery.flaw(), Err(Flaw::Permutation(STEP)));
}

/// The claim that one hash is two steps, from an instance that counts down from 2 to 0.
fn step_that_counts_twice(rewire: fn(&mut LeafCircuit)) -> Result<(), Failure> {
    let real = of_chain(chain(1)).records;
    let forgery = of_chain(ChainClaim { steps: 2, ..chain(1) })
        .with(|records| records.0.extend([STEP, ChipKind::WalkEnd].map(|kind| (kind, real.of(kind).to_vec()))));
    forgery.judge(&forgery.top(rewire, &|words| {
        (0..2).for_each(|bit| words.flip(STEP, 0, STEPS_BEFORE + bit));
    }))
}

#[test]
fn a_zero_that_is_not_zero() {
    assert_eq!(step_that_counts_twice(|_| ()), Err(Failure::Words));
}

/// Every sumcheck holds, since the prover states the weights of its own chips.
#[test]
fn chips_that_lack_a_constraint() {
    assert_eq!(step_that_counts_twice(|circuit| drop_first_zero(circuit, STEP)), Err(Failure::Matrix));
}

#[test]
fn a_counter_that_wraps() {
    let forgery = of_chain(chain(1)).with(|records| records.set(STEP, 0, "steps_after", [1; 64]));
    assert_eq!(forgery.flaw(), Err(Flaw::Zero(STEP)));
}

#[test]
fn padding_that_takes_part() {
    let forgery = of_chain(chain(2));
    assert_eq!(forgery.verdict_with(|words| words.flip(STEP, 1, 0)), Err(Failure::Unbalanced));
    assert_eq!(forgery.verdict_with(|words| words.flip(ChipKind::WalkEnd, 9, 0)), Err(Failure::Unbalanced));
    let mut rng = StdRng::seed_from_u64(1);
    for chip in ChipKind::ALL.map(ChipKind::chip) {
        let words = Vec::from_iter((0..256 * chip.slots).map(|bit| if bit == 0 { 0 } else { rng.random() }));
        assert_eq!(Group::new(chip, &words).sending(), 0);
    }
}

/// Two equal pushes would cancel in a sum of characteristic two.
#[test]
fn a_false_goal_that_is_pushed_twice() {
    let false_claim = Check::Chain(ChainClaim { head: [7; 32], ..chain(0) });
    let forgery =
        Forgery::of(&[false_claim.clone(), false_claim]).with(|records| _ = records.0.remove(&ChipKind::WalkEnd));
    assert_eq!(forgery.verdict(), Err(Failure::Unbalanced));
}

#[test]
fn a_count_past_its_capacity() {
    let members = &LeafCircuit::full().members;
    let verdict = |count: &dyn Fn(usize, usize) -> u64| {
        let counts =
            members.iter().enumerate().map(|(index, member)| count(index, Shape::FULL.count_bits(member.chip)));
        verdicts::on_piece(Role::Leaf, &Vec::from_iter(counts.flat_map(u64::to_le_bytes))).unwrap_err()
    };
    for chip in 0..members.len() {
        assert_eq!(verdict(&|index, bits| u64::from(index == chip) << bits), Failure::Range);
    }
    // The words overflow alone, and then the rows.
    for pair in [[ChipKind::ChainStep, ChipKind::Compression], [ChipKind::WalkStride, ChipKind::OpenEntry]] {
        let count = |index: usize, bits: usize| u64::from(pair.contains(&members[index].kind)) << (bits - 1);
        assert_eq!(verdict(&count), Failure::Capacity);
        assert_eq!(verdict(&|index, bits| count(index, bits) / 2), Failure::Truncated);
    }
    for (chips, count, failure) in
        [(1_u64 << ChipKind::ALL.len(), 1_u64, Failure::Chips), (1, 0, Failure::Chips), (1, 1 << 14, Failure::Capacity)]
    {
        assert_eq!(of_chain(chain(1)).judge([chips, count].map(u64::to_le_bytes).as_flattened()), Err(failure));
    }
}

/// A dead row skips ι, so a chip that read one would take zero for an image under Keccak-f.
#[test]
fn no_region_reaches_a_dead_row() {
    let circuit = LeafCircuit::new([ChipKind::WalkStride, STEP].into_iter());
    for groups in [[0, 1], [0, 7], [0, 8], [0, 9], [1, 8], [1023, 15]] {
        let counts = circuit.members.iter().zip(groups);
        let counts = counts.map(|(member, groups)| Number::constant(groups, Shape::FULL.count_bits(member.chip)));
        let (placement, _) = Placement::<Gf192>::new(&circuit, Shape::FULL, counts.collect());
        let last_row = 64 * (16 * groups[0] + groups[1]) - 1;
        assert_eq!(placement.live_rows(&Number::constant(last_row, 20).0), Gf192::ONE, "{groups:?}");
    }
}

#[test]
fn each_check_is_the_first_to_fail_for_some_false_word() {
    let forgery = Forgery::of(&[Workload::new(3).typical_jump(1)]);
    let (proof, claims) = (forgery.honest_proof(), [claim_of(0, &Workload::new(3).typical_jump(1)).unwrap()]);
    let failure = |word: usize| {
        let mut damaged = proof.clone();
        damaged[8 * word + word / 8 % 8] ^= 1 << (word % 8);
        format!("{:?}", proof::verify(&claims.as_slice(), &damaged).expect_err("no word is free"))
    };
    let found = BTreeSet::from_par_iter((0..proof.len() / 8).into_par_iter().map(failure));
    let count = |name: &str| found.iter().filter(|failure| failure.starts_with(name)).count();
    let circuit = LeafCircuit::new(forgery.records.0.keys().copied());
    let levels = 9 + circuit.interaction_variables() - 1;
    assert_eq!(["Bus", "Chi {", "Stage"].map(count), [levels, 24, circuit.stages.len()], "{found:?}");
    assert_eq!(["Unbalanced", "Words", "RingSwitch", "Path"].map(count), [1; 4], "{found:?}");

    let verify = |proof: &[u8]| verdicts::on_proof(&claims, proof);
    assert_eq!(verify(&[&proof[..], &[0]].concat()), Err(Failure::TrailingBytes { found: 1 }));
    assert!([0, 7, 8, 16, proof.len() - 1].iter().all(|&end| verify(&proof[..end]) == Err(Failure::Truncated)));
}

#[test]
fn every_committed_bit_is_bound_but_those_that_are_listed() {
    let mut workload = Workload::new(4);
    let mut checks = vec![workload.typical_jump(17), workload.storage(3, 1, 1100), workload.log(3, 7)];
    checks.extend([workload.cohort(3), workload.state(3, true)]);
    for scheme in [Scheme::MlDsa44, Scheme::SlhDsa128f, Scheme::SlhDsa128s] {
        checks.push(Check::Signature(workload.signer(scheme).sign(b"context", &[7; 100])));
    }
    checks.extend([
        Check::Share(workload.share(2)),
        Check::Quorum(workload.validators_of(4, [Scheme::MlDsa44; 2]).quorum([1; 32])),
    ]);
    checks.push(Check::AuthRoot(auth_root(workload.dual_entries(1, 9))));
    let mut firsts = Vec::new();
    let is_new = |firsts: &[(ChipKind, _)], kind| firsts.last().is_none_or(|(last, _)| *last != kind);
    for_each_group::<()>(&Forgery::of(&checks).records, |kind, words| {
        firsts.extend(is_new(&firsts, kind).then_some((kind, words)));
        Ok(())
    })
    .unwrap();
    assert_eq!(firsts.len(), ChipKind::ALL.len() - 1, "only a carry has entries to close");

    let free_bits = |(kind, words): (ChipKind, Vec<u64>)| {
        let (honest, bits) =
            (Vec::from_iter(words.iter().map(|word| (word & 1).wrapping_neg())), kind.advice().outputs.len());
        let messages = |group: &Group<'_>, instance| {
            let mut bus = Bus::default();
            group.send(instance, &mut bus);
            bus
        };
        let expected = messages(&Group::new(kind.chip(), &honest), 0);
        let free_among = |first: usize| {
            let mut flipped = honest.clone();
            (first..bits.min(first + 64)).for_each(|bit| flipped[bit] ^= 1 << (bit - first));
            let group = Group::new(kind.chip(), &flipped);
            let unbroken = (0..64.min(bits - first)).filter(|at| group.broken() >> at & 1 == 0);
            unbroken.filter(|&at| group.permutes_rightly(at) && messages(&group, at) == expected).count()
        };
        Some((kind, (0..bits).step_by(64).map(free_among).sum::<usize>())).filter(|&(_, free)| free > 0)
    };
    // The bytes past the end of a leaf's data are masked. A key that is present differs from its entry's nowhere.
    let masked = 8 * (135 - (1100 + LEAF.prefix_bytes()) % 136);
    let free = Vec::from_par_iter(firsts.into_par_iter().filter_map(free_bits));
    assert_eq!(free, [(ChipKind::DataEnd, masked), (ChipKind::StateEnd, 8)]);
}

#[test]
fn a_load_bounds_its_records() {
    let mut workload = Workload::new(5);
    let mut checks =
        Vec::from_iter((0..60).map(|turn| if turn % 3 == 0 { workload.any(70) } else { workload.any_tree() }));
    for scheme in [Scheme::MlDsa44, Scheme::SlhDsa128f, Scheme::SlhDsa128s] {
        checks.push(Check::Signature(workload.signer(scheme).sign(&[1; 255], &[7; 1024])));
    }
    checks.extend([Check::Share(workload.share(2048)), Check::Quorum(workload.validators(4).quorum([1; 32]))]);
    checks.extend([Check::AuthRoot(auth_root(mixed_entries(&mut workload))), workload.batch(3).remove(2)]);
    for check in checks {
        let (claim, records) = (check.claim().unwrap(), Forgery::of(std::slice::from_ref(&check)).records);
        let with_task = |load: Load, (_, task): &(usize, Task<'_>)| {
            let load = load.with_task(task, |_| false);
            task.walk().map_or(load, |(_, steps)| load.with_walk(steps))
        };
        let numbered = NumberedCheck { index: 0, first_number: 0, check: &check, claim: &claim };
        let counted =
            Load::NONE.with([(ChipKind::OpenEntry, 1), (ChipKind::ChainStep, records.count(ChipKind::ChainStep))]);
        let load = numbered.tasks(Backend::detect(), &[], 0..usize::MAX, &[]).unwrap().iter().fold(counted, with_task);
        assert!(ChipKind::ALL.into_iter().all(|kind| records.count(kind) <= load.count(kind)), "{check:?}");
    }
}

/// A cut can fall before a walk, inside it, or between two goals of one claim or two groups.
#[test]
fn every_leaf_of_any_cut_satisfies_the_chips() {
    let mut workload = Workload::new(6);
    let any = |turn: usize| {
        if turn.is_multiple_of(5) {
            workload.chain(1500)
        } else if turn % 5 == 1 {
            workload.storage(99, 16, 9)
        } else {
            workload.any_tree()
        }
    };
    let checks = Vec::from_iter((0..50).map(any));
    let (backend, checks) = (Backend::detect(), Vec::from_iter(&checks));
    let plans = (10..40).flat_map(|more| Plan::new(backend, &checks, FIXED_BYTES + (more << 16)));
    let leaves = Vec::from_iter(plans.flat_map(|plan| plan.leaves().to_vec()));
    let has = |carry: fn(&Carry) -> bool| leaves.iter().any(|leaf| carry(&leaf.start));
    assert!(has(|carry| carry.walk.is_some()));
    assert!(has(|carry| carry.next.1 > 0));
    assert!(has(|carry| carry.group_rest.is_none() && carry.next.0 > 0));
    assert_all_satisfy_the_chips(&leaves, &checks);
}

fn assert_all_satisfy_the_chips(leaves: &[Leaf], checks: &[&Check]) {
    leaves.par_iter().for_each(|leaf| {
        let records = records_of(Backend::detect(), leaf, &leaf.excerpt(checks)).unwrap();
        let [start, end] = leaf.span().map(|digest| list_post(&digest));
        assert_eq!(simulator::check(&records, &[start], &[end]), Ok(()), "{leaf:?}");
    });
}

/// A cut can also fall between two seats, two entries or two parts of a string, or among claims that are all repeats.
#[test]
fn every_leaf_of_any_cut_of_a_pulse_satisfies_the_chips() {
    let mut workload = Workload::new(7);
    let (validators, signer) = (workload.validators_of(10, [Scheme::MlDsa44; 2]), workload.signer(Scheme::MlDsa44));
    let mut signed = Vec::from_iter((0..11).map(|message| signer.sign(b"", &[message])));
    signed[4].claim.public_key = vec![4; 300_000];
    signed[4].signature = vec![5; 1024 * 136 * 20];
    let root = Check::AuthRoot(auth_root(signed.into_iter().map(|check| check.try_into().unwrap()).collect()));
    let mut checks = vec![workload.signature(&signer); 35];
    checks.extend([Check::Quorum(validators.quorum([1; 32])), root, Check::Quorum(validators.quorum([1; 32]))]);
    checks.extend([workload.chain(3000), checks[0].clone()]);

    let checks = Vec::from_iter(&checks);
    let plans = (0..12).flat_map(|more| Plan::new(Backend::detect(), &checks, FIXED_BYTES + (more << 20)));
    let leaves = Vec::from_iter(plans.take(4).flat_map(|plan| plan.leaves().to_vec()));
    let carried = BTreeSet::from_iter(leaves.iter().flat_map(|leaf| &leaf.start.unfinished).map(|post| post[0]));
    assert_eq!(carried.len(), 4, "a threshold, a subtree, a digest and a state");
    assert_all_satisfy_the_chips(&leaves, &checks);
}
