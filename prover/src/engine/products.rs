//! Sums of products of two tables, and the rounds of their sumchecks.

use proofhouse_kernels::binary::{Gf192, Respond};
use proofhouse_verifier::proof::weights::dot;
use rayon::prelude::*;

/// `Σ_pair Σₓ left(x)·right(x)`, wherever the tables are.
pub(crate) trait Products {
    fn sum(&self) -> Gf192;

    /// Gives each round's constant and leading coefficients, and returns what each table is folded to.
    fn rounds(self, variables: usize, respond: Respond<'_>) -> Vec<[Gf192; 2]>;
}

/// Two tables in memory. Entries past a table's end are zero.
pub(super) type Factors = [Vec<Gf192>; 2];

/// Pairs of entries below which a round stays on one thread.
pub(super) const PAIRS_PER_TASK: usize = 2048;

impl Products for Vec<Factors> {
    fn sum(&self) -> Gf192 {
        self.iter().map(|[left, right]| dot(left, right)).sum()
    }

    fn rounds(mut self, variables: usize, respond: Respond<'_>) -> Vec<[Gf192; 2]> {
        bind(&mut self, variables, respond);
        self.into_iter().map(|factors| factors.map(|table| table[0])).collect()
    }
}

/// Runs the rounds that bind this many of the lowest variables.
pub(super) fn bind(products: &mut [Factors], variables: usize, respond: Respond<'_>) {
    for _ in 0..variables {
        let challenge = respond(products.iter().map(round_coefficients).fold([Gf192::ZERO; 2], add_both));
        products.as_flattened_mut().iter_mut().for_each(|table| *table = folded(table, challenge));
    }
}

pub(super) fn folded(table: &[Gf192], challenge: Gf192) -> Vec<Gf192> {
    let pairs = table.par_chunks(2).with_min_len(PAIRS_PER_TASK).map(padded);
    pairs.map(|[low, high]| challenge.between(low, high)).collect()
}

fn round_coefficients([left, right]: &Factors) -> [Gf192; 2] {
    let pairs = left.par_chunks(2).zip(right.par_chunks(2)).with_min_len(PAIRS_PER_TASK);
    let terms = pairs.map(|(left, right)| {
        let ([left_low, left_high], [right_low, right_high]) = (padded(left), padded(right));
        [left_low * right_low, (left_low + left_high) * (right_low + right_high)]
    });
    terms.reduce(|| [Gf192::ZERO; 2], add_both)
}

/// A table's chunk, with zeros if it is a short last one.
#[inline]
pub(super) fn padded<const N: usize>(chunk: &[Gf192]) -> [Gf192; N] {
    std::array::from_fn(|at| chunk.get(at).copied().unwrap_or(Gf192::ZERO))
}

pub(super) fn add_both(a: [Gf192; 2], b: [Gf192; 2]) -> [Gf192; 2] {
    [a[0] + b[0], a[1] + b[1]]
}
