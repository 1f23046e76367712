//! Sumchecks over sums of products of tables.

use proofhouse_kernels::binary::{Gf192, Port, Reading};
use proofhouse_proving_kernels::{Quadratic, Respond};

use super::launch::{Launch, elements_of};
use super::layout::{Planes, ScratchAllocator};
use super::segment::Segment;
use super::tables::{Fold, Tables};
use super::tabulate::BitWeights;

const PRODUCT_ROUNDS: &str = "output and cell rounds";

/// Selectors for a round's two sums: the value at 0, the value at 1, or the leading coefficient. `pick` in `tables.cu`
/// reads them.
const AT_ZERO: usize = 1;
const AT_ONE: usize = 2;
const LEADING: usize = 3;

impl Segment<'_> {
    /// Runs `count` rounds, each in one pass with the previous round's fold. Returns the last fold, which has not run.
    fn rounds(
        &mut self,
        step: &'static str,
        tables: &mut Tables,
        count: usize,
        respond: Respond<'_>,
        sum: impl Fn(Tables, &mut Launch<'_>, Option<Fold>, usize),
    ) -> Option<Fold> {
        let mut fold = None;
        for round in 0..count {
            let numbers = self.round(step, |launch| sum(*tables, launch, fold, round));
            fold = Some(tables.fold(respond(numbers)));
        }
        fold
    }

    pub(super) fn row_rounds(&mut self, quadratic: &Quadratic, z: &[Gf192], point: &[Gf192], respond: Respond<'_>) {
        let forms = Vec::from_iter(quadratic.products.as_flattened().iter().chain([&quadratic.linear]));
        let mut tables = Tables::new(forms.len(), self.states.stride, &mut { self.free });
        self.tabulate_forms(&forms, z, tables.planes);
        // Nothing reads the tables after the last round, so its fold is not run.
        self.rounds("row rounds", &mut tables, point.len(), respond, |tables, launch, fold, round| {
            tables.sum(launch, fold, [AT_ONE, LEADING], Some(&point[round + 1..]));
        });
    }

    pub(super) fn set_up_outputs(&mut self, ports: &[Port], readings: &[Reading<'_>]) {
        const STEP: &str = "outputs";
        let bit_weights = ports.iter().zip(readings).flat_map(|(port, reading)| {
            [BitWeights::default(), BitWeights::default().with(port.bits().start, reading.bits.iter().copied())]
        });
        self.products = self.make_tables(STEP, self.states, self.states.stride, &bit_weights.collect::<Vec<_>>());
        for (port, reading) in readings.iter().enumerate() {
            self.spread(STEP, self.products.table(2 * port), (&reading.links, &reading.point), Gf192::ONE, false);
        }
    }

    pub(super) fn set_up_cells(&mut self, readings: &[Reading<'_>], factors: &[Gf192], bits: &[Gf192]) {
        const STEP: &str = "cells";
        let bit_weights = [BitWeights::default(), BitWeights::default().with(0, bits.iter().copied())];
        self.products = self.make_tables(STEP, self.cells, self.cell_count, &bit_weights);
        for (reading, &factor) in readings.iter().zip(factors) {
            self.spread(STEP, self.products.table(0), (&reading.links, &reading.point), factor, true);
        }
    }

    pub(super) fn sum_products(&mut self) -> Gf192 {
        let tables = self.products;
        self.round(PRODUCT_ROUNDS, |launch| tables.sum(launch, None, [AT_ZERO, AT_ONE], None)).into_iter().sum()
    }

    pub(super) fn product_rounds(&mut self, variables: usize, respond: Respond<'_>) -> Vec<[Gf192; 2]> {
        let mut tables = self.products;
        self.bind(PRODUCT_ROUNDS, &mut tables, variables, respond);
        self.entries(PRODUCT_ROUNDS, tables.planes, 1).as_chunks().0.to_vec()
    }

    /// Runs rounds of a sum of products, and leaves the tables folded.
    pub(super) fn bind(&mut self, step: &'static str, tables: &mut Tables, variables: usize, respond: Respond<'_>) {
        let sum = |tables: Tables, launch: &mut Launch<'_>, fold, _| tables.sum(launch, fold, [AT_ZERO, LEADING], None);
        if let Some(last) = self.rounds(step, tables, variables, respond, sum) {
            self.launch(step, 0, |launch| last.write(launch));
        }
    }

    /// Evaluates a table with its lowest variables bound to `point`, leaving the table unchanged.
    pub(super) fn table_at(
        &mut self,
        step: &'static str,
        planes: Planes,
        entries: usize,
        point: &[Gf192],
        mut free: ScratchAllocator,
    ) -> Vec<Gf192> {
        let spares = [2, 4].map(|share| free.planes(planes.width, entries.div_ceil(share)).start);
        let mut table = Tables { planes, entries, ..Tables::default() };
        let mut folds = Vec::new();
        for (&coordinate, &spare) in point.iter().zip(spares.iter().cycle()) {
            table.spare = spare;
            folds.push(table.fold(coordinate));
        }
        if !folds.is_empty() {
            self.launch(step, 0, |launch| {
                for fold in folds {
                    fold.write(launch);
                }
            });
        }
        self.entries(step, table.planes, table.entries)
    }

    /// Fetches `count` entries of the tables, interleaved: the first entry of each, then the second, and so on.
    pub(super) fn entries(
        &mut self,
        step: &'static str,
        Planes { start, stride, width }: Planes,
        count: usize,
    ) -> Vec<Gf192> {
        let offsets = (0..count).flat_map(|entry| (0..width).map(move |plane| start.0 + plane * stride + entry));
        elements_of(&self.fetch(step, &Vec::from_iter(offsets)))
    }
}
