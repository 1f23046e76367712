//! Paths in trees of RFC 9162, from the root down.

use proofhouse_ledger::checkpoint_message;
use proofhouse_ledger::data_square::{AXIS_ROOT, Axis, DATA_ROOT};
use proofhouse_ledger::tree::NODE;

use super::Channel;
use super::builder::{Builder, Message, inputs};
use super::logic::{constant, constant_bytes, equals, select, to_big_endian, widen};
use super::sha3::{hash, hash_parts, sha3_256};
use super::walks::walk;
use super::wires::Bit;

/// A bit for each of at most 64 levels, and the one after them.
const TURN_BITS: usize = 65;
const PAYLOAD_BITS: usize = 384;

/// The kinds of [`PathEnd`](crate::statement::PathEnd).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are described there")]
pub enum EndKind {
    Node = 0,
    OldRoot = 1,
    Checkpoint = 2,
    Data = 3,
}

/// The goal that the path which takes these turns from `node` ends in something of this kind.
///
/// The lowest turn is the next, and is set to go right. A one follows the last. No chip ends a path whose turns are zero, so
/// taking that one for a turn leads nowhere.
fn path(node: &[Bit], turns: &[Bit], kind: &[Bit], payload: &[Bit]) -> Message {
    Channel::Path.with(&[node, &widen(turns, TURN_BITS), kind, payload])
}

/// The goal that `node` itself is such an end.
pub(super) fn path_end(node: &[Bit], kind: EndKind, payload: &[Bit]) -> Message {
    path(node, &[Bit::ONE], &constant(kind as usize, 2), payload)
}

/// Goes down one level, but not to the right in a log.
pub(super) fn node(chip: &mut Builder) {
    inputs!(chip, turns = TURN_BITS, kind = 2, payload = PAYLOAD_BITS, left = 256, right = 256);
    chip.forbid(turns[0] & equals(&kind, EndKind::OldRoot as usize));
    let parent = hash(chip, NODE, &[&left, &right]);
    chip.pull(path(&parent, &turns, &kind, &payload));
    chip.push(path(&select(turns[0], &right, &left), &turns[1..], &kind, &payload));
}

/// Goes down to the right in a log, where the old tree has the same left child.
pub(super) fn log_node(chip: &mut Builder) {
    inputs!(chip, turns_after = TURN_BITS - 1, left = 256, right = 256, old_right = 256);
    let (kind, turns) = (constant(EndKind::OldRoot as usize, 2), [&[Bit::ONE][..], &turns_after].concat());
    let [parent, old_parent] = [&right, &old_right].map(|right| hash(chip, NODE, &[&left, right]));
    chip.pull(path(&parent, &turns, &kind, &old_parent));
    chip.push(path(&right, &turns_after, &kind, &old_right));
}

/// Ends at the node that the goal names, or at the one where a log's two trees meet.
pub(super) fn end(chip: &mut Builder) {
    inputs!(chip, is_log = 1, node = 256);
    chip.pull(path(&node, &[Bit::ONE], &is_log, &node));
}

/// Ends at a checkpoint's leaf, and leaves the walk to its element.
pub(super) fn checkpoint(chip: &mut Builder) {
    inputs!(chip, value = 256, steps = 64, index = 64, element = 256);
    let message = checkpoint_message(0, &[0; 32]);
    let leaf = sha3_256(chip, &[&constant_bytes(&message[..message.len() - 40]), &to_big_endian(&index, 8), &element]);
    chip.pull(path_end(&leaf, EndKind::Checkpoint, &[&value[..], &steps, &index].concat()));
    chip.push(walk(&value, &element, &steps));
}

/// Opens a share's data root and its row's leaf, and leaves the path down to each of the two leaves.
pub(super) fn share(chip: &mut Builder) {
    inputs!(chip, leaf = 256, k = 12, row = 12, in_row = 13, among_lines = 14, row_root = 256, axis_root = 256);
    let line = hash_parts(chip, AXIS_ROOT, &[&constant(Axis::Row as usize, 8), &to_big_endian(&row, 4), &row_root]);
    let data_root = hash_parts(chip, DATA_ROOT, &[&to_big_endian(&k, 4), &axis_root]);
    chip.pull(Channel::Share.with(&[&data_root, &leaf, &k, &row, &in_row, &among_lines]));
    let kind = constant(EndKind::Node as usize, 2);
    chip.push(path(&axis_root, &among_lines, &kind, &line));
    chip.push(path(&row_root, &in_row, &kind, &leaf));
}
