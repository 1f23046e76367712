//! The records of paths in trees. The chips go down a path, but its hashes are found from the bottom up.

use proofhouse_ledger::data_square::{Axis, axis_message, data_root_message};
use proofhouse_ledger::rules::cohort::{SumNode, Sums};
use proofhouse_ledger::rules::state::{Entry, StateCheck};
use proofhouse_ledger::tree::{NODE, Side};
use proofhouse_ledger::{COHORT_NODE, Digest, PathEvidence, STATE_NODE, SharePaths, checkpoint_message, key_bit};
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::chips::cohorts::TARGET_TAG;
use proofhouse_protocol::statement::{CohortGoal, PathEnd, PathGoal, ShareGoal};

use super::data_leaves;
use super::record::{Record, Records};

/// The turns that are left at the parent of the node `level` levels above the bottom.
fn turns_left(turns: u128, depth: usize, level: usize) -> u128 {
    turns >> (depth - 1 - level)
}

/// `element` is what the walk of a path to a checkpoint reaches.
pub(super) fn list(goal: &PathGoal, evidence: &PathEvidence<'_>, element: Digest, records: &mut Records) {
    let mut end = goal.end;
    let mut node = match end {
        PathEnd::Node(node) => {
            records.add(Record::new(ChipKind::PathEnd).number("is_log", 0).bytes("node", &node));
            node
        }
        PathEnd::OldRoot(_) => {
            let node = evidence.start.as_chunks().0[0];
            records.add(Record::new(ChipKind::PathEnd).number("is_log", 1).bytes("node", &node));
            end = PathEnd::OldRoot(node);
            node
        }
        PathEnd::Checkpoint { value, steps, index } => {
            let record = Record::new(ChipKind::Checkpoint)
                .bytes("value", &value)
                .bytes("steps", &steps.to_le_bytes())
                .bytes("index", &index.to_le_bytes());
            records.add_hashed(record.bytes("element", &element), &checkpoint_message(index, &element))
        }
        PathEnd::Data => data_leaves::record(evidence.start, records),
    };
    for (level, &sibling) in evidence.siblings.iter().enumerate() {
        let (side, turns) = (goal.bits.side(level), turns_left(goal.turns(), goal.bits.depth(), level));
        let [left, right] = side.order(node, sibling);
        let message = NODE.message(&[&left, &right]);
        if let (PathEnd::OldRoot(old), Side::Right) = (end, side) {
            let record = Record::new(ChipKind::LogNode)
                .bytes("turns_after", &(turns >> 1).to_le_bytes())
                .bytes("left", &left)
                .bytes("right", &right);
            let (record, parent) = record.bytes("old_right", &old).hash(&message);
            (node, end) = (parent, PathEnd::OldRoot(records.add_hashed(record, &NODE.message(&[&left, &old]))));
        } else {
            let (kind, payload) = end.fields();
            let record = Record::new(ChipKind::PathNode)
                .bytes("turns", &turns.to_le_bytes())
                .number("kind", kind as usize)
                .bytes("payload", &payload);
            node = records.add_hashed(record.bytes("left", &left).bytes("right", &right), &message);
        }
    }
}

pub(super) fn share(goal: &ShareGoal, paths: &SharePaths<'_>, records: &mut Records) {
    let ([in_row, among_lines], roots) = (goal.turns(), paths.roots());
    let record = Record::new(ChipKind::Share)
        .bytes("leaf", &goal.leaf)
        .number("k", paths.k)
        .number("row", paths.row)
        .number("in_row", in_row.into())
        .number("among_lines", among_lines.into());
    let record = record.bytes("row_root", &roots[0]).bytes("axis_root", &roots[1]);
    let (record, line) = record.hash(&axis_message(Axis::Row, paths.row, &roots[0]));
    records.add_hashed(record, &data_root_message(paths.k, &roots[1]));
    for (tree, leaf) in [goal.leaf, line].into_iter().enumerate() {
        let goal = PathGoal { root: roots[tree], bits: goal.bits[tree], end: PathEnd::Node(leaf) };
        list(&goal, &PathEvidence { start: &[], siblings: paths.siblings[tree].into() }, Digest::default(), records);
    }
}

pub(super) fn state(StateCheck { claim, siblings, terminal }: &StateCheck, records: &mut Records) {
    let start = |kind, depth| {
        let record = Record::new(kind).bytes("key", &claim.key).bytes("value", &claim.value.unwrap_or_default());
        record.number("has_value", claim.value.is_some().into()).number("depth", depth)
    };
    let entry = terminal.unwrap_or(Entry { key: claim.key, value: Digest::default() });
    let differs_at = (0..256).find(|&depth| key_bit(&entry.key, depth) != key_bit(&claim.key, depth)).unwrap_or(0);
    let record = start(ChipKind::StateEnd, siblings.len()).number("is_empty", terminal.is_none().into());
    let record = record.bytes("entry_key", &entry.key).bytes("entry_value", &entry.value);
    let leaf = records.add_hashed(record.number("differs_at", differs_at), &entry.message());

    let mut node = terminal.map(|_| leaf).unwrap_or_default();
    for (depth, &sibling) in siblings.iter().enumerate().rev() {
        let [left, right] = Side::of(key_bit(&claim.key, depth)).order(node, sibling);
        let record = start(ChipKind::StateNode, depth).bytes("left", &left).bytes("right", &right);
        node = records.add_hashed(record, &STATE_NODE.message(&[&left, &right]));
    }
}

pub(super) fn cohort(goal: &CohortGoal, path: &[SumNode], records: &mut Records) {
    let bytes = |node: SumNode| [node.hash, node.sums.to_bytes()].concat();
    let (mut node, member) = (goal.member, bytes(goal.member));
    let record = Record::new(ChipKind::CohortEnd).bytes("node", &member);
    let target = records.add_hashed(record, &[&[TARGET_TAG], &member[..]].concat());
    for (level, &sibling) in path.iter().enumerate() {
        let [left, right] = Side::of(goal.index >> level & 1 == 1).order(node, sibling).map(bytes);
        let record = Record::new(ChipKind::CohortNode)
            .bytes("target", &target)
            .bytes("turns", &turns_left(goal.turns(), goal.height, level).to_le_bytes())
            .bytes("left", &left)
            .bytes("right", &right);
        let [own, other] = [node.sums, sibling.sums];
        let sums = Sums { burst: own.burst.wrapping_add(other.burst), rate: own.rate.wrapping_add(other.rate) };
        node = SumNode { hash: records.add_hashed(record, &COHORT_NODE.message(&[&left, &right])), sums };
    }
}
