//! Eight lanes: AVX-512, and for the proving passes also GFNI, VBMI and VPCLMULQDQ.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::{Avx2, Binary, Line, Simd, Sums, Tile};
use crate::unroll;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx512<const GFNI: bool = false>(Avx2);

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl");
        Avx2::detect().filter(|_| present).map(Self)
    }

    pub fn avx2(self) -> Avx2 {
        self.0
    }

    pub fn with_gfni(self) -> Option<Avx512<true>> {
        let present = is_x86_feature_detected!("gfni")
            && is_x86_feature_detected!("avx512vbmi")
            && is_x86_feature_detected!("vpclmulqdq");
        present.then_some(Avx512(self.0))
    }

    /// Runs `kernel`, compiled with this token's instructions as far as it is inlined.
    pub fn enable<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2,popcnt,pclmulqdq")]
        fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `detect` found these features.
        unsafe { enabled(kernel) }
    }
}

impl<const GFNI: bool> Simd for Avx512<GFNI> {
    const LANES: usize = 8;
    type Words = __m512i;

    #[inline(always)]
    fn splat(self, word: u64) -> __m512i {
        // SAFETY: the token proves AVX-512.
        unsafe { _mm512_set1_epi64(word as i64) }
    }

    #[inline(always)]
    fn prefetch(self, line: &Line) {
        // SAFETY: every x86-64 has SSE, and a prefetch has no effect but on the caches.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.0.as_ptr().cast()) }
    }

    #[inline(always)]
    fn load(self, line: &Line, at: usize) -> __m512i {
        // SAFETY: the token proves AVX-512, and the slice is 64 bytes long.
        unsafe { _mm512_loadu_si512(line.0[at..at + 8].as_ptr().cast()) }
    }

    #[inline(always)]
    fn store(self, line: &mut Line, at: usize, words: __m512i) {
        // SAFETY: the token proves AVX-512, and the slice is 64 bytes long.
        unsafe { _mm512_storeu_si512(line.0[at..at + 8].as_mut_ptr().cast(), words) }
    }

    #[inline(always)]
    fn load_bytes(self, bytes: &[u8]) -> __m512i {
        // SAFETY: the token proves AVX-512, and the slice is 64 bytes long.
        unsafe { _mm512_loadu_si512(bytes[..64].as_ptr().cast()) }
    }

    #[inline(always)]
    fn store_bytes(self, bytes: &mut [u8], words: __m512i) {
        // SAFETY: the token proves AVX-512, and the slice is 64 bytes long.
        unsafe { _mm512_storeu_si512(bytes[..64].as_mut_ptr().cast(), words) }
    }

    #[inline(always)]
    fn unzip_words(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
        let even = self.load(&Line([0, 2, 4, 6, 8, 10, 12, 14]), 0);
        let odd = self.load(&Line([1, 3, 5, 7, 9, 11, 13, 15]), 0);
        // SAFETY: the token proves AVX-512.
        unsafe { [_mm512_permutex2var_epi64(a, even, b), _mm512_permutex2var_epi64(a, odd, b)] }
    }

    #[inline(always)]
    fn xor(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: the token proves AVX-512.
        unsafe { _mm512_xor_si512(a, b) }
    }

    #[inline(always)]
    fn and(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: the token proves AVX-512.
        unsafe { _mm512_and_si512(a, b) }
    }

    #[inline(always)]
    fn and_not(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: the token proves AVX-512.
        unsafe { _mm512_andnot_si512(a, b) }
    }

    #[inline(always)]
    fn shl(self, a: __m512i, bits: u32) -> __m512i {
        // SAFETY: the token proves AVX-512.
        unsafe { _mm512_sllv_epi64(a, self.splat(bits.into())) }
    }

    #[inline(always)]
    fn shr(self, a: __m512i, bits: u32) -> __m512i {
        // SAFETY: the token proves AVX-512.
        unsafe { _mm512_srlv_epi64(a, self.splat(bits.into())) }
    }

    #[inline(always)]
    fn rotate_left(self, a: __m512i, bits: u32) -> __m512i {
        // SAFETY: the token proves AVX-512.
        unsafe { _mm512_rolv_epi64(a, self.splat(bits.into())) }
    }

    #[inline(always)]
    fn xor3(self, a: __m512i, b: __m512i, c: __m512i) -> __m512i {
        // SAFETY: the token proves AVX-512.
        unsafe { _mm512_ternarylogic_epi64::<{ 0xF0 ^ 0xCC ^ 0xAA }>(a, b, c) }
    }

    #[inline(always)]
    fn chi(self, a: __m512i, b: __m512i, c: __m512i) -> __m512i {
        // SAFETY: the token proves AVX-512.
        unsafe { _mm512_ternarylogic_epi64::<{ 0xF0 ^ (!0xCC & 0xAA) }>(a, b, c) }
    }
}

/// The line whose byte `$j` is `$byte`.
macro_rules! bytes {
    (|$j:ident| $byte:expr) => {
        &const {
            let (mut words, mut $j) = ([0; 8], 0_u64);
            while $j < 64 {
                words[$j as usize / 8] |= $byte << (8 * ($j % 8));
                $j += 1;
            }
            Line(words)
        }
    };
}

impl Avx512<true> {
    /// Runs `kernel`, compiled with this token's instructions as far as it is inlined.
    pub fn enable<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,gfni,vpclmulqdq,bmi1,bmi2,popcnt")]
        fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `detect` and `with_gfni` found these features.
        unsafe { enabled(kernel) }
    }

    /// Byte `j` of the result is byte `indices[j]` of `a ‖ b`.
    #[inline(always)]
    fn pick_bytes(self, a: __m512i, b: __m512i, indices: &Line) -> __m512i {
        // SAFETY: the token proves VBMI.
        unsafe { _mm512_permutex2var_epi8(a, self.load(indices, 0), b) }
    }

    /// Word `j` of the result is word `source(j)` of the three lines.
    #[inline(always)]
    fn pick_words(self, lines: &[Line; 3], source: impl Fn(u64) -> u64) -> Line {
        let (mut of_two, mut of_third, mut picked) = (Line::ZERO, Line::ZERO, Line::ZERO);
        unroll!(j in 8 => {
            let word = source(j as u64);
            (of_two.0[j], of_third.0[j]) = (word % 16, if word < 16 { j as u64 } else { word - 8 })
        });
        let [a, b, c] = [self.load(&lines[0], 0), self.load(&lines[1], 0), self.load(&lines[2], 0)];
        // SAFETY: the token proves AVX-512.
        let words = unsafe {
            _mm512_permutex2var_epi64(
                _mm512_permutex2var_epi64(a, self.load(&of_two, 0), b),
                self.load(&of_third, 0),
                c,
            )
        };
        self.store(&mut picked, 0, words);
        picked
    }

    /// Multiplies each byte by its word's 8 × 8 bit matrix, whose row `i` is byte `7 − i`.
    #[inline(always)]
    fn multiply_bytes(self, bytes: __m512i, matrices: __m512i) -> __m512i {
        // SAFETY: the token proves GFNI.
        unsafe { _mm512_gf2p8affine_epi64_epi8::<0>(bytes, matrices) }
    }

    /// Byte `o` of each byte's image.
    #[inline(always)]
    fn image(self, map: &[Line; 3], o: usize, bytes: __m512i) -> __m512i {
        self.multiply_bytes(bytes, self.splat(map[o / 8].0[o % 8]))
    }

    /// Bit `i` of byte `j` of the result is the bit that `selectors[j]` marks in byte `j / 8` of word `i`.
    #[inline(always)]
    fn gather_bits(self, line: &Line, selectors: &Line) -> Line {
        let words = self.load(line, 0);
        let matrices = self.pick_bytes(words, words, bytes!(|j| 8 * (7 - j % 8) + j / 8));
        let mut gathered = Line::ZERO;
        self.store(&mut gathered, 0, self.multiply_bytes(self.load(selectors, 0), matrices));
        gathered
    }
}

/// Byte `o` of sum `j` is byte `j` of line `o`.
impl Binary for Avx512<true> {
    /// A bit matrix for each output byte.
    type ByteMap = [Line; 3];

    #[inline(always)]
    fn clmul(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
        // SAFETY: the token proves VPCLMULQDQ.
        unsafe { [_mm512_clmulepi64_epi128::<0>(a, b), _mm512_clmulepi64_epi128::<17>(a, b)] }
    }

    #[inline(always)]
    fn halves(self, [even, odd]: [__m512i; 2]) -> [__m512i; 2] {
        // SAFETY: the token proves AVX-512.
        unsafe { [_mm512_unpacklo_epi64(even, odd), _mm512_unpackhi_epi64(even, odd)] }
    }

    #[inline(always)]
    fn unzip_bytes(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
        [self.pick_bytes(a, b, bytes!(|j| 2 * j)), self.pick_bytes(a, b, bytes!(|j| 2 * j + 1))]
    }

    #[inline(always)]
    fn byte_map(self, [low, middle, high]: &Tile) -> [Line; 3] {
        let rows = bytes!(|j| 0x80 >> (j % 8));
        [self.gather_bits(low, rows), self.gather_bits(middle, rows), self.gather_bits(high, rows)]
    }

    #[inline(always)]
    fn weigh(self, sums: &mut Sums, maps: &[[Line; 3]], planes: &[Line]) {
        let mut held = [self.splat(0); 24];
        unroll!(o in 24 => held[o] = self.load(&sums[o], 0));
        // Two planes at a time, so that one three-way XOR takes both images.
        let ((map_pairs, odd_map), (plane_pairs, odd_plane)) = (maps.as_chunks(), planes[..maps.len()].as_chunks());
        for ([map_a, map_b], [a, b]) in map_pairs.iter().zip(plane_pairs) {
            let (a, b) = (self.load(a, 0), self.load(b, 0));
            unroll!(o in 24 => held[o] = self.xor3(held[o], self.image(map_a, o, a), self.image(map_b, o, b)));
        }
        if let ([map], [plane]) = (odd_map, odd_plane) {
            unroll!(o in 24 => held[o] = self.xor(held[o], self.image(map, o, self.load(plane, 0))));
        }
        unroll!(o in 24 => self.store(&mut sums[o], 0, held[o]));
    }

    #[inline(always)]
    fn limbs(self, sums: &Sums, limb: usize) -> [Line; 8] {
        let mut vectors = [self.splat(0); 8];
        unroll!(i in 8 => vectors[i] = self.load(&sums[8 * limb + i], 0));
        unroll!(_stage in 3 => {
            let halves = vectors;
            unroll!(i in 4 => {
                vectors[2 * i] = self.pick_bytes(halves[i], halves[4 + i], bytes!(|j| 64 * (j % 2) + j / 2));
                vectors[2 * i + 1] = self.pick_bytes(halves[i], halves[4 + i], bytes!(|j| 64 * (j % 2) + j / 2 + 32))
            })
        });
        let mut lines = [Line::ZERO; 8];
        unroll!(i in 8 => self.store(&mut lines[i], 0, vectors[i]));
        lines
    }

    #[inline(always)]
    fn split_triples(self, lines: &[Line; 3]) -> Tile {
        let mut tile = [Line::ZERO; 3];
        unroll!(limb in 3 => tile[limb] = self.pick_words(lines, |j| 3 * j + limb as u64));
        tile
    }

    #[inline(always)]
    fn join_triples(self, tile: &Tile) -> [Line; 3] {
        let mut lines = [Line::ZERO; 3];
        unroll!(line in 3 => {
            let first = 8 * line as u64;
            lines[line] = self.pick_words(tile, |j| (first + j) % 3 * 8 + (first + j) / 3)
        });
        lines
    }

    #[inline(always)]
    fn slice_bits(self, line: &Line) -> Line {
        self.gather_bits(line, bytes!(|j| 1 << (j % 8)))
    }
}
