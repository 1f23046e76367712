//! The arithmetic that the verifier may use. Each product of two unknowns costs a step one constraint, and the rest is free.

use std::ops::{Add, Mul};

use proofhouse_kernels::binary::Gf192;

/// GF(2¹⁹²), or symbols for its elements. Nothing here shows a value, so no code can branch on one.
pub trait Field: Copy + Add<Output = Self> + Mul<Output = Self> + From<Gf192> {
    /// A word, as an element of GF(2⁶⁴).
    fn constant(word: u64) -> Self {
        Gf192::from(word).into()
    }

    /// `1 + self`.
    fn flipped(self) -> Self {
        self + Self::constant(1)
    }

    /// The sum of the terms.
    fn sum(terms: impl IntoIterator<Item = Self>) -> Self {
        terms.into_iter().reduce(Add::add).unwrap_or(Self::constant(0))
    }

    /// The product of the factors.
    fn product(factors: impl IntoIterator<Item = Self>) -> Self {
        factors.into_iter().reduce(Mul::mul).unwrap_or(Self::constant(1))
    }
}

impl<F: Copy + Add<Output = F> + Mul<Output = F> + From<Gf192>> Field for F {}

/// The value at `at` of the line through `at_zero` and `at_one`.
pub fn between<F: Field>(at: F, at_zero: F, at_one: F) -> F {
    at_zero + at * (at_zero + at_one)
}

/// `eq(a, b)`, for points of one length. In characteristic two each factor is linear.
pub fn eq<F: Field>(a: &[F], b: &[F]) -> F {
    assert_eq!(a.len(), b.len());
    F::product(a.iter().zip(b).map(|(&a, &b)| (a + b).flipped()))
}

/// `eq(point, index)`. It starts from the top, so that a recorder shares the work for nearby indices.
pub fn eq_index<F: Field>(point: &[F], index: usize) -> F {
    assert_eq!(index >> point.len(), 0);
    F::product(point.iter().enumerate().rev().map(|(bit, &at)| if index >> bit & 1 == 1 { at } else { at.flipped() }))
}

/// A table's multilinear extension at a point.
pub fn evaluate<F: Field>(table: &[F], point: &[F]) -> F {
    assert!(table.len() <= 1 << point.len());
    let fold = |table: Vec<F>, &at: &F| {
        table.chunks(2).map(|pair| between(at, pair[0], pair.get(1).copied().unwrap_or(F::constant(0)))).collect()
    };
    F::sum(point.iter().fold(table.to_vec(), fold))
}

/// The polynomial with these coefficients, the highest first.
pub fn horner<F: Field>(coefficients: impl IntoIterator<Item = F>, at: F) -> F {
    coefficients.into_iter().reduce(|sum, coefficient| sum * at + coefficient).unwrap_or(F::constant(0))
}

/// The first `count` powers of `base`, from 1.
pub fn powers<F: Field>(base: F, count: usize) -> Vec<F> {
    let mut powers = vec![F::constant(1); count];
    (1..count).for_each(|exponent| powers[exponent] = powers[exponent - 1] * base);
    powers
}
