//! SHA-256 (FIPS 180-4). States are byte strings, as a digest is.
//!
//! Of each round only the two new words are committed, and one of the schedule: 176 to 182 words a compression.

use proofhouse_kernels::sha256::{INITIAL, ROUND_CONSTANTS};

use super::Channel;
use super::logic::{constant, constant_bytes, from_big_endian, majority, parity, to_big_endian};
use super::sum::Sum;
use super::wires::{Bit, Bits, input};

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
pub(super) fn compression() {
    let (state, block) = (input(256), input(512));
    Channel::Compression.with(&[&state, &block, &compress(&state, &block, 8)]).push();
}

/// The next state, as a [`compression`] vouches for it.
pub(super) fn delegate(state: &[Bit], block: &[Bit]) -> Bits {
    let next = input(256);
    Channel::Compression.with(&[state, block, &next]).pull();
    next
}

/// The rest of a message whose first block has been absorbed, padded.
pub(super) fn after_one_block(rest: &[&[Bit]]) -> Bits {
    let rest = rest.concat();
    [&rest[..], &constant_bytes(&padding(64 + rest.len() / 8))].concat()
}

/// The first `words` of the next state.
pub(super) fn compress(state: &[Bit], block: &[Bit], words: usize) -> Bits {
    let state: Vec<_> = state.chunks(32).map(from_big_endian).collect();
    let mut w: Vec<_> = block.chunks(32).map(from_big_endian).collect();
    let mut v = state.clone();
    let mut t = 0;
    let [a, e] = loop {
        let [a, b, c, d, e, f, g, h] = &v[..] else { unreachable!("a state has eight words") };
        let mut scheduled = match w.get(t) {
            Some(word) => Sum::of(word),
            None => Sum::of(&w[t - 16]).plus(&sigma(&w[t - 15], [7, 18], 3)).plus(&w[t - 7]).plus(&sigma(
                &w[t - 2],
                [17, 19],
                10,
            )),
        };
        // No later word reads the last two.
        if (16..62).contains(&t) {
            scheduled = Sum::of(w.push_mut(scheduled.wrapped(32)));
        }
        let choice: Bits = (0..32).map(|i| e[i] & (f[i] ^ g[i]) ^ g[i]).collect();
        let vote: Bits = (0..32).map(|i| majority(a[i], b[i], c[i])).collect();
        let t1 =
            scheduled.plus_constant(ROUND_CONSTANTS[t].into()).plus(h).plus(&big_sigma(e, [6, 11, 25])).plus(&choice);
        let [x, y] = t1.two_rows(32);
        let t1 = Sum::of(&x).plus(&y);
        let next = [t1.clone().plus(&big_sigma(a, [2, 13, 22])).plus(&vote), t1.plus(d)];
        v.rotate_right(1);
        t += 1;
        if t == 64 {
            break next;
        }
        [v[0], v[4]] = next.map(|sum| sum.wrapped(32));
    };
    // The last round's words go straight into the output.
    let mut last: Vec<_> = v.iter().map(|word| Sum::of(word)).collect();
    (last[0], last[4]) = (a, e);
    last.into_iter()
        .zip(&state)
        .take(words)
        .flat_map(|(sum, word)| to_big_endian(&sum.plus(word).wrapped(32), 4))
        .collect()
}

fn sigma(word: &[Bit], rotations: [usize; 2], shift: usize) -> Bits {
    let shifted = [&word[shift..], &constant(0, shift)].concat();
    (0..32).map(|i| parity(rotations.map(|by| word[(i + by) % 32])) ^ shifted[i]).collect()
}

fn big_sigma(word: &[Bit], rotations: [usize; 3]) -> Bits {
    (0..32).map(|i| parity(rotations.map(|by| word[(i + by) % 32]))).collect()
}
