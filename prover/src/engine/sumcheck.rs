//! Sumchecks over tables in memory. Entries past a table's end are zero.

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{Gf192, add_scaled};
use proofhouse_protocol::transcript::Challenger;
use proofhouse_proving_kernels::{Respond, eq_round, eq_weights, folded, product_round};

use super::writer::Writer;

pub(super) type Table = Vec<Gf192>;

/// A table of no more entries is not worth a call to a kernel.
const SHORT: usize = 8;

/// Entry `at`, which may be past the end.
pub(super) fn entry(table: &[Gf192], at: usize) -> Gf192 {
    table.get(at).copied().unwrap_or_default()
}

/// `sums += factor·terms`, where `sums` grows to the length of `terms`.
pub(super) fn accumulate(backend: Backend, sums: &mut Table, factor: Gf192, terms: &[Gf192]) {
    sums.resize(sums.len().max(terms.len()), Gf192::ZERO);
    add_scaled(backend, sums, factor, terms);
}

pub(super) fn scaled(backend: Backend, factor: Gf192, terms: &[Gf192]) -> Table {
    let mut table = Table::new();
    accumulate(backend, &mut table, factor, terms);
    table
}

/// Binds a table's lowest variable.
pub(super) fn fold(backend: Backend, table: &mut Table, challenge: Gf192) {
    if table.len() > SHORT {
        *table = folded(backend, table, challenge);
        return;
    }
    let length = table.len().div_ceil(2);
    (0..length).for_each(|at| table[at] = challenge.between(table[2 * at], entry(table, 2 * at + 1)));
    table.truncate(length);
}

fn add_both(a: [Gf192; 2], b: [Gf192; 2]) -> [Gf192; 2] {
    [a[0] + b[0], a[1] + b[1]]
}

/// `Σₓ weight·eq(point, x)·(left(x)·right(x) + linear(x))`, where the tables are in that order.
pub(super) struct EqTerm {
    pub weight: Gf192,
    pub tables: [Table; 3],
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
pub(super) fn eq_terms_round(backend: Backend, terms: &[EqTerm], point: &[Gf192]) -> [Gf192; 2] {
    let longest = terms.iter().map(|term| term.tables[2].len()).fold(0, usize::max);
    let weights = eq_weights(backend, &point[1..], longest.div_ceil(2));
    terms.iter().map(|term| term.round(backend, &weights)).fold([Gf192::ZERO; 2], add_both)
}

/// Runs every round of the sum of some terms, and leaves their tables folded.
pub(super) fn eq_rounds(backend: Backend, terms: &mut [EqTerm], point: &[Gf192], respond: Respond<'_>) {
    for variable in 0..point.len() {
        let challenge = respond(eq_terms_round(backend, terms, &point[variable..]));
        terms.iter_mut().flat_map(|term| &mut term.tables).for_each(|table| fold(backend, table, challenge));
    }
}

impl Writer {
    /// Binds the lowest variables of `Σ_pair Σₓ left(x)·right(x)`, and leaves the tables folded. Returns the challenges.
    pub fn bind(&mut self, pairs: &mut [[Table; 2]], variables: usize) -> Vec<Gf192> {
        let backend = self.backend;
        self.sumcheck(|respond| {
            for _ in 0..variables {
                let shares = pairs.iter().map(|[left, right]| product_round(backend, left, right));
                let challenge = respond(shares.fold([Gf192::ZERO; 2], add_both));
                pairs.as_flattened_mut().iter_mut().for_each(|table| fold(backend, table, challenge));
            }
        })
    }

    /// Runs the sumcheck of the product of three tables, and sends their values at its point. Returns the point and those.
    pub fn cubic_sumcheck(&mut self, mut tables: [Table; 3], variables: usize) -> (Vec<Gf192>, [Gf192; 3]) {
        let mut point = Vec::with_capacity(variables);
        for _ in 0..variables {
            let mut round = [Gf192::ZERO; 3];
            for at in (0..tables[0].len()).step_by(2) {
                let [[a, da], [b, db], [c, dc]] =
                    tables.each_ref().map(|table| [table[at], table[at] + entry(table, at + 1)]);
                if b == Gf192::ZERO && db == Gf192::ZERO {
                    continue;
                }
                // The line a + da·X, times the other two: its coefficients of 1, X² and X³.
                let (constant, leading) = (b * c, db * dc);
                let linear = (b + db) * (c + dc) + constant + leading;
                round = [round[0] + a * constant, round[1] + a * leading + da * linear, round[2] + da * leading];
            }
            self.elements(&round);
            let challenge = *point.push_mut(self.challenge());
            tables.iter_mut().for_each(|table| fold(self.backend, table, challenge));
        }
        let ends = tables.map(|table| entry(&table, 0));
        self.elements(&ends);
        (point, ends)
    }
}
