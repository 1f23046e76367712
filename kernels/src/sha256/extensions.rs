//! The x86 SHA extensions. Their rounds have a long latency, so several messages go through them in step.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::{Block, ROUND_CONSTANTS, State};
use crate::unroll;

/// Only a CPU with the extensions can make one.
#[derive(Clone, Copy, Debug)]
pub(super) struct ShaExtensions(());

impl ShaExtensions {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("sha") && is_x86_feature_detected!("sse4.1")).then_some(Self(()))
    }

    /// Advances each state by its own `share` of `blocks`.
    pub fn absorb(self, states: &mut [State], blocks: &[Block], share: usize) {
        let (fours, rest) = states.as_chunks_mut::<4>();
        let (blocks, rest_blocks) = blocks.split_at(4 * share * fours.len());
        // SAFETY: `detect` found the features that `absorb` is compiled with.
        unsafe {
            fours.iter_mut().zip(blocks.chunks(4 * share)).for_each(|(states, blocks)| absorb(states, blocks, share));
            match rest {
                [a] => absorb(std::array::from_mut(a), rest_blocks, share),
                [_, _] => absorb(&mut rest.as_chunks_mut::<2>().0[0], rest_blocks, share),
                [_, _, _] => absorb(&mut rest.as_chunks_mut::<3>().0[0], rest_blocks, share),
                _ => {}
            }
        }
    }
}

#[target_feature(enable = "sha,sse4.1")]
fn absorb<const N: usize>(states: &mut [State; N], blocks: &[Block], share: usize) {
    // The instructions want a state as its words (a, b, e, f) and (c, d, g, h), highest lane first.
    let mut held = [[_mm_setzero_si128(); 2]; N];
    for (held, state) in held.iter_mut().zip(&*states) {
        let [a, b, c, d, e, f, g, h] = state.map(|word| word as i32);
        *held = [_mm_set_epi32(a, b, e, f), _mm_set_epi32(c, d, g, h)];
    }
    let big_endian = _mm_set_epi64x(0x0C0D_0E0F_0809_0A0B, 0x0405_0607_0001_0203);
    for index in 0..share {
        let (mut working, mut schedules) = (held, [[_mm_setzero_si128(); 4]; N]);
        unroll!(i in 16 => {
            let [k0, k1, k2, k3] = ROUND_CONSTANTS.as_chunks().0[i].map(|constant| constant as i32);
            for message in 0..N {
                let (w, [abef, cdgh]) = (&mut schedules[message], &mut working[message]);
                w[i % 4] = if i < 4 {
                    let bytes = &blocks[message * share + index][16 * i..][..16];
                    // SAFETY: the slice is 16 bytes long.
                    _mm_shuffle_epi8(unsafe { _mm_loadu_si128(bytes.as_ptr().cast()) }, big_endian)
                } else {
                    let seven_back = _mm_alignr_epi8::<4>(w[(i + 3) % 4], w[(i + 2) % 4]);
                    let partial = _mm_add_epi32(_mm_sha256msg1_epu32(w[i % 4], w[(i + 1) % 4]), seven_back);
                    _mm_sha256msg2_epu32(partial, w[(i + 3) % 4])
                };
                let input = _mm_add_epi32(w[i % 4], _mm_setr_epi32(k0, k1, k2, k3));
                *cdgh = _mm_sha256rnds2_epu32(*cdgh, *abef, input);
                *abef = _mm_sha256rnds2_epu32(*abef, *cdgh, _mm_shuffle_epi32::<0x0E>(input));
            }
        });
        for (held, working) in held.as_flattened_mut().iter_mut().zip(working.as_flattened()) {
            *held = _mm_add_epi32(*held, *working);
        }
    }
    for (state, held) in states.iter_mut().zip(held) {
        // SAFETY: both types are 32 bytes that may hold any bits.
        let [f, e, b, a, h, g, d, c] = unsafe { std::mem::transmute::<[__m128i; 2], State>(held) };
        *state = [a, b, c, d, e, f, g, h];
    }
}
