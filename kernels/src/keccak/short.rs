//! SHA3-256 of many short messages that have one prefix and one length, so that no message is ever written out.

use super::Sponge;
use super::permutation::permute;
use crate::simd::{Line, Simd};
use crate::{Backend, Digest, dispatch};

/// The bytes before a message's words.
pub const PREFIX: usize = 15;

/// Sets each digest to the hash of `prefix` and then its `N` little-endian words, on this thread. They fit one block.
pub fn hash_words<const N: usize>(
    backend: Backend,
    prefix: [u8; PREFIX],
    digests: &mut [Digest],
    words: impl Fn(usize) -> [u64; N],
) {
    let block = Sponge::SHA3_256.pad(&[&prefix[..], [[0; 8]; N].as_flattened()].concat());
    let template = std::array::from_fn(|lane| u64::from_le_bytes(block.as_chunks().0[lane]));
    dispatch!(backend, |simd| hash_all(simd, &template, digests, words));
}

#[inline(always)]
fn hash_all<S: Simd, const N: usize>(
    simd: S,
    template: &[u64; 25],
    digests: &mut [Digest],
    words: impl Fn(usize) -> [u64; N],
) {
    const SHIFT: u32 = 8 * (PREFIX as u32 % 8);
    let (mut inputs, mut outputs) = ([Line::ZERO; N], [Line::ZERO; 4]);
    for (first, digests) in (0..).step_by(S::LANES).zip(digests.chunks_mut(S::LANES)) {
        for at in 0..digests.len() {
            for (line, word) in inputs.iter_mut().zip(words(first + at)) {
                line.0[at] = word;
            }
        }
        let mut state = [simd.splat(0); 25];
        for lane in 0..25 {
            state[lane] = simd.splat(template[lane]);
        }
        for word in 0..N {
            let (lane, input) = (PREFIX / 8 + word, simd.load(&inputs[word], 0));
            state[lane] = simd.xor(state[lane], simd.shl(input, SHIFT));
            state[lane + 1] = simd.xor(state[lane + 1], simd.shr(input, 64 - SHIFT));
        }
        permute(simd, &mut state);
        for word in 0..4 {
            simd.store(&mut outputs[word], 0, state[word]);
        }
        for (at, digest) in digests.iter_mut().enumerate() {
            for (bytes, line) in digest.as_chunks_mut().0.iter_mut().zip(&outputs) {
                *bytes = line.0[at].to_le_bytes();
            }
        }
    }
}
