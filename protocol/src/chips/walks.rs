//! Walks down a hash chain.

use proofhouse_ledger::rules::chain::STEP;

use super::Channel;
use super::logic::constant;
use super::sha3::hash;
use super::sum::add;
use super::wires::{Bit, Message, input};

/// The steps of the chip that takes many.
pub const STRIDE: usize = 16;

/// The goal that `value` hashes down to `head` in `steps` steps.
pub(super) fn walk(value: &[Bit], head: &[Bit], steps: &[Bit]) -> Message {
    Channel::Walk.with(&[value, head, steps])
}

/// Takes `count` steps.
pub(super) fn steps(count: usize) {
    let [value, head, steps_after] = [256, 256, 64].map(input);
    walk(&value, &head, &add(&steps_after, &constant(count, 64))).pull();
    let reached = (0..count).fold(value, |value, _| hash(STEP, &[&value]));
    walk(&reached, &head, &steps_after).push();
}

/// A walk of no steps.
pub(super) fn end() {
    let head = input(256);
    walk(&head, &head, &constant(0, 64)).pull();
}
