//! Long vectors with short descriptions.

use super::field::{Field, eq, eq_index, evaluate};

/// A vector over some variables.
#[derive(Clone, Debug)]
pub enum Factor<F> {
    /// `eq(point, ·)`.
    Eq(Vec<F>),
    /// These entries, and zeros up to a power of two. A single entry is a scalar.
    Table(Vec<F>),
}

/// The tensor product of some factors, placed at a multiple of its own length in a vector of zeros.
#[derive(Clone, Debug)]
pub struct Tensor<F> {
    /// The index of its first entry.
    pub first: usize,
    /// The factor over the lowest variables comes first.
    pub factors: Vec<Factor<F>>,
}

impl<F> Factor<F> {
    fn variables(&self) -> usize {
        match self {
            Self::Eq(point) => point.len(),
            Self::Table(entries) => entries.len().next_power_of_two().ilog2() as usize,
        }
    }
}

impl<F: Field> Tensor<F> {
    /// `eq(point, ·)`, from this index on.
    pub fn eq(first: usize, point: &[F]) -> Self {
        Self { first, factors: vec![Factor::Eq(point.to_vec())] }
    }

    /// A table, from this index on.
    pub fn table(first: usize, entries: &[F]) -> Self {
        Self { first, factors: vec![Factor::Table(entries.to_vec())] }
    }

    /// The product with `eq(point, ·)` over further variables.
    pub fn by_eq(mut self, point: &[F]) -> Self {
        self.factors.push(Factor::Eq(point.to_vec()));
        self
    }

    /// The product with a table over further variables.
    pub fn by_table(mut self, entries: &[F]) -> Self {
        self.factors.push(Factor::Table(entries.to_vec()));
        self
    }

    /// The product with a scalar.
    pub fn scaled(self, scalar: F) -> Self {
        self.by_table(&[scalar])
    }

    /// Log₂ of its own length.
    pub fn variables(&self) -> usize {
        self.factors.iter().map(Factor::variables).sum()
    }

    /// The whole vector's extension at a point.
    pub fn at(&self, point: &[F]) -> F {
        let mut rest = point;
        let own = F::product(self.factors.iter().map(|factor| {
            let coordinates = rest.split_off(..factor.variables()).expect("the vector is no shorter than the tensor");
            match factor {
                Factor::Eq(own) => eq(own, coordinates),
                Factor::Table(entries) => evaluate(entries, coordinates),
            }
        }));
        let length = 1 << (point.len() - rest.len());
        assert!(self.first.is_multiple_of(length));
        own * eq_index(rest, self.first / length)
    }
}
