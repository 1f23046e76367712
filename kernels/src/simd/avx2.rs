//! Four lanes: AVX2, with PCLMULQDQ, and for the proving passes VPCLMULQDQ where the CPU has it.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::mem::MaybeUninit;

use super::portable::nibble_images;
use super::{Binary, Line, Simd, Sums, Tile};
use crate::unroll;

const PLANES_AT_ONCE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx2<const VPCLMULQDQ: bool = false>(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt")
            && is_x86_feature_detected!("pclmulqdq");
        present.then_some(Self(()))
    }

    pub fn with_vpclmulqdq(self) -> Option<Avx2<true>> {
        is_x86_feature_detected!("vpclmulqdq").then_some(Avx2(()))
    }

    /// Runs `kernel`, compiled with this token's instructions as far as it is inlined.
    pub fn enable<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,pclmulqdq")]
        fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `detect` found these features.
        unsafe { enabled(kernel) }
    }
}

impl Avx2<true> {
    /// Runs `kernel`, compiled with this token's instructions as far as it is inlined.
    pub fn enable<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,pclmulqdq,vpclmulqdq")]
        fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `detect` and `with_vpclmulqdq` found these features.
        unsafe { enabled(kernel) }
    }
}

impl<const VPCLMULQDQ: bool> Simd for Avx2<VPCLMULQDQ> {
    const LANES: usize = 4;
    type Words = __m256i;

    #[inline(always)]
    fn splat(self, word: u64) -> __m256i {
        // SAFETY: the token proves AVX2.
        unsafe { _mm256_set1_epi64x(word as i64) }
    }

    #[inline(always)]
    fn prefetch(self, line: &Line) {
        // SAFETY: every x86-64 has SSE, and a prefetch has no effect but on the caches.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.0.as_ptr().cast()) }
    }

    #[inline(always)]
    fn load(self, line: &Line, at: usize) -> __m256i {
        // SAFETY: the token proves AVX2, and the slice is 32 bytes long.
        unsafe { _mm256_loadu_si256(line.0[at..at + 4].as_ptr().cast()) }
    }

    #[inline(always)]
    fn store(self, line: &mut Line, at: usize, words: __m256i) {
        // SAFETY: the token proves AVX2, and the slice is 32 bytes long.
        unsafe { _mm256_storeu_si256(line.0[at..at + 4].as_mut_ptr().cast(), words) }
    }

    #[inline(always)]
    fn load_bytes(self, bytes: &[u8]) -> __m256i {
        // SAFETY: the token proves AVX2, and the slice is 32 bytes long.
        unsafe { _mm256_loadu_si256(bytes[..32].as_ptr().cast()) }
    }

    #[inline(always)]
    fn store_bytes(self, bytes: &mut [u8], words: __m256i) {
        // SAFETY: the token proves AVX2, and the slice is 32 bytes long.
        unsafe { _mm256_storeu_si256(bytes[..32].as_mut_ptr().cast(), words) }
    }

    #[inline(always)]
    fn unzip_words(self, a: __m256i, b: __m256i) -> [__m256i; 2] {
        let [even, odd] = self.halves([a, b]);
        [self.swap_middle_words(even), self.swap_middle_words(odd)]
    }

    #[inline(always)]
    fn xor(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: the token proves AVX2.
        unsafe { _mm256_xor_si256(a, b) }
    }

    #[inline(always)]
    fn and(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: the token proves AVX2.
        unsafe { _mm256_and_si256(a, b) }
    }

    #[inline(always)]
    fn and_not(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: the token proves AVX2.
        unsafe { _mm256_andnot_si256(a, b) }
    }

    #[inline(always)]
    fn shl(self, a: __m256i, bits: u32) -> __m256i {
        // SAFETY: the token proves AVX2.
        unsafe { _mm256_sllv_epi64(a, self.splat(bits.into())) }
    }

    #[inline(always)]
    fn shr(self, a: __m256i, bits: u32) -> __m256i {
        // SAFETY: the token proves AVX2.
        unsafe { _mm256_srlv_epi64(a, self.splat(bits.into())) }
    }

    #[inline(always)]
    fn rotate_left(self, a: __m256i, bits: u32) -> __m256i {
        // SAFETY: the token proves AVX2.
        unsafe { _mm256_or_si256(self.shl(a, bits), self.shr(a, (64 - bits) % 64)) }
    }
}

/// Byte `o` of sum `j` is byte `j` of line `o`.
impl<const VPCLMULQDQ: bool> Binary for Avx2<VPCLMULQDQ> {
    /// For each output byte, its value for each low nibble and for each high nibble.
    type ByteMap = [[[u8; 16]; 2]; 24];

    #[inline(always)]
    fn clmul(self, a: __m256i, b: __m256i) -> [__m256i; 2] {
        if VPCLMULQDQ {
            // SAFETY: this token proves VPCLMULQDQ.
            return unsafe { [_mm256_clmulepi64_epi128::<0>(a, b), _mm256_clmulepi64_epi128::<17>(a, b)] };
        }
        // SAFETY: the token proves AVX2 and PCLMULQDQ.
        unsafe {
            let (a_low, a_high) = (_mm256_castsi256_si128(a), _mm256_extracti128_si256::<1>(a));
            let (b_low, b_high) = (_mm256_castsi256_si128(b), _mm256_extracti128_si256::<1>(b));
            [
                _mm256_set_m128i(_mm_clmulepi64_si128::<0>(a_high, b_high), _mm_clmulepi64_si128::<0>(a_low, b_low)),
                _mm256_set_m128i(_mm_clmulepi64_si128::<17>(a_high, b_high), _mm_clmulepi64_si128::<17>(a_low, b_low)),
            ]
        }
    }

    #[inline(always)]
    fn halves(self, [even, odd]: [__m256i; 2]) -> [__m256i; 2] {
        // SAFETY: the token proves AVX2.
        unsafe { [_mm256_unpacklo_epi64(even, odd), _mm256_unpackhi_epi64(even, odd)] }
    }

    #[inline(always)]
    fn unzip_bytes(self, a: __m256i, b: __m256i) -> [__m256i; 2] {
        let low_bytes = self.splat(0x00FF_00FF_00FF_00FF);
        // SAFETY: the token proves AVX2.
        let (even, odd) = unsafe {
            (
                _mm256_packus_epi16(self.and(a, low_bytes), self.and(b, low_bytes)),
                _mm256_packus_epi16(_mm256_srli_epi16::<8>(a), _mm256_srli_epi16::<8>(b)),
            )
        };
        [self.swap_middle_words(even), self.swap_middle_words(odd)]
    }

    #[inline(always)]
    fn byte_map(self, weights: &Tile) -> Self::ByteMap {
        let images = nibble_images(weights);
        let mut map = [[[0; 16]; 2]; 24];
        for limb in 0..3 {
            let mut words = [Line::ZERO; 4];
            for (at, image) in images.as_flattened().iter().enumerate() {
                words[at / 8].0[at % 8] = image[limb];
            }
            let tables = map[8 * limb..][..8].as_flattened_mut().as_flattened_mut();
            for (bytes, word) in
                tables.as_chunks_mut().0.iter_mut().zip(self.unzip_words_by_byte(words).iter().flat_map(|l| l.0))
            {
                *bytes = word.to_le_bytes();
            }
        }
        map
    }

    #[inline(always)]
    fn weigh(self, sums: &mut Sums, maps: &[Self::ByteMap], planes: &[Line]) {
        let (mask, mut split) = (self.splat(0x0F0F_0F0F_0F0F_0F0F), [MaybeUninit::uninit(); PLANES_AT_ONCE]);
        for (maps, planes) in maps.chunks(PLANES_AT_ONCE).zip(planes.chunks(PLANES_AT_ONCE)) {
            // Each plane is read six times, so its nibbles are taken apart once.
            let count = maps.len().min(planes.len());
            for (nibbles, plane) in split.iter_mut().zip(&planes[..count]) {
                let [first, second] = [self.load(plane, 0), self.load(plane, 4)];
                let [first_high, second_high] = [self.shr(first, 4), self.shr(second, 4)];
                nibbles.write([
                    [self.and(first, mask), self.and(first_high, mask)],
                    [self.and(second, mask), self.and(second_high, mask)],
                ]);
            }
            // SAFETY: the loop has written the first `count`.
            let split = unsafe { split[..count].assume_init_ref() };
            // Four output bytes of 64 sums, their nibbles and two tables fill the sixteen registers.
            for first in (0..24).step_by(4) {
                let mut held = [[self.splat(0); 2]; 4];
                unroll!(o in 4 => unroll!(half in 2 => held[o][half] = self.load(&sums[first + o], 4 * half)));
                for (map, nibbles) in maps.iter().zip(split) {
                    unroll!(o in 4 => unroll!(half in 2 => {
                        let ([low_table, high_table], [low, high]) = (&map[first + o], nibbles[half]);
                        held[o][half] = self.xor3(held[o][half], self.look_up(low_table, low), self.look_up(high_table, high))
                    }));
                }
                unroll!(o in 4 => unroll!(half in 2 => self.store(&mut sums[first + o], 4 * half, held[o][half])));
            }
        }
    }

    #[inline(always)]
    fn limbs(self, sums: &Sums, limb: usize) -> [Line; 8] {
        let mut lines = [Line::ZERO; 8];
        for half in 0..2 {
            let mut vectors = [self.splat(0); 8];
            unroll!(o in 8 => vectors[o] = self.load(&sums[8 * limb + o], 4 * half));
            unroll!(_stage in 3 => vectors = self.zip_bytes(vectors));
            unroll!(pair in 4 => {
                let [first, second] = self.zip_halves(vectors[2 * pair], vectors[2 * pair + 1]);
                self.store(&mut lines[4 * half + pair / 2], 4 * (pair % 2), first);
                self.store(&mut lines[4 * half + 2 + pair / 2], 4 * (pair % 2), second)
            });
        }
        lines
    }

    #[inline(always)]
    fn unzip_words_by_byte<const N: usize>(self, lines: [Line; N]) -> [Line; N] {
        if !N.is_multiple_of(4) {
            return self.unzip(self.unzip(self.unzip(lines)));
        }
        let mut planes = [Line::ZERO; N];
        for (run, lines) in lines.as_chunks::<4>().0.iter().enumerate() {
            let mut vectors = [self.splat(0); 8];
            unroll!(pair in 4 => {
                let (line, at) = (pair / 2, 4 * (pair % 2));
                [vectors[2 * pair], vectors[2 * pair + 1]] =
                    self.zip_halves(self.load(&lines[line], at), self.load(&lines[2 + line], at))
            });
            unroll!(_stage in 4 => vectors = self.zip_bytes(vectors));
            unroll!(byte in 8 => {
                let vector = byte * N / 4 + run;
                self.store(&mut planes[vector / 2], 4 * (vector % 2), vectors[byte])
            });
        }
        planes
    }
}

impl<const VPCLMULQDQ: bool> Avx2<VPCLMULQDQ> {
    /// In each half of 128 bits, interleaves the bytes of the first four vectors with those of the last four. That rotates the
    /// seven bits of a byte's index by one.
    #[inline(always)]
    fn zip_bytes(self, vectors: [__m256i; 8]) -> [__m256i; 8] {
        let mut zipped = vectors;
        unroll!(i in 4 => {
            let (a, b) = (vectors[i], vectors[4 + i]);
            // SAFETY: the token proves AVX2.
            [zipped[2 * i], zipped[2 * i + 1]] = unsafe { [_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)] }
        });
        zipped
    }

    /// Both low halves, and both high halves.
    #[inline(always)]
    fn zip_halves(self, a: __m256i, b: __m256i) -> [__m256i; 2] {
        // SAFETY: the token proves AVX2.
        unsafe { [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b)] }
    }

    #[inline(always)]
    fn swap_middle_words(self, words: __m256i) -> __m256i {
        // SAFETY: the token proves AVX2.
        unsafe { _mm256_permute4x64_epi64::<0b11_01_10_00>(words) }
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 16], nibbles: __m256i) -> __m256i {
        // SAFETY: the token proves AVX2, and the table is 16 bytes long.
        unsafe { _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(table.as_ptr().cast())), nibbles) }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use rand::prelude::*;

    use super::*;

    fn products(simd: impl Binary, line: &Line) -> [u64; 8] {
        let mut products = Line::ZERO;
        for (at, half) in [0, 4].into_iter().zip(simd.clmul(simd.load(line, 0), simd.load(line, 4))) {
            simd.store(&mut products, at, half);
        }
        products.0
    }

    /// Where there is VPCLMULQDQ, no other test multiplies without it.
    #[test]
    fn both_ways_to_multiply_agree() {
        let Some((narrow, wide)) = Avx2::detect().and_then(|simd| Some((simd, simd.with_vpclmulqdq()?))) else {
            return std::io::stderr().write_all(b"skipped: this CPU has no VPCLMULQDQ\n").unwrap();
        };
        let mut rng = StdRng::seed_from_u64(1);
        for line in (0..100).map(|_| Line(rng.random())) {
            assert_eq!(products(narrow, &line), products(wide, &line));
        }
    }
}
