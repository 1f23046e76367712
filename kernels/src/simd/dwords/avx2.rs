//! Eight lanes.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::lanes::{COUNTING, Dwords, REVERSED, on_registers};
use crate::simd::Avx2;

impl Dwords for Avx2 {
    const LANES: usize = 8;
    type Vector = __m256i;
    /// The even lanes, then the odd.
    type Wide = [__m256i; 2];

    on_registers! {
        fn splat(word: u32) -> __m256i = _mm256_set1_epi32(word as i32);
        fn add(a: __m256i, b: __m256i) -> __m256i = _mm256_add_epi32(a, b);
        fn sub(a: __m256i, b: __m256i) -> __m256i = _mm256_sub_epi32(a, b);
        fn and(a: __m256i, b: __m256i) -> __m256i = _mm256_and_si256(a, b);
        fn xor(a: __m256i, b: __m256i) -> __m256i = _mm256_xor_si256(a, b);
        fn xor3(a: __m256i, b: __m256i, c: __m256i) -> __m256i = _mm256_xor_si256(_mm256_xor_si256(a, b), c);
        fn choose(a: __m256i, b: __m256i, c: __m256i) -> __m256i =
            _mm256_xor_si256(c, _mm256_and_si256(a, _mm256_xor_si256(b, c)));
        fn majority(a: __m256i, b: __m256i, c: __m256i) -> __m256i =
            _mm256_xor_si256(b, _mm256_and_si256(_mm256_xor_si256(a, b), _mm256_xor_si256(b, c)));
        fn shl(a: __m256i, bits: u32) -> __m256i = _mm256_sllv_epi32(a, _mm256_set1_epi32(bits as i32));
        fn shr(a: __m256i, bits: u32) -> __m256i = _mm256_srlv_epi32(a, _mm256_set1_epi32(bits as i32));
        fn sign(a: __m256i) -> __m256i = _mm256_srai_epi32::<31>(a);
        fn min_unsigned(a: __m256i, b: __m256i) -> __m256i = _mm256_min_epu32(a, b);
        fn any_negative(a: __m256i) -> bool = _mm256_movemask_ps(_mm256_castsi256_ps(a)) != 0;
        fn mul_low(a: __m256i, b: __m256i) -> __m256i = _mm256_mullo_epi32(a, b);
        fn mul_wide(a: __m256i, b: __m256i) -> [__m256i; 2] =
            [_mm256_mul_epi32(a, b), _mm256_mul_epi32(_mm256_srli_epi64::<32>(a), _mm256_srli_epi64::<32>(b))];
        fn add_wide(a: [__m256i; 2], b: [__m256i; 2]) -> [__m256i; 2] =
            [_mm256_add_epi64(a[0], b[0]), _mm256_add_epi64(a[1], b[1])];
        fn low(wide: [__m256i; 2]) -> __m256i = _mm256_blend_epi32::<0xAA>(wide[0], _mm256_slli_epi64::<32>(wide[1]));
        fn high(wide: [__m256i; 2]) -> __m256i = _mm256_blend_epi32::<0xAA>(_mm256_srli_epi64::<32>(wide[0]), wide[1]);
        fn zip(a: __m256i, b: __m256i) -> [__m256i; 2] = {
            let (low, high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
            [_mm256_permute2x128_si256::<0x20>(low, high), _mm256_permute2x128_si256::<0x31>(low, high)]
        };
        fn unzip(a: __m256i, b: __m256i) -> [__m256i; 2] = {
            let evens_first = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
            let (a, b) = (_mm256_permutevar8x32_epi32(a, evens_first), _mm256_permutevar8x32_epi32(b, evens_first));
            [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b)]
        };
    }

    #[inline(always)]
    fn load(self, words: &[u32]) -> __m256i {
        // SAFETY: the token proves AVX2, and the slice is 32 bytes long.
        unsafe { _mm256_loadu_si256(words[..8].as_ptr().cast()) }
    }

    #[inline(always)]
    fn store(self, words: &mut [u32], vector: __m256i) {
        // SAFETY: the token proves AVX2, and the slice is 32 bytes long.
        unsafe { _mm256_storeu_si256(words[..8].as_mut_ptr().cast(), vector) }
    }

    #[inline(always)]
    fn load_big_endian(self, bytes: &[u8]) -> __m256i {
        // SAFETY: the token proves AVX2, and the slice is 32 bytes long.
        unsafe { _mm256_shuffle_epi8(_mm256_loadu_si256(bytes[..32].as_ptr().cast()), self.load(&REVERSED)) }
    }

    #[inline(always)]
    fn store_big_endian(self, bytes: &mut [u8], vector: __m256i) {
        // SAFETY: the token proves AVX2, and the slice is 32 bytes long.
        unsafe {
            _mm256_storeu_si256(bytes[..32].as_mut_ptr().cast(), _mm256_shuffle_epi8(vector, self.load(&REVERSED)))
        }
    }

    #[inline(always)]
    fn unpack(self, bytes: &[u8], bits: usize, vector: usize) -> __m256i {
        let starts = self.mul_low(self.load(&COUNTING), self.splat(bits as u32));
        let (word, shift) = (self.shr(starts, 5), self.and(starts, self.splat(31)));
        // SAFETY: the token proves AVX2, and the slice is 32 bytes long.
        let fields = unsafe {
            let words = _mm256_loadu_si256(bytes[bits * vector..][..32].as_ptr().cast());
            let low = _mm256_permutevar8x32_epi32(words, word);
            let high = _mm256_permutevar8x32_epi32(words, self.add(word, self.splat(1)));
            self.xor(_mm256_srlv_epi32(low, shift), _mm256_sllv_epi32(high, self.sub(self.splat(32), shift)))
        };
        self.and(fields, self.splat((1 << bits) - 1))
    }

    #[inline(always)]
    fn rotate_right(self, a: __m256i, bits: u32) -> __m256i {
        self.xor(self.shr(a, bits), self.shl(a, 32 - bits))
    }

    #[inline(always)]
    fn pick(self, table: &[u32; 16], indices: __m256i) -> __m256i {
        let (low, high) = (self.load(table), self.load(&table[8..]));
        // SAFETY: the token proves AVX2.
        let (low, high) =
            unsafe { (_mm256_permutevar8x32_epi32(low, indices), _mm256_permutevar8x32_epi32(high, indices)) };
        self.choose(self.sign(self.shl(indices, 28)), high, low)
    }
}
