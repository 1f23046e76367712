//! The operations that every instruction set provides on 32-bit words.

use crate::unroll;

/// Lane operations on the tokens of [`Simd`](crate::simd::Simd). Sums and low products wrap; signed words are two's complement.
pub(crate) trait Dwords: Copy {
    /// Words in a vector: 1, 8 or 16.
    const LANES: usize;
    type Vector: Copy;
    /// A signed 64-bit number in each lane, in a layout that only the backend knows.
    type Wide: Copy;

    fn splat(self, word: u32) -> Self::Vector;
    /// The first `LANES` words.
    fn load(self, words: &[u32]) -> Self::Vector;
    fn store(self, words: &mut [u32], vector: Self::Vector);
    /// The first `LANES` big-endian words.
    fn load_big_endian(self, bytes: &[u8]) -> Self::Vector;
    fn store_big_endian(self, bytes: &mut [u8], vector: Self::Vector);
    /// The first `LANES` little-endian fields of `bits` bits, at most 24, from bit `LANES·bits·vector` on.
    /// 64 bytes from there must exist.
    fn unpack(self, bytes: &[u8], bits: usize, vector: usize) -> Self::Vector;

    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn xor3(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// Each bit from `b` where `a` is set, and from `c` elsewhere.
    fn choose(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    fn majority(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// `bits` is in `1..32`, here and in the two that follow.
    fn shl(self, a: Self::Vector, bits: u32) -> Self::Vector;
    fn shr(self, a: Self::Vector, bits: u32) -> Self::Vector;
    fn rotate_right(self, a: Self::Vector, bits: u32) -> Self::Vector;
    /// All ones where the top bit is set.
    fn sign(self, a: Self::Vector) -> Self::Vector;
    fn min_unsigned(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Whether any lane's top bit is set.
    fn any_negative(self, a: Self::Vector) -> bool;

    /// `a`, which the compiler may not regroup into the sums that use it.
    #[inline(always)]
    fn fence(self, a: Self::Vector) -> Self::Vector {
        a
    }

    fn mul_low(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Signed.
    fn mul_wide(self, a: Self::Vector, b: Self::Vector) -> Self::Wide;
    fn add_wide(self, a: Self::Wide, b: Self::Wide) -> Self::Wide;
    fn low(self, wide: Self::Wide) -> Self::Vector;
    fn high(self, wide: Self::Wide) -> Self::Vector;

    /// `table[index]` for each index, which is below 16.
    fn pick(self, table: &[u32; 16], indices: Self::Vector) -> Self::Vector;
    /// `a₀, b₀, a₁, b₁, …`.
    fn zip(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];
    /// The even words and the odd words of `a ‖ b`.
    fn unzip(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];

    /// From `LANES` records of `N` words, one after another, to a vector for each of their words. `N` is 4, 8 or 16.
    #[inline(always)]
    fn split_records<const N: usize>(self, mut vectors: [Self::Vector; N]) -> [Self::Vector; N] {
        unroll!(stage in 4 => if 1 << stage < N {
            let before = vectors;
            unroll!(i in 8 => if 2 * i < N {
                [vectors[i % N], vectors[(N / 2 + i) % N]] = self.unzip(before[2 * i % N], before[(2 * i + 1) % N]);
            })
        });
        vectors
    }

    /// The inverse of [`Self::split_records`].
    #[inline(always)]
    fn join_records<const N: usize>(self, mut vectors: [Self::Vector; N]) -> [Self::Vector; N] {
        unroll!(stage in 4 => if 1 << stage < N {
            let before = vectors;
            unroll!(i in 8 => if 2 * i < N {
                [vectors[2 * i % N], vectors[(2 * i + 1) % N]] = self.zip(before[i % N], before[(N / 2 + i) % N]);
            })
        });
        vectors
    }
}

/// Defines methods of a token from intrinsics that touch no memory.
#[cfg(target_arch = "x86_64")]
macro_rules! on_registers {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $result {
            // SAFETY: the token proves the instructions, and they touch no memory.
            unsafe { $body }
        }
    )*};
}
#[cfg(target_arch = "x86_64")]
pub(super) use on_registers;

/// The byte shuffle that reverses each word.
#[cfg(target_arch = "x86_64")]
pub(super) const REVERSED: [u32; 16] = {
    let (mut indices, mut word) = ([0; 16], 0);
    while word < 16 {
        indices[word] = 0x0001_0203 + 0x0404_0404 * (word as u32 % 4);
        word += 1;
    }
    indices
};

/// `0, 1, 2, …`, to load lane numbers from.
#[cfg(target_arch = "x86_64")]
pub(super) const COUNTING: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
