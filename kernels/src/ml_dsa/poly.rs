//! Polynomials modulo X²⁵⁶ + 1 and q, and their number-theoretic transform.
//!
//! Every layer of the transform has one shape: it pairs entry `i` with entry `i + 128`, and interleaves the results.
//! That rotates an index's bits left by one, so eight layers end in FIPS 204's order, at any lane width.

use crate::simd::Dwords;

/// The modulus.
pub const Q: u32 = (1 << 23) - (1 << 13) + 1;

/// 256 coefficients, signed, and reduced only as far as each function says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(align(64))]
pub(super) struct Poly(pub [u32; 256]);

const fn power(base: u32, mut exponent: u32) -> u32 {
    let (mut result, mut square) = (1, base as u64);
    while exponent > 0 {
        if exponent & 1 == 1 {
            result = result * square % Q as u64;
        }
        (square, exponent) = (square * square % Q as u64, exponent / 2);
    }
    result as u32
}

/// A constant `c` made ready for [`scale`]: `c` within ±q/2, and `c·2³²/q` rounded.
const fn prepare(constant: u32) -> [u32; 2] {
    let centred = constant as i64 - if constant > Q / 2 { Q as i64 } else { 0 };
    [centred as u32, ((centred << 32) + Q as i64 / 2).div_euclid(Q as i64) as u32]
}

/// For each layer, the prepared factor of each pair.
#[repr(align(64))]
struct Twiddles([[[u32; 128]; 2]; 8]);

/// A primitive 512th root of unity.
const ZETA: u32 = 1753;

/// FIPS 204's table of twiddles.
pub const ZETAS: [u32; 256] = {
    let (mut table, mut k) = ([0; 256], 0);
    while k < 256 {
        table[k] = power(ZETA, (k as u8).reverse_bits() as u32);
        k += 1;
    }
    table
};

/// [`ZETAS`], each times 2³² for Montgomery's multiplication.
pub fn zetas() -> [u32; 256] {
    ZETAS.map(|zeta| ((u64::from(zeta) << 32) % u64::from(Q)) as u32)
}

const fn twiddles(inverse: bool) -> Twiddles {
    let (mut table, mut at) = ([[[0; 128]; 2]; 8], 0);
    while at < 8 * 128 {
        let (layer, pair) = (at / 128, at % 128);
        let exponent = (((1 << layer) + pair % (1 << layer)) as u8).reverse_bits() as u32;
        [table[layer][0][pair], table[layer][1][pair]] =
            prepare(power(ZETA, if inverse { 512 - exponent } else { exponent }));
        at += 1;
    }
    Twiddles(table)
}

static FORWARD: Twiddles = twiddles(false);
static INVERSE: Twiddles = twiddles(true);

/// q⁻¹ modulo 2³².
const Q_INVERSE: u32 = 58_728_449;
const _: () = assert!(Q.wrapping_mul(Q_INVERSE) == 1);

/// 2³² / 256: undoes Montgomery's factor, and the doubling in each inverse layer.
const RESCALE: [u32; 2] = prepare(power(2, 24));

/// `a·c` modulo q, in (−q/4, 5q/4), for any `a`: the rounded quotient is off by less than 1/4, and is then floored.
#[inline(always)]
fn scale<S: Dwords>(simd: S, a: S::Vector, [constant, quotient]: [S::Vector; 2]) -> S::Vector {
    simd.sub(simd.mul_low(a, constant), simd.mul_low(simd.high(simd.mul_wide(a, quotient)), simd.splat(Q)))
}

impl Poly {
    pub const ZERO: Self = Self([0; 256]);

    /// The forward transform. Coefficients within ±q end within ±11q.
    #[inline(always)]
    pub fn transform<S: Dwords>(&mut self, simd: S) {
        debug_assert!(self.is_within(Q));
        let mut halfway = Self::ZERO;
        for [first, second] in FORWARD.0.as_chunks().0 {
            forward_layer(simd, self, &mut halfway, first);
            forward_layer(simd, &halfway, self, second);
        }
    }

    /// The polynomial whose transform is `Σ leftᵢ ∘ rightᵢ`, with coefficients in `0..q`.
    ///
    /// There are at most eight terms, of results of [`Self::transform`]; all but one have their left side in `0..q`.
    #[inline(always)]
    pub fn set_to_inner_product<S: Dwords>(&mut self, simd: S, left: &[Self], right: &[Self]) {
        let q = simd.splat(Q);
        for at in (0..256).step_by(S::LANES) {
            let mut sum = simd.mul_wide(simd.splat(0), simd.splat(0));
            for (left, right) in left.iter().zip(right) {
                sum = simd.add_wide(sum, simd.mul_wide(simd.load(&left.0[at..]), simd.load(&right.0[at..])));
            }
            // Montgomery's reduction: the sum is within ±198q², which leaves ±(0.39 + 0.5)q.
            let multiple = simd.mul_wide(simd.mul_low(simd.low(sum), simd.splat(Q_INVERSE)), q);
            simd.store(&mut self.0[at..], simd.sub(simd.high(sum), simd.high(multiple)));
        }

        // A layer at most doubles a bound, and 256q is below 2³¹.
        debug_assert!(self.is_within(Q));
        let mut halfway = Self::ZERO;
        for [first, second] in INVERSE.0.as_chunks().0.iter().rev() {
            inverse_layer(simd, self, &mut halfway, second);
            inverse_layer(simd, &halfway, self, first);
        }

        for words in self.0.chunks_exact_mut(S::LANES) {
            let near = scale(simd, simd.load(words), [simd.splat(RESCALE[0]), simd.splat(RESCALE[1])]);
            let positive = simd.min_unsigned(near, simd.add(near, q));
            simd.store(words, simd.min_unsigned(positive, simd.sub(positive, q)));
        }
    }

    fn is_within(&self, bound: u32) -> bool {
        self.0.iter().all(|&coefficient| (coefficient as i32).unsigned_abs() <= bound)
    }
}

#[inline(always)]
fn forward_layer<S: Dwords>(simd: S, from: &Poly, to: &mut Poly, [factors, quotients]: &[[u32; 128]; 2]) {
    for vector in 0..128 / S::LANES {
        let at = vector * S::LANES;
        let (a, b) = (simd.load(&from.0[at..]), simd.load(&from.0[at + 128..]));
        let b = scale(simd, b, [simd.load(&factors[at..]), simd.load(&quotients[at..])]);
        let [first, second] = simd.zip(simd.add(a, b), simd.sub(a, b));
        simd.store(&mut to.0[2 * at..], first);
        simd.store(&mut to.0[2 * at + S::LANES..], second);
    }
}

#[inline(always)]
fn inverse_layer<S: Dwords>(simd: S, from: &Poly, to: &mut Poly, [factors, quotients]: &[[u32; 128]; 2]) {
    for vector in 0..128 / S::LANES {
        let at = vector * S::LANES;
        let [a, b] = simd.unzip(simd.load(&from.0[2 * at..]), simd.load(&from.0[2 * at + S::LANES..]));
        simd.store(&mut to.0[at..], simd.add(a, b));
        let factor = [simd.load(&factors[at..]), simd.load(&quotients[at..])];
        simd.store(&mut to.0[at + 128..], scale(simd, simd.sub(a, b), factor));
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;
    use crate::Backend;
    use crate::dispatch;

    fn signed(coefficient: u32) -> i128 {
        (coefficient as i32).into()
    }

    #[test]
    fn products_are_the_schoolbook_ones() {
        let mut rng = StdRng::seed_from_u64(1);
        let mut random = || Poly(std::array::from_fn(|_| rng.random_range(-(Q as i32)..=Q as i32) as u32));
        let extremes = [Poly([Q; 256]), Poly([Q.wrapping_neg(); 256])];
        for [a, b] in [[random(), random()], [random(), extremes[0]], extremes, [Poly([Q - 1; 256]); 2]] {
            let term =
                |i: usize, j: usize| signed(a.0[j]) * signed(b.0[(256 + i - j) % 256]) * if j > i { -1 } else { 1 };
            let expected =
                Poly(std::array::from_fn(|i| (0..256).map(|j| term(i, j)).sum::<i128>().rem_euclid(Q.into()) as u32));
            for backend in Backend::available() {
                let (mut a, mut b, mut product) = (a, b, Poly::ZERO);
                dispatch!(backend, |simd| {
                    a.transform(simd);
                    b.transform(simd);
                    product.set_to_inner_product(simd, &[a], &[b]);
                });
                assert!(a.is_within(11 * Q));
                assert_eq!(product, expected, "{backend}");
            }
        }
    }

    #[test]
    fn the_largest_inner_product_does_not_overflow() {
        for (backend, sign) in Backend::available().flat_map(|backend| [(backend, 1), (backend, -1)]) {
            let mut left = [Poly([Q - 1; 256]); 8];
            left[7] = Poly([11 * Q - 5; 256]);
            let (right, mut product) = ([Poly([(sign * (11 * Q as i32 - 3)) as u32; 256]); 8], Poly::ZERO);
            dispatch!(backend, |simd| product.set_to_inner_product(simd, &left, &right));
            // A constant transform is that of a constant.
            let mut expected = Poly::ZERO;
            expected.0[0] = (sign * (7 * 3 + 5 * 3)).rem_euclid(Q as i32) as u32;
            assert_eq!(product, expected, "{backend}");
        }
    }
}
