//! SHA3-256 and SHAKE256 of hidden strings of any length, a block to an instance.
//!
//! These messages are facts, and not goals: each block pulls the state before it, and the last pushes the length and the digest.
//! A state travels in parts that each fit a post, so a long string may be cut between leaves.

use proofhouse_kernels::keccak::Sponge;

use super::builder::{Builder, Message, inputs};
use super::lanes::{ADDRESS_BITS, lane};
use super::logic::{constant, constant_bytes, equals, is_before, one_hot, parity, widen, xor};
use super::sum::{Sum, add};
use super::wires::{Bit, Bits};
use super::{Channel, NUMBER_BITS, Output};

/// The bytes of a block, in both sponges.
pub const RATE: usize = Sponge::SHA3_256.rate;
/// The most bytes of a state in one message.
pub const PART_BYTES: usize = 72;
/// The bits of a string's length.
pub(super) const LENGTH_BITS: usize = 32;

/// Names a string, and says how it is hashed. No two strings of a proof have the same, so their states cannot be mixed.
pub(super) struct Label {
    /// The number of its entry.
    pub number: Bits,
    /// The address of its first lane.
    pub address: Bits,
    /// Whether its lanes are pushed.
    pub pushes: Bit,
    /// Whether they are pulled. The hash is then 64 bytes of SHAKE256, and otherwise SHA3-256.
    pub pulls: Bit,
    /// Whether it must start with a zero, and then `context_length`.
    pub is_framed: Bit,
    pub context_length: Bits,
}

impl Label {
    fn bits(&self) -> Bits {
        let flags = [self.pushes, self.pulls, self.is_framed, Bit::ZERO];
        [&self.number[..], &self.address, &flags, &self.context_length].concat()
    }

    /// The string has this length and this digest.
    pub fn hashed(&self, length: &[Bit], digest: &[Bit]) -> Message {
        Channel::Hashed.with(&[&self.bits(), &widen(length, LENGTH_BITS), digest])
    }

    /// Its first `offset` bytes, which are whole blocks, leave this state.
    fn absorbed(&self, offset: &[Bit], state: &[Bit]) -> Vec<Message> {
        let part = |(index, part)| Channel::Sponge.with(&[&self.bits(), offset, &constant(index, 2), part]);
        state.chunks(8 * PART_BYTES).enumerate().map(part).collect()
    }
}

/// Absorbs the `count` bytes at `offset`. If they are fewer than a block, they are the last.
pub(super) fn block(chip: &mut Builder) {
    inputs!(
        chip,
        number = NUMBER_BITS,
        address = ADDRESS_BITS,
        pushes = 1,
        pulls = 1,
        is_framed = 1,
        context_length = 8
    );
    inputs!(chip, offset = LENGTH_BITS, count = 8, before = 1600, data = 8 * RATE);
    let label = Label { number, address, pushes: pushes[0], pulls: pulls[0], is_framed: is_framed[0], context_length };

    let is_first = chip.committed(equals(&offset, 0));
    chip.forbid_if(is_first, &before);
    chip.forbid_if(
        is_first & label.is_framed,
        &xor(&data[..16], &[&constant(0, 8)[..], &label.context_length].concat()),
    );
    label.absorbed(&offset, &before).into_iter().for_each(|part| chip.pull_if(!is_first, part));

    let ends_at = &one_hot(&count)[..=RATE];
    chip.forbid(!parity(ends_at.iter().copied()));
    let (is_data, is_last) = (is_before(ends_at), chip.committed(!ends_at[RATE]));
    let [sha3, shake] = [Sponge::SHA3_256, Sponge::SHAKE256].map(|sponge| constant_bytes(&[sponge.suffix]));
    let mut block = Bits::new();
    for ((byte, &is_data), &is_end) in data.chunks(8).zip(&is_data).zip(ends_at) {
        chip.forbid_if(!is_data, byte);
        let ends_shake = is_end & label.pulls;
        block.extend((0..8).map(|bit| byte[bit] ^ sha3[bit] & is_end ^ (sha3[bit] ^ shake[bit]) & ends_shake));
    }
    block[8 * RATE - 1] = block[8 * RATE - 1] ^ is_last;
    let after = chip.permute(&xor(&before, &widen(&block, 1600)), Output::Whole);

    let end = add(chip, &offset, &count);
    label.absorbed(&end, &after).into_iter().for_each(|part| chip.push_if(!is_last, part));
    let digest = after[..256].iter().copied().chain(after[256..512].iter().map(|&bit| bit & label.pulls));
    chip.push_if(is_last, label.hashed(&end, &Bits::from_iter(digest)));

    // An address can wrap only in a string so long that its lanes are neither pushed nor pulled.
    let first = Sum::of(&label.address).plus(&offset[3..][..ADDRESS_BITS]).rippled(chip, ADDRESS_BITS);
    let first = Bits::from_iter(first.into_iter().map(|bit| chip.committed(bit)));
    for (at, bytes) in data.chunks(64).enumerate() {
        let address = Sum::of(&first).plus_constant(at as i64).rippled(chip, ADDRESS_BITS);
        chip.push_if(label.pushes & is_data[8 * at], lane(&label.number, &address, bytes));
        chip.pull_if(label.pulls & is_data[8 * at], lane(&label.number, &address, bytes));
    }
}
