//! The rounds of χ's sumcheck that bind the rows.

use proofhouse_kernels::binary::Gf192;
use proofhouse_proving_kernels::{Quadratic, Respond};

use super::session::Session;
use super::tables::Tables;

/// Selectors for a round's two sums: the value at 1, and the leading coefficient. `pick` in `tables.cu` reads them.
const AT_ONE: usize = 2;
const LEADING: usize = 3;

impl Session<'_> {
    /// Each round is one pass, with the previous round's fold. Nothing reads the tables after the last, so its fold is not run.
    pub(super) fn row_rounds(&mut self, quadratic: &Quadratic, z: &[Gf192], point: &[Gf192], respond: Respond<'_>) {
        let forms = Vec::from_iter(quadratic.products.as_flattened().iter().chain([&quadratic.linear]));
        let mut tables = Tables::new(forms.len(), self.states.stride, &mut { self.free });
        self.tabulate_forms(&forms, z, tables.planes);
        let mut fold = None;
        for round in 0..point.len() {
            let later = &point[round + 1..];
            let numbers = self.round("row rounds", |launch| tables.sum(launch, fold, [AT_ONE, LEADING], later));
            fold = Some(tables.fold(respond(numbers)));
        }
    }
}
