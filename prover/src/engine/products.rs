//! Sums of products of two tables, and the rounds of their sumchecks.

use proofhouse_kernels::binary::Gf192;
use proofhouse_protocol::weights::dot;
use proofhouse_proving_kernels::{Respond, folded, product_round};
use proofhouse_verifier::Backend;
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

/// Tables that are long enough for the kernels, and for threads. A bare list of factors is for short ones.
pub(super) struct LongProducts(pub Backend, pub Vec<Factors>);

impl Products for Vec<Factors> {
    fn sum(&self) -> Gf192 {
        self.iter().map(|[left, right]| dot(left, right)).sum()
    }

    fn rounds(mut self, variables: usize, respond: Respond<'_>) -> Vec<[Gf192; 2]> {
        for _ in 0..variables {
            let pairs =
                self.iter().flat_map(|[left, right]| left.chunks(2).map(padded).zip(right.chunks(2).map(padded)));
            let terms = pairs.map(|([a, b], [c, d])| [a * c, (a + b) * (c + d)]);
            let challenge = respond(terms.fold([Gf192::ZERO; 2], add_both));
            self.as_flattened_mut().iter_mut().for_each(|table| fold_short(table, challenge));
        }
        self.into_iter().map(|factors| factors.map(|table| table[0])).collect()
    }
}

/// Binds the lowest variable of a short table.
pub(super) fn fold_short(table: &mut Vec<Gf192>, challenge: Gf192) {
    *table = table.chunks(2).map(padded).map(|[low, high]| challenge.between(low, high)).collect();
}

/// Runs the rounds that bind this many of the lowest variables of long tables.
pub(super) fn bind(backend: Backend, products: &mut [Factors], variables: usize, respond: Respond<'_>) {
    for _ in 0..variables {
        let shares = products.iter().map(|[left, right]| product_round(backend, left, right));
        let challenge = respond(shares.fold([Gf192::ZERO; 2], add_both));
        products.as_flattened_mut().iter_mut().for_each(|table| *table = folded(backend, table, challenge));
    }
}

impl Products for LongProducts {
    fn sum(&self) -> Gf192 {
        let runs = self
            .1
            .par_iter()
            .flat_map(|[left, right]| left.par_chunks(PAIRS_PER_TASK).zip(right.par_chunks(PAIRS_PER_TASK)));
        runs.map(|(left, right)| dot(left, right)).sum()
    }

    fn rounds(mut self, variables: usize, respond: Respond<'_>) -> Vec<[Gf192; 2]> {
        bind(self.0, &mut self.1, variables, respond);
        self.1.rounds(0, respond)
    }
}

/// A table's chunk, with zeros if it is a short last one.
#[inline]
pub(super) fn padded<const N: usize>(chunk: &[Gf192]) -> [Gf192; N] {
    std::array::from_fn(|at| chunk.get(at).copied().unwrap_or(Gf192::ZERO))
}

pub(super) fn add_both(a: [Gf192; 2], b: [Gf192; 2]) -> [Gf192; 2] {
    [a[0] + b[0], a[1] + b[1]]
}
