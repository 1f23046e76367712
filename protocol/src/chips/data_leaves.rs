//! The leaf of hidden data, from its last block back to its first.
//!
//! A whole block of hidden bytes can turn the sponge's rate into anything. So only the capacity ties such blocks together.

use proofhouse_kernels::keccak::Sponge;
use proofhouse_ledger::rules::storage::LEAF_BYTES;
use proofhouse_ledger::tree::LEAF;

use super::builder::{Builder, Message, inputs};
use super::logic::{below, constant, constant_bytes, equals, widen, xor};
use super::paths::{EndKind, path_end};
use super::sum::add;
use super::wires::{Bit, Bits};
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
fn require_domain_if(chip: &mut Builder, condition: Bit, block: &[Bit]) {
    let prefix = constant_bytes(&LEAF.message(&[]));
    chip.forbid_if(condition, &xor(&block[..prefix.len()], &prefix));
}

/// From the record: a count of blocks, and the state that the block after them is permuted from.
fn resume(chip: &mut Builder) -> (Bits, Bits) {
    inputs!(chip, blocks = COUNT_BITS, rate = 8 * RATE, capacity = CAPACITY_BITS);
    let is_first = equals(&blocks, 0);
    require_domain_if(chip, is_first, &rate);
    chip.forbid_if(is_first, &capacity);
    chip.push_if(!is_first, absorbed(&blocks, &capacity));
    (blocks, [rate, capacity].concat())
}

/// Absorbs `count` whole blocks.
pub(super) fn blocks(chip: &mut Builder, count: usize) {
    let (before, state) = resume(chip);
    let first = chip.permute(&state, Output::Capacity);
    let capacity = (1..count).fold(first, |capacity, _| {
        inputs!(chip, rate = 8 * RATE);
        chip.permute(&[rate, capacity].concat(), Output::Capacity)
    });
    let after = add(chip, &before, &constant(count, COUNT_BITS));
    chip.pull(absorbed(&after, &capacity));
}

/// Absorbs the last whole block and the padded one. If the padded one is alone, the other is ignored.
pub(super) fn end(chip: &mut Builder) {
    let (before, state) = resume(chip);
    let state = chip.permute(&state, Output::Whole);
    inputs!(chip, is_alone = 1, is_data = RATE - 1, data = 8 * (RATE - 1));
    let is_alone = is_alone[0];

    // The data is the first bytes, and the padding starts where it stops.
    is_data.array_windows().for_each(|&[byte, next]| chip.forbid(next & !byte));
    let (is_data, data) = (widen(&is_data, RATE), widen(&data, 8 * RATE));
    let mut block = Bits::new();
    for (at, byte) in data.chunks(8).enumerate() {
        let starts_padding = is_data[at] ^ at.checked_sub(1).map_or(Bit::ONE, |before| is_data[before]);
        let suffix = constant_bytes(&[Sponge::SHA3_256.suffix]);
        block.extend(byte.iter().zip(suffix).map(|(&bit, suffix)| bit & is_data[at] ^ suffix & starts_padding));
    }
    block[8 * RATE - 1] = Bit::ONE;
    require_domain_if(chip, is_alone, &block);

    let longest = LEAF.prefix_bytes() + LEAF_BYTES;
    chip.forbid(!below(&before, longest / RATE));
    chip.forbid(equals(&before, longest / RATE - 1) & is_data[longest % RATE]);

    let state = Vec::from_iter(state.into_iter().map(|bit| bit & !is_alone));
    let leaf = chip.permute(&xor(&state, &widen(&block, 1600)), Output::Digest);
    chip.pull(path_end(&leaf, EndKind::Data, &[]));
}
