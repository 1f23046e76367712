//! One lane, in plain Rust.

use super::Dwords;
use crate::simd::Portable;

macro_rules! plainly {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $result {
            $body
        }
    )*};
}

impl Dwords for Portable {
    const LANES: usize = 1;
    type Vector = u32;
    type Wide = i64;

    plainly! {
        fn splat(word: u32) -> u32 = word;
        fn load(words: &[u32]) -> u32 = words[0];
        fn load_big_endian(bytes: &[u8]) -> u32 = u32::from_be_bytes(bytes.as_chunks().0[0]);
        fn add(a: u32, b: u32) -> u32 = a.wrapping_add(b);
        fn sub(a: u32, b: u32) -> u32 = a.wrapping_sub(b);
        fn and(a: u32, b: u32) -> u32 = a & b;
        fn xor(a: u32, b: u32) -> u32 = a ^ b;
        fn xor3(a: u32, b: u32, c: u32) -> u32 = a ^ b ^ c;
        fn choose(a: u32, b: u32, c: u32) -> u32 = c ^ (a & (b ^ c));
        fn majority(a: u32, b: u32, c: u32) -> u32 = b ^ ((a ^ b) & (b ^ c));
        fn shl(a: u32, bits: u32) -> u32 = a << bits;
        fn shr(a: u32, bits: u32) -> u32 = a >> bits;
        fn rotate_right(a: u32, bits: u32) -> u32 = a.rotate_right(bits);
        fn sign(a: u32) -> u32 = (a as i32 >> 31) as u32;
        fn min_unsigned(a: u32, b: u32) -> u32 = a.min(b);
        fn any_negative(a: u32) -> bool = (a as i32) < 0;
        fn mul_low(a: u32, b: u32) -> u32 = a.wrapping_mul(b);
        fn mul_wide(a: u32, b: u32) -> i64 = i64::from(a as i32) * i64::from(b as i32);
        fn add_wide(a: i64, b: i64) -> i64 = a + b;
        fn low(wide: i64) -> u32 = wide as u32;
        fn high(wide: i64) -> u32 = (wide >> 32) as u32;
        fn pick(table: &[u32; 16], index: u32) -> u32 = table[index as usize];
        fn zip(a: u32, b: u32) -> [u32; 2] = [a, b];
        fn unzip(a: u32, b: u32) -> [u32; 2] = [a, b];
    }

    #[inline(always)]
    fn store(self, words: &mut [u32], word: u32) {
        words[0] = word;
    }

    #[inline(always)]
    fn store_big_endian(self, bytes: &mut [u8], word: u32) {
        bytes[..4].copy_from_slice(&word.to_be_bytes());
    }

    #[inline(always)]
    fn unpack(self, bytes: &[u8], bits: usize, field: usize) -> u32 {
        let start = bits * field;
        u32::from_le_bytes(bytes[start / 8..].as_chunks().0[0]) >> (start % 8) & ((1 << bits) - 1)
    }
}
