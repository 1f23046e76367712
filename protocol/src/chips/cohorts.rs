//! Paths in a cohort, from the root down. A node is a hash and two sums.

use proofhouse_ledger::COHORT_NODE;

use super::Channel;
use super::logic::{constant_bytes, select, widen};
use super::sha3::{hash, sha3_256};
use super::sum::add;
use super::wires::{Bit, Message, input};

/// The first byte of what is hashed for a goal's target. No hash of the ledger's, or of a list, starts with it.
pub const TARGET_TAG: u8 = 0xF2;

/// A bit for each of at most 20 levels, and the one after them.
const TURN_BITS: usize = 21;

/// The goal that these turns lead from `node` to the node that `target` is the hash of. Turns are as in any other path.
fn path(node: &[Bit], target: &[Bit], turns: &[Bit]) -> Message {
    Channel::Cohort.with(&[node, target, &widen(turns, TURN_BITS)])
}

/// Goes down one level.
pub(super) fn node() {
    let [target, turns, left, right] = [256, TURN_BITS, 512, 512].map(input);
    let digest = hash(COHORT_NODE, &[&left, &right]);
    let sums = left[256..].chunks(128).zip(right[256..].chunks(128)).flat_map(|(left, right)| add(left, right));
    path(&Vec::from_iter(digest.into_iter().chain(sums)), &target, &turns).pull();
    path(&select(turns[0], &right, &left), &target, &turns[1..]).push();
}

/// Ends at the member.
pub(super) fn end() {
    let node = input(512);
    path(&node, &sha3_256(&[&constant_bytes(&[TARGET_TAG]), &node]), &[Bit::ONE]).pull();
}
