//! Sumchecks over tables in memory. Entries past a table's end are zero.

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{Gf192, add_scaled};
use proofhouse_protocol::transcript::Challenger;
use proofhouse_proving_kernels::{entry, fold, product_rounds};

use super::writer::Writer;

pub(super) type Table = Vec<Gf192>;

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

impl Writer {
    /// Binds the lowest variables of `Σ_pair Σₓ left(x)·right(x)`, and leaves the tables folded. Returns the challenges.
    pub fn bind(&mut self, pairs: &mut [[Table; 2]], variables: usize) -> Vec<Gf192> {
        let backend = self.backend;
        self.sumcheck(|respond| product_rounds(backend, pairs, variables, respond))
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
