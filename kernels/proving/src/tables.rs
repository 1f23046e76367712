//! Folding tables in memory, and their sumchecks. Entries past a table's end are zero.

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::Gf192;

use crate::Respond;
use crate::products::{add_both, eq_round, eq_weights, folded, product_round};

/// A table of no more entries is not worth a call to a kernel.
const SHORT: usize = 8;

/// Entry `at`, which may be past the end.
pub fn entry(table: &[Gf192], at: usize) -> Gf192 {
    table.get(at).copied().unwrap_or_default()
}

/// Binds a table's lowest variable.
pub fn fold(backend: Backend, table: &mut Vec<Gf192>, challenge: Gf192) {
    if table.len() > SHORT {
        *table = folded(backend, table, challenge);
        return;
    }
    let length = table.len().div_ceil(2);
    (0..length).for_each(|at| table[at] = challenge.between(table[2 * at], entry(table, 2 * at + 1)));
    table.truncate(length);
}

/// `Σₓ weight·eq(point, x)·(left(x)·right(x) + linear(x))`.
pub struct EqTerm {
    /// A factor of the whole term.
    pub weight: Gf192,
    /// `left`, `right` and `linear`.
    pub tables: [Vec<Gf192>; 3],
}

impl EqTerm {
    fn round(&self, backend: Backend, weights: &[Gf192]) -> [Gf192; 2] {
        let [left, right, linear] = &self.tables;
        let sums = if linear.len() > SHORT {
            eq_round(backend, weights, [left, right, linear])
        } else {
            let share = |(at, &weight): (usize, &Gf192)| {
                let [[a, b], [c, d]] = [left, right].map(|table| [entry(table, 2 * at), entry(table, 2 * at + 1)]);
                [weight * (b * d + entry(linear, 2 * at + 1)), weight * (a + b) * (c + d)]
            };
            weights[..linear.len().div_ceil(2)].iter().enumerate().map(share).fold([Gf192::ZERO; 2], add_both)
        };
        sums.map(|sum| self.weight * sum)
    }
}

/// The next round of the sum of some terms, whose unbound coordinates are `point`. No table is longer than its `linear`.
pub(crate) fn eq_terms_round(backend: Backend, terms: &[EqTerm], point: &[Gf192]) -> [Gf192; 2] {
    let longest = terms.iter().map(|term| term.tables[2].len()).fold(0, usize::max);
    let weights = eq_weights(backend, &point[1..], longest.div_ceil(2));
    terms.iter().map(|term| term.round(backend, &weights)).fold([Gf192::ZERO; 2], add_both)
}

/// Runs every round of the sum of some terms, and leaves their tables folded.
pub fn eq_rounds(backend: Backend, terms: &mut [EqTerm], point: &[Gf192], respond: Respond<'_>) {
    for variable in 0..point.len() {
        let challenge = respond(eq_terms_round(backend, terms, &point[variable..]));
        terms.iter_mut().flat_map(|term| &mut term.tables).for_each(|table| fold(backend, table, challenge));
    }
}

/// Binds the lowest variables of `Σ_pair Σₓ left(x)·right(x)`, and leaves the tables folded.
pub fn product_rounds(backend: Backend, pairs: &mut [[Vec<Gf192>; 2]], variables: usize, respond: Respond<'_>) {
    for _ in 0..variables {
        let shares = pairs.iter().map(|[left, right]| product_round(backend, left, right));
        let challenge = respond(shares.fold([Gf192::ZERO; 2], add_both));
        pairs.as_flattened_mut().iter_mut().for_each(|table| fold(backend, table, challenge));
    }
}
