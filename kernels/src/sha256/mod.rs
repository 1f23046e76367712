//! SHA-256's compression over many independent messages: in vector lanes, or by the SHA extensions where they exist.

mod constants;
#[cfg(target_arch = "x86_64")]
mod extensions;

use sha2::block_api::compress256;

pub(crate) use self::constants::{Block, State};
pub use self::constants::{INITIAL, ROUND_CONSTANTS};
#[cfg(target_arch = "x86_64")]
use self::extensions::ShaExtensions;
use crate::Backend;
use crate::dispatch;
use crate::simd::Dwords;
use crate::unroll;

/// The blocks of a message of this many bytes, with its padding.
pub fn blocks(bytes: usize) -> usize {
    (bytes + 9).div_ceil(size_of::<Block>())
}

/// The state after one more block of 64 bytes. A state is written as a digest is.
pub fn compress_once(state: &[u8; 32], block: &[u8]) -> [u8; 32] {
    let mut words: State = std::array::from_fn(|word| u32::from_be_bytes(state.as_chunks().0[word]));
    compress256(&mut words, &[block.try_into().expect("a whole block")]);
    std::array::from_fn(|byte| words[byte / 4].to_be_bytes()[byte % 4])
}

/// A way to run many compressions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sha256 {
    pub backend: Backend,
    #[cfg(target_arch = "x86_64")]
    extensions: Option<ShaExtensions>,
}

impl Sha256 {
    /// The portable backend leaves it to the `sha2` crate, which knows many CPUs' SHA instructions. The others use x86's
    /// extensions if the CPU has them.
    pub fn new(backend: Backend) -> Self {
        Self {
            backend,
            #[cfg(target_arch = "x86_64")]
            extensions: ShaExtensions::detect().filter(|_| backend != Backend::PORTABLE),
        }
    }

    /// As on a CPU without the SHA extensions.
    #[cfg(test)]
    pub fn in_lanes(backend: Backend) -> Self {
        Self { backend, ..Self::new(Backend::PORTABLE) }
    }

    /// Whether hashes that stay in vector registers outrun [`Self::absorb`]. The extensions beat eight lanes, not sixteen.
    pub fn prefers_lanes(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        if self.extensions.is_some() {
            return dispatch!(self.backend, |simd| lanes_of(simd)) == 16;
        }
        self.backend != Backend::PORTABLE
    }

    /// Advances each state by its own equal share of `blocks`.
    pub fn absorb(self, states: &mut [State], blocks: &[Block]) {
        let Some(share) = blocks.len().checked_div(states.len()) else { return };
        if self.backend == Backend::PORTABLE {
            return states.iter_mut().zip(blocks.chunks(share)).for_each(|(state, blocks)| compress256(state, blocks));
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(extensions) = self.extensions {
            // They take whatever would leave lanes idle.
            let in_lanes = if self.prefers_lanes() { states.len() / 16 * 16 } else { 0 };
            let ((states, other_states), (blocks, other_blocks)) =
                (states.split_at_mut(in_lanes), blocks.split_at(in_lanes * share));
            self.absorb_in_lanes(states, blocks, share);
            return extensions.absorb(other_states, other_blocks, share);
        }
        self.absorb_in_lanes(states, blocks, share);
    }

    fn absorb_in_lanes(self, states: &mut [State], blocks: &[Block], share: usize) {
        dispatch!(self.backend, |simd| absorb_in_lanes(simd, states, blocks, share));
    }
}

#[cfg(target_arch = "x86_64")]
fn lanes_of<S: Dwords>(_: S) -> usize {
    S::LANES
}

#[inline(always)]
fn absorb_in_lanes<S: Dwords>(simd: S, states: &mut [State], blocks: &[Block], share: usize) {
    for (states, blocks) in states.chunks_mut(S::LANES).zip(blocks.chunks(S::LANES * share)) {
        let mut padded = [[0; 8]; 16];
        padded[..states.len()].copy_from_slice(states);
        let mut state = [simd.splat(0); 8];
        unroll!(vector in 8 => state[vector] = simd.load(&padded.as_flattened()[vector * S::LANES..]));
        state = simd.split_records(state);
        for index in 0..share {
            let mut block = [simd.splat(0); 16];
            unroll!(vector in 16 => {
                // An idle lane repeats the last message.
                let (lane, word) = ((vector * S::LANES / 16).min(states.len() - 1), vector * S::LANES % 16);
                block[vector] = simd.load_big_endian(&blocks[lane * share + index][4 * word..])
            });
            state = compress(simd, state, simd.split_records(block));
        }
        state = simd.join_records(state);
        unroll!(vector in 8 => simd.store(&mut padded.as_flattened_mut()[vector * S::LANES..], state[vector]));
        states.copy_from_slice(&padded[..states.len()]);
    }
}

/// One compression in each lane. It is written out whole, so constant words of a block fold away.
#[inline(always)]
pub(crate) fn compress<S: Dwords>(simd: S, state: [S::Vector; 8], mut w: [S::Vector; 16]) -> [S::Vector; 8] {
    let mut working = state;
    unroll!(quarter in 4 => unroll!(i in 16 => {
        if quarter > 0 {
            let (early, late) = (w[(i + 1) % 16], w[(i + 14) % 16]);
            let s0 = simd.xor3(simd.rotate_right(early, 7), simd.rotate_right(early, 18), simd.shr(early, 3));
            let s1 = simd.xor3(simd.rotate_right(late, 17), simd.rotate_right(late, 19), simd.shr(late, 10));
            w[i] = simd.add(simd.add(w[i], s0), simd.add(w[(i + 9) % 16], s1));
        }
        working = round(simd, working, simd.add(w[i], simd.splat(ROUND_CONSTANTS[16 * quarter + i])))
    }));
    unroll!(word in 8 => working[word] = simd.add(working[word], state[word]));
    working
}

#[inline(always)]
fn round<S: Dwords>(simd: S, [a, b, c, d, e, f, g, h]: [S::Vector; 8], input: S::Vector) -> [S::Vector; 8] {
    let s0 = simd.xor3(simd.rotate_right(a, 2), simd.rotate_right(a, 13), simd.rotate_right(a, 22));
    let s1 = simd.xor3(simd.rotate_right(e, 6), simd.rotate_right(e, 11), simd.rotate_right(e, 25));
    // Σ₀ and Σ₁ are ready last, so each is added last: three operations lie between one round and the next, not five.
    let early = simd.fence(simd.add(simd.add(h, input), d));
    let next_e = simd.fence(simd.add(simd.fence(simd.add(early, simd.choose(e, f, g))), s1));
    let rest = simd.fence(simd.add(simd.fence(simd.sub(simd.majority(a, b, c), d)), next_e));
    [simd.fence(simd.add(rest, s0)), a, b, c, next_e, e, f, g]
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn every_way_agrees_with_the_sha2_crate() {
        let mut rng = StdRng::seed_from_u64(1);
        for (count, share) in (0..=35).flat_map(|count| [(count, 1), (count, 3)]) {
            let states: Vec<State> = (0..count).map(|_| rng.random()).collect();
            let blocks: Vec<Block> = (0..count * share).map(|_| rng.random()).collect();
            let mut expected = states.clone();
            expected.iter_mut().zip(blocks.chunks(share)).for_each(|(state, blocks)| compress256(state, blocks));
            for sha in Backend::available().flat_map(|backend| [Sha256::new(backend), Sha256::in_lanes(backend)]) {
                let mut states = states.clone();
                sha.absorb(&mut states, &blocks);
                assert_eq!(states, expected, "{sha:?}");
            }
        }
    }
}
