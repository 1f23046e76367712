//! Sixteen lanes.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::lanes::{COUNTING, Dwords, REVERSED, on_registers};
use crate::simd::Avx512;

impl Avx512 {
    /// Word `i` of the result is word `index(i)` of `a ‖ b`.
    #[inline(always)]
    fn pick_words(self, a: __m512i, b: __m512i, index: impl Fn(u32) -> u32) -> __m512i {
        let mut indices = COUNTING;
        for lane in &mut indices {
            *lane = index(*lane);
        }
        // SAFETY: the token proves AVX-512.
        unsafe { _mm512_permutex2var_epi32(a, self.load(&indices), b) }
    }
}

impl Dwords for Avx512 {
    const LANES: usize = 16;
    type Vector = __m512i;
    /// The even lanes, then the odd.
    type Wide = [__m512i; 2];

    on_registers! {
        fn splat(word: u32) -> __m512i = _mm512_set1_epi32(word as i32);
        fn add(a: __m512i, b: __m512i) -> __m512i = _mm512_add_epi32(a, b);
        fn sub(a: __m512i, b: __m512i) -> __m512i = _mm512_sub_epi32(a, b);
        fn and(a: __m512i, b: __m512i) -> __m512i = _mm512_and_si512(a, b);
        fn xor(a: __m512i, b: __m512i) -> __m512i = _mm512_xor_si512(a, b);
        fn xor3(a: __m512i, b: __m512i, c: __m512i) -> __m512i = _mm512_ternarylogic_epi32::<0x96>(a, b, c);
        fn choose(a: __m512i, b: __m512i, c: __m512i) -> __m512i = _mm512_ternarylogic_epi32::<0xCA>(a, b, c);
        fn majority(a: __m512i, b: __m512i, c: __m512i) -> __m512i = _mm512_ternarylogic_epi32::<0xE8>(a, b, c);
        fn shl(a: __m512i, bits: u32) -> __m512i = _mm512_sllv_epi32(a, _mm512_set1_epi32(bits as i32));
        fn shr(a: __m512i, bits: u32) -> __m512i = _mm512_srlv_epi32(a, _mm512_set1_epi32(bits as i32));
        fn rotate_right(a: __m512i, bits: u32) -> __m512i = _mm512_rorv_epi32(a, _mm512_set1_epi32(bits as i32));
        fn sign(a: __m512i) -> __m512i = _mm512_srai_epi32::<31>(a);
        fn min_unsigned(a: __m512i, b: __m512i) -> __m512i = _mm512_min_epu32(a, b);
        fn any_negative(a: __m512i) -> bool = _mm512_movepi32_mask(a) != 0;
        fn mul_low(a: __m512i, b: __m512i) -> __m512i = _mm512_mullo_epi32(a, b);
        fn mul_wide(a: __m512i, b: __m512i) -> [__m512i; 2] =
            [_mm512_mul_epi32(a, b), _mm512_mul_epi32(_mm512_srli_epi64::<32>(a), _mm512_srli_epi64::<32>(b))];
        fn add_wide(a: [__m512i; 2], b: [__m512i; 2]) -> [__m512i; 2] =
            [_mm512_add_epi64(a[0], b[0]), _mm512_add_epi64(a[1], b[1])];
    }

    #[inline(always)]
    fn load(self, words: &[u32]) -> __m512i {
        // SAFETY: the token proves AVX-512, and the slice is 64 bytes long.
        unsafe { _mm512_loadu_si512(words[..16].as_ptr().cast()) }
    }

    #[inline(always)]
    fn store(self, words: &mut [u32], vector: __m512i) {
        // SAFETY: the token proves AVX-512, and the slice is 64 bytes long.
        unsafe { _mm512_storeu_si512(words[..16].as_mut_ptr().cast(), vector) }
    }

    #[inline(always)]
    fn load_big_endian(self, bytes: &[u8]) -> __m512i {
        // SAFETY: the token proves AVX-512, and the slice is 64 bytes long.
        unsafe { _mm512_shuffle_epi8(_mm512_loadu_si512(bytes[..64].as_ptr().cast()), self.load(&REVERSED)) }
    }

    #[inline(always)]
    fn store_big_endian(self, bytes: &mut [u8], vector: __m512i) {
        // SAFETY: the token proves AVX-512, and the slice is 64 bytes long.
        unsafe {
            _mm512_storeu_si512(bytes[..64].as_mut_ptr().cast(), _mm512_shuffle_epi8(vector, self.load(&REVERSED)))
        }
    }

    #[inline(always)]
    fn unpack(self, bytes: &[u8], bits: usize, vector: usize) -> __m512i {
        let starts = self.mul_low(self.load(&COUNTING), self.splat(bits as u32));
        let (word, shift) = (self.shr(starts, 5), self.and(starts, self.splat(31)));
        // SAFETY: the token proves AVX-512, and the slice is 64 bytes long.
        let fields = unsafe {
            let words = _mm512_loadu_si512(bytes[2 * bits * vector..][..64].as_ptr().cast());
            let low = _mm512_permutexvar_epi32(word, words);
            let high = _mm512_permutexvar_epi32(self.add(word, self.splat(1)), words);
            self.xor(_mm512_srlv_epi32(low, shift), _mm512_sllv_epi32(high, self.sub(self.splat(32), shift)))
        };
        self.and(fields, self.splat((1 << bits) - 1))
    }

    #[inline(always)]
    fn fence(self, a: __m512i) -> __m512i {
        #[target_feature(enable = "avx512f")]
        #[inline]
        fn fence(mut a: __m512i) -> __m512i {
            // SAFETY: the template is only a comment.
            unsafe { std::arch::asm!("/* {0} */", inout(zmm_reg) a, options(pure, nomem, nostack, preserves_flags)) };
            a
        }
        // SAFETY: the token proves AVX-512.
        unsafe { fence(a) }
    }

    #[inline(always)]
    fn low(self, [even, odd]: [__m512i; 2]) -> __m512i {
        self.pick_words(even, odd, |i| 16 * (i % 2) + i / 2 * 2)
    }

    #[inline(always)]
    fn high(self, [even, odd]: [__m512i; 2]) -> __m512i {
        self.pick_words(even, odd, |i| 16 * (i % 2) + i / 2 * 2 + 1)
    }

    #[inline(always)]
    fn pick(self, table: &[u32; 16], indices: __m512i) -> __m512i {
        // SAFETY: the token proves AVX-512.
        unsafe { _mm512_permutexvar_epi32(indices, self.load(table)) }
    }

    #[inline(always)]
    fn zip(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
        [self.pick_words(a, b, |i| 16 * (i % 2) + i / 2), self.pick_words(a, b, |i| 16 * (i % 2) + i / 2 + 8)]
    }

    #[inline(always)]
    fn unzip(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
        [self.pick_words(a, b, |i| 2 * i), self.pick_words(a, b, |i| 2 * i + 1)]
    }
}
