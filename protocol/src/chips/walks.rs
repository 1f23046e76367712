//! Walks down a hash chain.

use proofhouse_ledger::rules::chain::STEP;

use super::Channel;
use super::builder::{Builder, Message, inputs};
use super::logic::constant;
use super::sha3::hash;
use super::sum::add;
use super::wires::Bit;

/// The steps of the chip that takes many.
pub const STRIDE: usize = 16;

/// The goal that `value` hashes down to `head` in `steps` steps.
pub(super) fn walk(value: &[Bit], head: &[Bit], steps: &[Bit]) -> Message {
    Channel::Walk.with(&[value, head, steps])
}

/// Takes `count` steps.
pub(super) fn steps(chip: &mut Builder, count: usize) {
    inputs!(chip, value = 256, head = 256, steps_after = 64);
    let steps = add(chip, &steps_after, &constant(count, 64));
    chip.pull(walk(&value, &head, &steps));
    let reached = (0..count).fold(value, |value, _| hash(chip, STEP, &[&value]));
    chip.push(walk(&reached, &head, &steps_after));
}

/// A walk of no steps.
pub(super) fn end(chip: &mut Builder) {
    inputs!(chip, head = 256);
    chip.pull(walk(&head, &head, &constant(0, 64)));
}
