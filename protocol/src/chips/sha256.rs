//! SHA-256 (FIPS 180-4). States are byte strings, as a digest is.
//!
//! Of each round only the new word `a` is committed, with a few carries. The rest follows from the `a`s without recursion:
//!
//! ```text
//! T₁ = a′ − Σ₀(a) − Maj(a, b, c)      e′ = T₁ + d      W = T₁ − h − Σ₁(e) − Ch(e, f, g) − K
//! ```
//!
//! What is left to check is that those `W` are the message's schedule.

use std::ops::Range;

use proofhouse_kernels::sha256::{INITIAL, ROUND_CONSTANTS};

use super::Channel;
use super::builder::{Builder, inputs};
use super::logic::{constant, constant_bytes, from_big_endian, majority, parity, to_big_endian};
use super::sum::Sum;
use super::wires::{Bit, Bits};

/// The rounds of a compression.
pub const ROUNDS: usize = 64;

/// What follows a message of this many bytes.
pub fn padding(length: usize) -> Vec<u8> {
    let zeros = (length + 9).next_multiple_of(64) - length - 9;
    [&[0x80][..], &vec![0; zeros], &(8 * length as u64).to_be_bytes()].concat()
}

/// The state before any block.
pub fn initial_state() -> [u8; 32] {
    std::array::from_fn(|byte| INITIAL[byte / 4].to_be_bytes()[byte % 4])
}

/// One compression, for whichever chip asks for it.
pub(super) fn compression(chip: &mut Builder) {
    inputs!(chip, state = 256, block = 512);
    let variables = rounds(chip, &state, &block, 0..ROUNDS);
    let next = feed_forward(chip, &state, &variables);
    chip.push(Channel::Compression.with(&[&state, &block, &next]));
}

/// The next state, from the record, as a [`compression`] vouches for it.
pub(super) fn delegate(chip: &mut Builder, state: &[Bit], block: &[Bit]) -> Bits {
    inputs!(chip, next_state = 256);
    chip.pull(Channel::Compression.with(&[state, block, &next_state]));
    next_state
}

/// The rest of a message whose first block has been absorbed, padded.
pub(super) fn after_one_block(rest: &[&[Bit]]) -> Bits {
    let rest = rest.concat();
    [&rest[..], &constant_bytes(&padding(64 + rest.len() / 8))].concat()
}

/// The working variables after these rounds.
pub(super) fn rounds(chip: &mut Builder, before: &[Bit], block: &[Bit], rounds: Range<usize>) -> Bits {
    let mut v = Vec::from_iter(before.chunks(32).map(from_big_endian));
    let mut w = Vec::from_iter(block.chunks(32).map(from_big_endian));
    for t in rounds {
        let [a, e] = chip.together(|chip| round(chip, t, &v, &mut w));
        v.rotate_right(1);
        (v[0], v[4]) = (a, e);
    }
    v.iter().flat_map(|word| to_big_endian(word, 4)).collect()
}

/// Commits the new `a`, and returns it and the new `e`.
///
/// A difference is a sum here, since `!(x − y) = !x + y`.
fn round(chip: &mut Builder, t: usize, v: &[Bits], w: &mut Vec<Bits>) -> [Bits; 2] {
    let [a, b, c, d, e, f, g, h] = v else { unreachable!("a state has eight words") };
    let not = |word: &[Bit]| Bits::from_iter(word.iter().map(|&bit| !bit));
    let vote = Bits::from_iter((0..32).map(|i| majority(a[i], b[i], c[i])));
    let choice = Bits::from_iter((0..32).map(|i| e[i] & (f[i] ^ g[i]) ^ g[i]));
    let plus_schedule = |sum: Sum, w: &[Bits]| {
        let sum = sum.plus(&w[t - 16]).plus(&sigma(&w[t - 15], [7, 18], 3));
        sum.plus(&w[t - 7]).plus(&sigma(&w[t - 2], [17, 19], 10))
    };
    let new_a = chip.advised(32, || {
        let word = if t < 16 { Sum::of(&w[t]) } else { plus_schedule(Sum::default(), w) };
        let t1 = word.plus(h).plus(&big_sigma(e, [6, 11, 25])).plus(&choice).plus_constant(ROUND_CONSTANTS[t].into());
        t1.plus(&big_sigma(a, [2, 13, 22])).plus(&vote).total(32)
    });

    let not_t1 = Sum::of(&not(&new_a)).plus(&big_sigma(a, [2, 13, 22])).plus(&vote).rippled(chip, 32);
    let new_e = Sum::of(&not(&not_t1)).plus(d).rippled(chip, 32);
    let not_w = Sum::of(&not_t1).plus(h).plus(&big_sigma(e, [6, 11, 25])).plus(&choice);
    let not_w = not_w.plus_constant(ROUND_CONSTANTS[t].into());
    match t {
        0..16 => not_w.require(chip, &not(&w[t])),
        16..62 => {
            w.push(not(&not_w.rippled(chip, 32)));
            plus_schedule(Sum::default(), w).require(chip, &w[t]);
        }
        // No later word reads the last two.
        _ => plus_schedule(not_w, w).require(chip, &[Bit::ONE; 32]),
    }
    [new_a, new_e]
}

/// As many words of the next state as are given of the one before.
pub(super) fn feed_forward(chip: &mut Builder, state: &[Bit], variables: &[Bit]) -> Bits {
    let mut add = |(word, variable)| Sum::of(&from_big_endian(word)).plus(&from_big_endian(variable)).rippled(chip, 32);
    state.chunks(32).zip(variables.chunks(32)).flat_map(|pair| to_big_endian(&add(pair), 4)).collect()
}

fn sigma(word: &[Bit], rotations: [usize; 2], shift: usize) -> Bits {
    let shifted = [&word[shift..], &constant(0, shift)].concat();
    (0..32).map(|i| parity(rotations.map(|by| word[(i + by) % 32])) ^ shifted[i]).collect()
}

fn big_sigma(word: &[Bit], rotations: [usize; 3]) -> Bits {
    (0..32).map(|i| parity(rotations.map(|by| word[(i + by) % 32]))).collect()
}
