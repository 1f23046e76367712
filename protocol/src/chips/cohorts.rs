//! Paths in a cohort, from the root down. A node is a hash and two sums.

use proofhouse_ledger::COHORT_NODE;

use super::Channel;
use super::builder::{Builder, Message, inputs};
use super::logic::{constant_bytes, select, widen};
use super::sha3::{hash, sha3_256};
use super::sum::add;
use super::wires::Bit;

/// The first byte of what is hashed for a goal's target. No hash of the ledger's, or of a list, starts with it.
pub const TARGET_TAG: u8 = 0xF2;

/// A bit for each of at most 20 levels, and the one after them.
const TURN_BITS: usize = 21;

/// The goal that these turns lead from `node` to the node that `target` is the hash of. Turns are as in any other path.
fn path(node: &[Bit], target: &[Bit], turns: &[Bit]) -> Message {
    Channel::Cohort.with(&[node, target, &widen(turns, TURN_BITS)])
}

/// Goes down one level.
pub(super) fn node(chip: &mut Builder) {
    inputs!(chip, target = 256, turns = TURN_BITS, left = 512, right = 512);
    let digest = hash(chip, COHORT_NODE, &[&left, &right]);
    let [burst, rate] = [256, 384].map(|at| add(chip, &left[at..][..128], &right[at..][..128]));
    chip.pull(path(&[digest, burst, rate].concat(), &target, &turns));
    chip.push(path(&select(turns[0], &right, &left), &target, &turns[1..]));
}

/// Ends at the member.
pub(super) fn end(chip: &mut Builder) {
    inputs!(chip, node = 512);
    let target = sha3_256(chip, &[&constant_bytes(&[TARGET_TAG]), &node]);
    chip.pull(path(&node, &target, &[Bit::ONE]));
}
