//! Evidence for paths that the ledger's rules reject, and that no precheck has turned away.

use proofhouse_bench::{PlainVerdict, Workload};
use proofhouse_kernels::Backend;
use proofhouse_ledger::hash::sha3_256;
use proofhouse_ledger::rules::cohort::{SumNode, Sums};
use proofhouse_ledger::rules::share::ShareCheck;
use proofhouse_ledger::rules::state::{Entry, StateCheck, StateClaim};
use proofhouse_ledger::tree::{LEAF, NODE, PathBits, Side};
use proofhouse_ledger::{COHORT_NODE, Check, Digest, PathEvidence, STATE_NODE, Verdict, key_bit};
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::statement::{CohortGoal, Goal, PathEnd, PathGoal, posts_of};
use rand::prelude::*;

use super::forgery::{Forgery, bits_of};
use super::simulator::{self, Flaw};
use crate::records::{Records, task_records};
use crate::tasks::{Evidence, Task};

/// What the chips make of one goal, from the records of a task once they are changed.
fn flaw_with(goal: Goal<'_>, task: &Task<'_>, change: impl FnOnce(&mut Records)) -> Result<(), Flaw> {
    let mut records = task_records(task);
    change(&mut records);
    simulator::check(&records, &posts_of(Backend::detect(), &[goal]), &[])
}

fn flaw(task: &Task<'_>) -> Result<(), Flaw> {
    flaw_with(task.goal.clone(), task, |_| ())
}

fn data_leaf(data: &[u8], root: Digest) -> Task<'_> {
    let goal = Goal::Path(PathGoal { root, bits: PathBits::NONE, end: PathEnd::Data });
    Task { goal, evidence: Evidence::Path(PathEvidence { start: data, siblings: Vec::new().into() }) }
}

#[test]
fn a_leaf_of_too_much_data() {
    for (length, outcome) in
        [(4096, Ok(())), (4097, Err(Flaw::Zero(ChipKind::DataEnd))), (4210, Err(Flaw::Zero(ChipKind::DataEnd)))]
    {
        let data = vec![1; length];
        assert_eq!(flaw(&data_leaf(&data, LEAF.hash(&[&data]))), outcome, "{length}");
    }
}

/// With another domain, an inner node or a checkpoint would pass for a leaf.
#[test]
fn a_leaf_in_another_domain_or_from_a_chosen_capacity() {
    for (length, first) in
        [(64, ChipKind::DataEnd), (200, ChipKind::DataEnd), (300, ChipKind::DataBlock), (700, ChipKind::DataStride)]
    {
        let data = vec![1; length];
        let task = data_leaf(&data, LEAF.hash(&[&data]));
        let flipped = |field: &'static str| {
            flaw_with(task.goal.clone(), &task, |records| {
                records.set(first, 0, field, [1 ^ records.get(first, 0, field)[0]])
            })
        };
        assert_eq!(["rate", "capacity"].map(flipped), [Err(Flaw::Zero(first)); 2], "{length}");
        if length == 64 {
            assert_eq!(flipped("data"), Err(Flaw::Zero(first)));
            // The padding would start twice.
            let gap = |records: &mut Records| {
                records.set(first, 0, "is_data", (0..135).map(|byte| u64::from(byte < 79 || byte == 90)))
            };
            assert_eq!(flaw_with(task.goal.clone(), &task, gap), Err(Flaw::Zero(first)));
        }
    }
}

/// The path goes right past a left sibling without taking it into the old root.
#[test]
fn a_log_whose_old_tree_skips_a_level() {
    let (left, right) = ([1; 32], [2; 32]);
    let goal =
        |end| Goal::Path(PathGoal { root: NODE.hash(&[&left, &right]), bits: PathBits::new(1, 2).unwrap(), end });
    let evidence = Evidence::Path(PathEvidence { start: &[], siblings: vec![left].into() });
    let as_a_log = |records: &mut Records| {
        records.set(ChipKind::PathNode, 0, "kind", [1]);
        records.set(ChipKind::PathEnd, 0, "is_log", [1]);
    };
    let found =
        flaw_with(goal(PathEnd::OldRoot(right)), &Task { goal: goal(PathEnd::Node(right)), evidence }, as_a_log);
    assert_eq!(found, Err(Flaw::Zero(ChipKind::PathNode)));
}

/// A path for `key` that ends at `terminal`, in a tree that is made to fit.
fn state(key: Digest, value: Option<Digest>, depth: usize, terminal: Option<Entry>) -> StateCheck {
    let parent =
        |node, depth| STATE_NODE.hash(&Side::of(key_bit(&key, depth)).order(&node, &[9; 32]).map(|child| &child[..]));
    let root = (0..depth).rfold(terminal.map_or([0; 32], |entry| sha3_256(&entry.message())), parent);
    StateCheck { claim: StateClaim { root, key, value }, siblings: vec![[9; 32]; depth], terminal }
}

#[test]
fn the_end_of_a_state_path_follows_the_ledgers_rule() {
    let (key, value) = ([0x55; 32], [3; 32]);
    let differing_at = |bit: usize| std::array::from_fn(|byte| key[byte] ^ u8::from(byte == bit / 8) << (7 - bit % 8));
    let keys = [0, 6, 7, 8, 254, 255].map(differing_at).into_iter().chain([key]);
    let terminals = Vec::from_iter(keys.map(|key| Some(Entry { key, value })).chain([None]));
    let mut valid = 0;
    for depth in [0, 7, 8, 255, 256] {
        for (claimed, &terminal) in [None, Some(value), Some([0; 32])]
            .into_iter()
            .flat_map(|claimed| terminals.iter().map(move |end| (claimed, end)))
        {
            let check = state(key, claimed, depth, terminal);
            let found = flaw(&Task { goal: Goal::State(check.claim), evidence: Evidence::State(&check) });
            let is_valid = Check::State(check.clone()).judge_plainly() == Verdict::Valid;
            assert_eq!(found, if is_valid { Ok(()) } else { Err(Flaw::Zero(ChipKind::StateEnd)) }, "{check:?}");
            valid += usize::from(is_valid);
        }
    }
    assert_eq!(valid, 24);
}

#[test]
fn a_cohort_whose_sums_wrap_or_are_off() {
    let outcome = |member: Sums, sibling: Sums, total: Sums| {
        let [member, sibling] = [member, sibling].map(|sums| SumNode { hash: [1; 32], sums });
        let hash = COHORT_NODE.hash(&[&member.hash, &member.sums.to_bytes(), &sibling.hash, &sibling.sums.to_bytes()]);
        let goal = Goal::Cohort(CohortGoal { root: SumNode { hash, sums: total }, height: 1, index: 0, member });
        flaw(&Task { goal, evidence: Evidence::Cohort(&[sibling]) })
    };
    let sums = |burst, rate| Sums { burst, rate };
    assert_eq!(outcome(sums(u128::MAX - 2, 1), sums(2, 1), sums(u128::MAX, 2)), Ok(()));
    assert_eq!(outcome(sums(u128::MAX, 1), sums(2, 1), sums(1, 2)), Err(Flaw::Zero(ChipKind::CohortNode)));
    assert_eq!(outcome(sums(1, u128::MAX), sums(1, 1), sums(2, 0)), Err(Flaw::Zero(ChipKind::CohortNode)));
    assert_eq!(outcome(sums(1, 1), sums(1, 1), sums(2, 2 + (1 << 100))), Err(Flaw::Unbalanced));
}

#[test]
fn a_checkpoint_at_another_index_or_element() {
    for field in ["index", "element"] {
        let forgery = Forgery::of(&[Workload::new(1).typical_jump(3)]);
        assert!(
            forgery.with(|records| records.set(ChipKind::Checkpoint, 0, field, bits_of(&[0xEE; 8]))).flaw().is_err()
        );
    }
}

#[test]
fn a_share_in_another_row_column_or_square() {
    let honest = Workload::new(1).share(8);
    let flaw = |change: fn(&mut ShareCheck)| {
        let mut check = honest.clone();
        change(&mut check);
        Forgery::of(&[Check::Share(check)]).flaw()
    };
    assert_eq!(flaw(|_| ()), Ok(()));
    let changes: [fn(&mut ShareCheck); 5] = [
        |check| check.claim.row ^= 1,
        |check| check.claim.column ^= 8,
        |check| check.claim.symbol ^= 1,
        |check| check.path[3][0] ^= 1,
        |check| check.axis_path[0][0] ^= 1,
    ];
    assert_eq!(changes.map(flaw), [Err(Flaw::Unbalanced); 5]);
    // The honest hashes, under another square's or another row's name.
    for field in ["k", "row"] {
        let other = |records: &mut Records| {
            records.set(ChipKind::Share, 0, field, [1 ^ records.get(ChipKind::Share, 0, field)[0]])
        };
        assert_eq!(
            Forgery::of(&[Check::Share(honest.clone())]).with(other).flaw(),
            Err(Flaw::Permutation(ChipKind::Share))
        );
    }
}

#[test]
fn a_member_whose_path_is_of_another_batch() {
    let mut members = Workload::new(1).members(3);
    members[1].member.as_mut().unwrap().path[0][0] ^= 1;
    assert_eq!(Forgery::of(&Vec::from_iter(members.into_iter().map(Check::Transaction))).flaw(), Err(Flaw::Unbalanced));
}

#[test]
fn a_change_to_any_sibling_or_datum() {
    let mut workload = Workload::new(2);
    for _ in 0..60 {
        let mut check = workload.any_tree();
        assert_eq!(Forgery::of(std::slice::from_ref(&check)).flaw(), Ok(()), "{check:?}");
        let parts: Vec<&mut [u8]> = match &mut check {
            Check::Storage(check) => {
                check.leaves.iter_mut().flat_map(|leaf| [&mut leaf.data[..], leaf.path.as_flattened_mut()]).collect()
            }
            Check::Inclusion(check) => vec![check.path.as_flattened_mut()],
            Check::Log(check) => vec![check.path.as_flattened_mut()],
            Check::Cohort(check) => check.path.iter_mut().map(|node| &mut node.hash[..]).collect(),
            Check::State(check) => vec![check.siblings.as_flattened_mut()],
            _ => unreachable!(),
        };
        if let Some(byte) = parts.into_iter().flatten().choose(&mut workload.0) {
            *byte ^= 1;
            assert_eq!(Forgery::of(std::slice::from_ref(&check)).flaw(), Err(Flaw::Unbalanced), "{check:?}");
        }
    }
}
