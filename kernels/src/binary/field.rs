//! GF(2¹⁹²) one element at a time.

use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Mul, MulAssign};

/// An element of GF(2⁶⁴)\[y\] / (y³ + y + 1), where GF(2⁶⁴) is GF(2)\[x\] / (x⁶⁴ + x⁴ + x³ + x + 1).
///
/// This is Plonky3's `Poly192`, limb for limb, but it picks its multiplication at run time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Gf192(pub [u64; 3]);

impl Gf192 {
    /// The additive identity.
    pub const ZERO: Self = Self([0; 3]);
    /// The multiplicative identity.
    pub const ONE: Self = Self([1, 0, 0]);

    /// Reads the limbs, little-endian. Every 24 bytes are an element.
    pub fn from_bytes(bytes: &[u8; 24]) -> Self {
        Self(std::array::from_fn(|limb| u64::from_le_bytes(bytes.as_chunks().0[limb])))
    }

    /// The inverse of [`Self::from_bytes`].
    pub fn to_bytes(self) -> [u8; 24] {
        let limbs = self.0.map(u64::to_le_bytes);
        std::array::from_fn(|at| limbs[at / 8][at % 8])
    }

    /// `self·y`, which takes no multiplication.
    #[inline]
    pub fn times_y(self) -> Self {
        let [low, middle, high] = self.0;
        Self([high, low ^ high, middle])
    }

    /// `self·x`, likewise.
    #[inline]
    pub fn times_x(self) -> Self {
        Self(self.0.map(|limb| (limb << 1) ^ ((limb >> 63) * 0x1B)))
    }

    /// `self^(2^count)`.
    fn squared(self, count: u32) -> Self {
        (0..count).fold(self, |power, _| power * power)
    }

    /// The one element whose square this is.
    pub fn square_root(self) -> Self {
        self.squared(191)
    }

    /// `1 / self`, or zero for zero.
    pub fn inverse(self) -> Self {
        // Itoh–Tsujii: `power` is self^(2^ones − 1), and `ones` climbs to 191 along its bits.
        let (mut power, mut ones) = (self, 1);
        for bit in (0..7).rev() {
            (power, ones) = (power.squared(ones) * power, 2 * ones);
            if 191 >> bit & 1 == 1 {
                (power, ones) = (power.squared(1) * self, ones + 1);
            }
        }
        power.squared(1)
    }

    /// The value at `self` of the line through `at_zero` and `at_one`.
    #[inline]
    pub fn between(self, at_zero: Self, at_one: Self) -> Self {
        at_zero + self * (at_zero + at_one)
    }

    /// `self` times each polynomial of a degree below `log₂ N`. Returns `self` times the next power of x.
    #[inline(always)]
    pub(super) fn multiples<const N: usize>(mut self, table: &mut [Self; N]) -> Self {
        for bit in 0..N.ilog2() {
            let (lower, upper) = table.split_at_mut(1 << bit);
            upper.iter_mut().zip(lower).for_each(|(with, without)| *with = *without + self);
            self = self.times_x();
        }
        self
    }

    /// Horner's rule, four bits at a time.
    fn multiply_by_table(self, other: Self) -> Self {
        let mut table = [Self::ZERO; 16];
        self.multiples(&mut table);
        // Most constants are in GF(2⁶⁴).
        let limbs = if other.0[1..] == [0; 2] { &other.0[..1] } else { &other.0[..] };
        limbs.iter().rfold(Self::ZERO, |above, &limb| {
            let times_x4 = |sum: Self| Self(sum.0.map(|limb| reduce(limb << 4, limb >> 60)));
            above.times_y()
                + (0..16).rfold(Self::ZERO, |sum, at| times_x4(sum) + table[(limb >> (4 * at) & 15) as usize])
        })
    }

    /// Karatsuba's six products, then y³ = y + 1 and y⁴ = y² + y.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "pclmulqdq")]
    #[inline]
    fn multiply_pclmul(self, other: Self) -> Self {
        use std::arch::x86_64::{_mm_clmulepi64_si128, _mm_cvtsi64_si128, _mm_cvtsi128_si64, _mm_srli_si128};
        let clmul = |a: u64, b: u64| {
            let product = _mm_clmulepi64_si128::<0>(_mm_cvtsi64_si128(a as i64), _mm_cvtsi64_si128(b as i64));
            let (low, high) = (_mm_cvtsi128_si64(product), _mm_cvtsi128_si64(_mm_srli_si128::<8>(product)));
            u128::from(low as u64) | u128::from(high as u64) << 64
        };
        let (a, b) = (self.0, other.0);
        let (p0, p1, p2) = (clmul(a[0], b[0]), clmul(a[1], b[1]), clmul(a[2], b[2]));
        let p01 = clmul(a[0] ^ a[1], b[0] ^ b[1]);
        let p02 = clmul(a[0] ^ a[2], b[0] ^ b[2]);
        let p12 = clmul(a[1] ^ a[2], b[1] ^ b[2]);
        let limb = |product: u128| reduce(product as u64, (product >> 64) as u64);
        Self([limb(p0 ^ p1 ^ p2 ^ p12), limb(p0 ^ p01 ^ p12), limb(p0 ^ p1 ^ p02)])
    }
}

/// Reduces a product, which has at most 127 bits, by x⁶⁴ = x⁴ + x³ + x + 1.
#[inline(always)]
fn reduce(low: u64, high: u64) -> u64 {
    let high = high ^ high >> 61 ^ high >> 60;
    low ^ high ^ high << 1 ^ high << 3 ^ high << 4
}

impl From<u64> for Gf192 {
    /// A word, as an element of the subfield GF(2⁶⁴): its bit `i` is the coefficient of `xⁱ`.
    #[inline]
    fn from(word: u64) -> Self {
        Self([word, 0, 0])
    }
}

impl Add for Gf192 {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self([self.0[0] ^ other.0[0], self.0[1] ^ other.0[1], self.0[2] ^ other.0[2]])
    }
}

impl Mul for Gf192 {
    type Output = Self;

    #[inline]
    #[allow(unsafe_code)]
    fn mul(self, other: Self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("pclmulqdq") {
            // SAFETY: the CPU has PCLMULQDQ.
            return unsafe { self.multiply_pclmul(other) };
        }
        self.multiply_by_table(other)
    }
}

impl AddAssign for Gf192 {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl MulAssign for Gf192 {
    #[inline]
    fn mul_assign(&mut self, other: Self) {
        *self = *self * other;
    }
}

impl Sum for Gf192 {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}

impl Product for Gf192 {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        factors.reduce(Mul::mul).unwrap_or(Self::ONE)
    }
}

/// `eq(point, i)` for every index `i`: the weights that give a table's multilinear extension at `point`.
pub fn eq_table(point: &[Gf192]) -> Vec<Gf192> {
    let mut table = Vec::with_capacity(1 << point.len());
    table.push(Gf192::ONE);
    for &coordinate in point {
        for low in 0..table.len() {
            let high = table[low] * coordinate;
            table[low] += high;
            table.push(high);
        }
    }
    table
}

#[cfg(test)]
mod tests {
    use p3_binary_field::{Poly64, Poly192};
    use rand::prelude::*;

    use super::*;

    #[test]
    fn both_multiplications_are_plonky3s() {
        let mut rng = StdRng::seed_from_u64(1);
        let edges = [Gf192::ZERO, Gf192::ONE, Gf192([u64::MAX; 3]), Gf192([1 << 63; 3])];
        let elements: Vec<_> = edges.into_iter().chain((0..40).map(|_| Gf192(rng.random()))).collect();
        let theirs = |element: Gf192| Poly192::new(element.0.map(Poly64::new));
        for &a in &elements {
            for &b in &elements {
                assert_eq!(theirs(a * b), theirs(a) * theirs(b));
                assert_eq!([a.multiply_by_table(b), a.multiply_by_table(b.0[0].into())], [a * b, a * b.0[0].into()]);
            }
            assert_eq!(theirs(a.inverse()), theirs(a).invert_or_zero());
            assert_eq!([a.times_x(), a.times_y()], [a * 2.into(), a * Gf192([0, 1, 0])]);
            assert_eq!(Gf192::from_bytes(&a.to_bytes()), a);
        }
    }
}
