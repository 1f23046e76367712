//! Permuted states on the device, and χ's sumcheck over them.

use proofhouse_kernels::binary::Gf192;
use proofhouse_proving_kernels::{
    BlockSums, ChiSum, EqTerm, GRID_POINTS, Quadratic, Respond, StatePasses, Z_VARIABLES, bit_rounds, eq_rounds,
};

use super::bits::{self, WeightedSum};
use super::launch::{Launch, Queued, elements_of};
use super::layout::{ELEMENT, ScratchAllocator};
use super::passes::{PermuteStates, Planes, UndoChi, UndoLinear};
use super::session::Session;
use super::sums::Strided;
use super::tables::{self, Sumcheck, Tables};
use super::tabulate::BitWeights;

pub(super) const LANES: usize = 25;
/// Three products for each row of five lanes, and the linear part.
const MAX_TABLES: usize = 31;
/// The host does the rounds over tables of no more entries, which takes less time than waiting for each.
const HOST_ENTRIES: usize = 1 << 8;

/// The most scratch words for this many states and their passes.
pub(super) fn words(rows: usize) -> usize {
    2 * LANES * rows + bits::words(LANES, rows).max(tables::words(MAX_TABLES, rows))
}

pub(super) struct StatesOnDevice<'a, 'b> {
    session: &'a Session<'b>,
    states: Planes,
    free: ScratchAllocator,
}

impl<'a, 'b> StatesOnDevice<'a, 'b> {
    /// Applies the last `rounds` of Keccak-f to the states that `set` writes.
    pub fn new(session: &'a Session<'b>, [rows, rounds]: [usize; 2], set: impl FnOnce(Planes)) -> Self {
        let mut free = session.free.get();
        let states = free.planes(2 * LANES, rows);
        set(states);
        session.launch("states", 0, |launch| PermuteStates { states, rounds }.queue(rows, launch));
        Self { session, states, free }
    }

    fn columns_after(&self, point: &[Gf192], change: impl FnOnce(&mut Launch<'_>)) -> Vec<Gf192> {
        elements_of(&self.session.launch("columns", 64 * LANES * ELEMENT, |launch| {
            change(launch);
            WeightedSum::new(self.states, self.free).weigh_by_eq(launch, point).output_bits(launch, LANES);
        }))
    }

    fn row_rounds(&self, quadratic: &Quadratic, z: &[Gf192], mut point: &[Gf192], respond: Respond<'_>) {
        const STEP: &str = "row rounds";
        let forms = Vec::from_iter(quadratic.products.as_flattened().iter().chain([&quadratic.linear]));
        let tables = Tables::new(forms.len(), self.states.stride, &mut { self.free });
        let features = self.session.gpu.features();
        self.session.launch(STEP, 0, |launch| launch.tabulate_forms(features, [tables.planes, self.states], &forms, z));
        let mut sumcheck = Sumcheck::new(vec![tables]);
        while sumcheck.longest() > HOST_ENTRIES {
            point = sumcheck.eq_rounds((self.session, STEP), point, respond);
        }

        let (count, length, entries) = (tables.count(), sumcheck.longest(), sumcheck.fetch(self.session, STEP));
        let table = |index: usize| Vec::from_iter(entries[index..].iter().step_by(count).copied());
        let product = |pair: usize| [table(2 * pair), table(2 * pair + 1), vec![Gf192::ZERO; length]];
        let terms = (0..count / 2).map(product).chain([[Vec::new(), Vec::new(), table(count - 1)]]);
        eq_rounds(
            self.session.cpu,
            &mut Vec::from_iter(terms.map(|tables| EqTerm { weight: Gf192::ONE, tables })),
            point,
            respond,
        );
    }
}

impl StatePasses for StatesOnDevice<'_, '_> {
    fn weigh_rows(&self, lanes: &[Gf192], bits: &[Gf192], sums: BlockSums<'_>) -> Vec<Gf192> {
        let mut free = self.free;
        let (table, (set, weights)) =
            (free.planes(ELEMENT, self.states.stride), Strided::of_blocks(sums, self.states.stride / 64));
        let read = lanes.iter().copied().enumerate().filter(|&(_, weight)| weight != Gf192::ZERO);
        elements_of(&self.session.launch("states", ELEMENT * set.count, |launch| {
            launch.weigh_records(table, self.states, &[BitWeights::of_lanes(read, bits)]);
            set.output_of_elements(launch, table.elements(), (weights, free), 0);
        }))
    }

    fn columns(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.columns_after(point, |_| ())
    }

    fn chi(&mut self, sum: &ChiSum<'_>, respond: Respond<'_>) {
        let (states, (z, rows)) = (self.states, sum.point.split_at(Z_VARIABLES));
        // The last round's claim reads only the first few lanes.
        let lanes = sum.weights.iter().rposition(|&weight| weight != Gf192::ZERO).unwrap_or(0) + 1;
        let grid = elements_of(&self.session.launch("grid", GRID_POINTS * ELEMENT, |launch| {
            UndoChi { states, round: sum.round }.queue(10 * states.stride, launch);
            WeightedSum::new(states, self.free).weigh_by_eq(launch, rows).output_grid(launch, &sum.weights[..lanes]);
        }));
        let z = bit_rounds(z, &sum.by_bit, grid, respond);
        self.row_rounds(&Quadratic::chi(sum.weights), &z, rows, respond);
    }

    fn undo_linear(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.columns_after(point, |launch| UndoLinear { states: self.states }.queue(self.states.stride, launch))
    }
}
