//! One lane, in plain Rust.

use super::{Binary, Line, Simd, Sums, Tile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Portable;

impl Portable {
    /// Runs `kernel` in the general registers, with x86's three-operand rotations and ANDs if the CPU has them. Vector
    /// instructions are left out, since the compiler would move a lone Keccak state into them, and lose a third of its speed.
    #[allow(unsafe_code)]
    #[inline(always)]
    pub fn enable<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("bmi1") && is_x86_feature_detected!("bmi2") {
            #[target_feature(enable = "bmi1,bmi2")]
            #[inline(never)]
            fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
                kernel()
            }
            // SAFETY: the CPU has these features.
            return unsafe { enabled(kernel) };
        }
        kernel()
    }
}

impl Simd for Portable {
    const LANES: usize = 1;
    type Words = u64;

    #[inline(always)]
    fn splat(self, word: u64) -> u64 {
        word
    }

    #[inline(always)]
    fn load(self, line: &Line, at: usize) -> u64 {
        line.0[at]
    }

    #[inline(always)]
    fn store(self, line: &mut Line, at: usize, word: u64) {
        line.0[at] = word;
    }

    #[inline(always)]
    fn load_bytes(self, bytes: &[u8]) -> u64 {
        u64::from_le_bytes(bytes.as_chunks().0[0])
    }

    #[inline(always)]
    fn store_bytes(self, bytes: &mut [u8], word: u64) {
        bytes[..8].copy_from_slice(&word.to_le_bytes());
    }

    #[inline(always)]
    fn unzip_words(self, a: u64, b: u64) -> [u64; 2] {
        [a, b]
    }

    #[inline(always)]
    fn xor(self, a: u64, b: u64) -> u64 {
        a ^ b
    }

    #[inline(always)]
    fn and(self, a: u64, b: u64) -> u64 {
        a & b
    }

    #[inline(always)]
    fn and_not(self, a: u64, b: u64) -> u64 {
        !a & b
    }

    #[inline(always)]
    fn shl(self, a: u64, bits: u32) -> u64 {
        a << bits
    }

    #[inline(always)]
    fn shr(self, a: u64, bits: u32) -> u64 {
        a >> bits
    }

    #[inline(always)]
    fn rotate_left(self, a: u64, bits: u32) -> u64 {
        a.rotate_left(bits)
    }
}

/// A carry-less product from integer ones.
///
/// With only every fifth bit of each factor kept, a column of the product sums at most 13 ones, so its carries die
/// before the next column that is read.
fn clmul(a: u64, b: u64) -> u128 {
    const EVERY_FIFTH: u128 = u128::MAX / 31 * 4 + 1;
    let part = |word: u64, class: usize| u128::from(word & (EVERY_FIFTH << class) as u64);
    let mut product = 0;
    for class in 0..5 {
        let columns = (0..5).fold(0, |sum, i| sum ^ (part(a, i) * part(b, (5 + class - i) % 5)));
        product |= columns & (EVERY_FIFTH << class);
    }
    product
}

/// The image of each low nibble, then of each high nibble, under the map that sends bit `i` to weight `i`.
pub(super) fn nibble_images(weights: &Tile) -> [[[u64; 3]; 16]; 2] {
    let mut images = [[[0; 3]; 16]; 2];
    for (half, table) in images.iter_mut().enumerate() {
        for nibble in 1..16_usize {
            let lowest = 4 * half + nibble.trailing_zeros() as usize;
            let rest = table[nibble & (nibble - 1)];
            table[nibble] = std::array::from_fn(|limb| rest[limb] ^ weights[limb].0[lowest]);
        }
    }
    images
}

/// Limb `l` of sum `j` is word `64·l + j`.
impl Binary for Portable {
    type ByteMap = [[[u64; 3]; 16]; 2];

    #[inline(always)]
    fn clmul(self, a: u64, b: u64) -> [u64; 2] {
        let product = clmul(a, b);
        [product as u64, (product >> 64) as u64]
    }

    #[inline(always)]
    fn halves(self, product: [u64; 2]) -> [u64; 2] {
        product
    }

    #[inline(always)]
    fn unzip_bytes(self, a: u64, b: u64) -> [u64; 2] {
        let even = |word: u64| {
            let bytes = word & 0x00FF_00FF_00FF_00FF;
            let pairs = (bytes | bytes >> 8) & 0x0000_FFFF_0000_FFFF;
            (pairs | pairs >> 16) & 0xFFFF_FFFF
        };
        [even(a) | even(b) << 32, even(a >> 8) | even(b >> 8) << 32]
    }

    fn byte_map(self, weights: &Tile) -> Self::ByteMap {
        nibble_images(weights)
    }

    fn weigh(self, sums: &mut Sums, maps: &[Self::ByteMap], planes: &[Line]) {
        for j in 0..64 {
            let mut sum = [0; 3];
            for ([low, high], plane) in maps.iter().zip(planes) {
                let byte = usize::from(plane.0[j / 8].to_le_bytes()[j % 8]);
                for limb in 0..3 {
                    sum[limb] ^= low[byte % 16][limb] ^ high[byte / 16][limb];
                }
            }
            for limb in 0..3 {
                sums[8 * limb + j / 8].0[j % 8] ^= sum[limb];
            }
        }
    }

    fn limbs(self, sums: &Sums, limb: usize) -> [Line; 8] {
        sums.as_chunks().0[limb]
    }
}
