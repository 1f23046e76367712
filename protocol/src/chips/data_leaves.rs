//! The leaf of hidden data, from its last block back to its first.
//!
//! A whole block of hidden bytes can turn the sponge's rate into anything. So only the capacity ties such blocks together.

use proofhouse_kernels::keccak::Sponge;
use proofhouse_ledger::rules::storage::LEAF_BYTES;
use proofhouse_ledger::tree::LEAF;

use super::logic::{below, constant, constant_bytes, equals, forbid_if, widen, xor};
use super::paths::{EndKind, path_end};
use super::sum::add;
use super::wires::{Bit, Bits, Message, forbid, input, permute};
use super::{Channel, Output};

/// The blocks of the chip that takes several.
pub const STRIDE: usize = 4;

const RATE: usize = Sponge::SHA3_256.rate;
const CAPACITY_BITS: usize = 1600 - 8 * RATE;
const COUNT_BITS: usize = 5;

/// The goal that the leaf's domain and some data, `blocks` whole blocks in all, leave this capacity.
fn absorbed(blocks: &[Bit], capacity: &[Bit]) -> Message {
    Channel::Capacity.with(&[blocks, capacity])
}

/// Demands that a block start with the leaf's domain where the condition holds.
fn require_domain_if(condition: Bit, block: &[Bit]) {
    let prefix = constant_bytes(&LEAF.message(&[]));
    forbid_if(condition, &xor(&block[..prefix.len()], &prefix));
}

/// From the record: a count of blocks, and the state that the block after them is permuted from.
fn resume() -> (Bits, Bits) {
    let [blocks, rate, capacity] = [COUNT_BITS, 8 * RATE, CAPACITY_BITS].map(input);
    let is_first = equals(&blocks, 0);
    require_domain_if(is_first, &rate);
    forbid_if(is_first, &capacity);
    absorbed(&blocks, &capacity).only_if(!is_first).push();
    (blocks, [rate, capacity].concat())
}

/// Absorbs `count` whole blocks.
pub(super) fn blocks(count: usize) {
    let (before, state) = resume();
    let first = permute(state, Output::Capacity);
    let capacity =
        (1..count).fold(first, |capacity, _| permute([input(8 * RATE), capacity].concat(), Output::Capacity));
    absorbed(&add(&before, &constant(count, COUNT_BITS)), &capacity).pull();
}

/// Absorbs the last whole block and the padded one. If the padded one is alone, the other is ignored.
pub(super) fn end() {
    let (before, state) = resume();
    let state = permute(state, Output::Whole);
    let [is_alone, is_data, data] = [1, RATE - 1, 8 * (RATE - 1)].map(input);
    let is_alone = is_alone[0];

    // The data is the first bytes, and the padding starts where it stops.
    is_data.array_windows().for_each(|&[byte, next]| forbid(next & !byte));
    let (is_data, data) = (widen(&is_data, RATE), widen(&data, 8 * RATE));
    let mut block = Bits::new();
    for (at, byte) in data.chunks(8).enumerate() {
        let starts_padding = is_data[at] ^ at.checked_sub(1).map_or(Bit::ONE, |before| is_data[before]);
        let suffix = constant_bytes(&[Sponge::SHA3_256.suffix]);
        block.extend(byte.iter().zip(suffix).map(|(&bit, suffix)| bit & is_data[at] ^ suffix & starts_padding));
    }
    block[8 * RATE - 1] = Bit::ONE;
    require_domain_if(is_alone, &block);

    let longest = LEAF.prefix_bytes() + LEAF_BYTES;
    forbid(!below(&before, longest / RATE));
    forbid(equals(&before, longest / RATE - 1) & is_data[longest % RATE]);

    let state = Vec::from_iter(state.into_iter().map(|bit| bit & !is_alone));
    path_end(&permute(xor(&state, &widen(&block, 1600)), Output::Digest), EndKind::Data, &[]).pull();
}
