//! Paths in trees of RFC 9162, from the root down.

use proofhouse_ledger::checkpoint_message;
use proofhouse_ledger::tree::NODE;

use super::Channel;
use super::logic::{constant, constant_bytes, equals, select, to_big_endian, widen};
use super::sha3::{hash, sha3_256};
use super::walks::walk;
use super::wires::{Bit, Message, forbid, input};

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
pub(super) fn node() {
    let [turns, kind, payload, left, right] = [TURN_BITS, 2, PAYLOAD_BITS, 256, 256].map(input);
    forbid(turns[0] & equals(&kind, EndKind::OldRoot as usize));
    path(&hash(NODE, &[&left, &right]), &turns, &kind, &payload).pull();
    path(&select(turns[0], &right, &left), &turns[1..], &kind, &payload).push();
}

/// Goes down to the right in a log, where the old tree has the same left child.
pub(super) fn log_node() {
    let [turns_after, left, right, old_right] = [TURN_BITS - 1, 256, 256, 256].map(input);
    let (kind, turns) = (constant(EndKind::OldRoot as usize, 2), [&[Bit::ONE][..], &turns_after].concat());
    path(&hash(NODE, &[&left, &right]), &turns, &kind, &hash(NODE, &[&left, &old_right])).pull();
    path(&right, &turns_after, &kind, &old_right).push();
}

/// Ends at the node that the goal names, or at the one where a log's two trees meet.
pub(super) fn end() {
    let [is_log, node] = [1, 256].map(input);
    path(&node, &[Bit::ONE], &is_log, &node).pull();
}

/// Ends at a checkpoint's leaf, and leaves the walk to its element.
pub(super) fn checkpoint() {
    let [value, steps, index, element] = [256, 64, 64, 256].map(input);
    let message = checkpoint_message(0, &[0; 32]);
    let leaf = sha3_256(&[&constant_bytes(&message[..message.len() - 40]), &to_big_endian(&index, 8), &element]);
    path_end(&leaf, EndKind::Checkpoint, &[&value[..], &steps, &index].concat()).pull();
    walk(&value, &element, &steps).push();
}
