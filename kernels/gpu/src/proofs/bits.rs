//! Sums of bits that each weigh a field element.
//!
//! Such a sum is a product of bit matrices: the weights' 192 bits by rows, times rows by *points*. So a block of rows is
//! first *sliced*, which gives each bit of a weight or of a lane a line of 16 words, with one bit for each row.
//!
//! A *column* is the two or three points that differ only in the lowest bit of `z`: 0, 1 and, on the grid, ∞. Its word
//! has `z` in its low byte, and in the next the bits of `z` that are at ∞. Each warp takes eight columns and a share of
//! the blocks, and leaves eight words for each point: bit `j` of word `g` is bit `8j + g` of the sum.

use std::ops::Range;
use std::sync::LazyLock;

use proofhouse_kernels::binary::{BLOCK_ROWS, GRID_POINTS, Gf192, Links};

use super::Segment;
use super::launch::{Launch, elements_of};
use super::layout::{BIT_COLUMNS, ELEMENT, Free, GRID_COLUMNS, LINE, Place, Planes, SHARE_BLOCKS};
use crate::Program;

/// The words that a warp leaves for a column.
const COLUMN_WORDS: usize = 3 * 8;

/// The words of a sum for each bit of a cell, and the most readings whose sums are fetched at once.
const CELL_SUMS: usize = 256 * ELEMENT;
const READINGS: usize = 64;

/// The points of a lane, as columns.
struct Points {
    kernel: &'static str,
    columns: Vec<u32>,
    /// For each point, three times its column plus its place there.
    slots: Vec<u32>,
}

impl Points {
    /// A coordinate is a digit below `base`, with 2 for ∞.
    fn new(kernel: &'static str, base: u32, column_count: usize) -> Self {
        let bits_at =
            |upper: u32, digit| (0..5).map(|at| u32::from(upper / base.pow(at) % base == digit) << (at + 1)).sum();
        // A column costs twice as much for each ∞, and a warp as much as its costliest. In CUDA the top one is free.
        let mut uppers: Vec<_> = (0..base.pow(5)).map(|upper| (upper, bits_at(upper, 1), bits_at(upper, 2))).collect();
        uppers.sort_by_key(|&(_, _, free): &(u32, u32, u32)| ((free & 31).count_ones(), free));
        let (mut columns, mut slots) = (vec![0; column_count], vec![0; base.pow(6) as usize]);
        for (column, (upper, ones, free)) in (0..).zip(uppers) {
            // Neighbouring columns start with opposite halves of a line, which lie in different banks of the cache.
            let first = column % 2;
            columns[column as usize] = free << 8 | ones | first;
            for lowest in 0..base {
                slots[(base * upper + lowest) as usize] = 3 * column + if lowest < 2 { lowest ^ first } else { 2 };
            }
        }
        Self { kernel, columns, slots }
    }
}

static BITS: LazyLock<Points> = LazyLock::new(|| Points::new("weigh_bits", 2, BIT_COLUMNS));
static GRID: LazyLock<Points> = LazyLock::new(|| Points::new("weigh_grid", 3, GRID_COLUMNS));

/// The most scratch that weighing this many lanes of this many rows takes.
pub(super) fn words(lanes: usize, rows: usize) -> usize {
    let shares = rows.div_ceil(BLOCK_ROWS * SHARE_BLOCKS);
    let sums = (lanes + 1) * (shares * GRID_COLUMNS * COLUMN_WORDS + GRID_POINTS * ELEMENT);
    2 * (ELEMENT + lanes) * rows + sums + READINGS * CELL_SUMS + LINE
}

/// Rows of lanes, each row with a weight.
pub(super) struct Weighing {
    pub records: Planes,
    pub weights: Planes,
    free: Free,
}

impl Weighing {
    pub fn new(records: Planes, free: Free) -> Self {
        Self::of_rows(records, 0..records.stride, free)
    }

    /// Of some whole blocks of the records.
    fn of_rows(records: Planes, rows: Range<usize>, mut free: Free) -> Self {
        let records = Planes { start: Place(records.start.0 + rows.start), ..records };
        Self { records, weights: free.planes(ELEMENT, rows.len()), free }
    }

    fn weigh_by_eq(&self, launch: &mut Launch<'_>, point: &[Gf192]) {
        let all = Links { row: 0, cell: 0, count: self.weights.stride };
        assert!(all.count <= 1 << point.len(), "the point has too few coordinates for the rows");
        launch.clear(self.weights);
        launch.pass("spread_eq", all.count).planes(self.weights).word(0).eq(point).elements(&[Gf192::ONE]).runs(&[all]);
    }

    /// Outputs the weighted sum over the rows at each point of each lane that has a factor, times that factor. Each
    /// `together` lanes are added up.
    fn finish(mut self, launch: &mut Launch<'_>, points: &Points, factors: &[Gf192], together: usize) {
        let words = factors.len() * points.slots.len() * ELEMENT;
        let elements = self.free.take(words);
        self.sum_to(elements, launch, points, factors);
        launch.add_up(elements, together, words / together, true);
    }

    /// Leaves those sums in scratch, lane by lane.
    fn sum_to(mut self, elements: Place, launch: &mut Launch<'_>, points: &Points, factors: &[Gf192]) {
        let (columns, planes) = (points.columns.len(), ELEMENT + self.records.width);
        // A workgroup never straddles two shares.
        let lanes = factors.len().next_multiple_of((Program::Proofs.workgroup() as usize).div_ceil(4 * columns));
        let blocks = self.weights.stride / BLOCK_ROWS;
        let sliced = self.free.take(blocks * planes * BLOCK_ROWS);
        launch.pass("slice", blocks * planes * 16).planes(self.weights).planes(self.records).word(planes).place(sliced);

        let (shares, share_words) = (blocks.div_ceil(SHARE_BLOCKS), lanes * columns * COLUMN_WORDS);
        let sums = self.free.take(shares * share_words);
        let pass = launch.pass(points.kernel, shares * lanes * columns * 4).place(sliced);
        pass.word(planes).word(blocks).word(lanes).words(&points.columns).place(sums);
        if shares > 1 {
            launch.add_up(sums, shares, share_words, false);
        }

        let pass = launch.pass("collect", factors.len() * points.slots.len()).place(sums).word(columns);
        pass.word(points.slots.len()).words(&points.slots).elements(factors).place(elements);
    }
}

impl Segment<'_> {
    pub(super) fn columns(&mut self, undo_linear: bool, point: &[Gf192]) -> Vec<Gf192> {
        let (states, weighing) = (self.states, Weighing::new(self.states, self.free));
        elements_of(&self.launch("columns", 1600 * ELEMENT, |launch| {
            if undo_linear {
                launch.pass("undo_linear", states.stride).planes(states);
            }
            weighing.weigh_by_eq(launch, point);
            weighing.finish(launch, &BITS, &[Gf192::ONE; 25], 1);
        }))
    }

    pub(super) fn undo_chi(&mut self, constant: u64, weights: &[Gf192; 25], point: &[Gf192]) -> Vec<Gf192> {
        let (states, weighing) = (self.states, Weighing::new(self.states, self.free));
        // The last round's claim reads only the first few lanes.
        let lanes = weights.iter().rposition(|&weight| weight != Gf192::ZERO).unwrap_or(0) + 1;
        self.grid("grid", weighing, &weights[..lanes], |launch, weighing| {
            let [low, high] = [constant as u32, (constant >> 32) as u32].map(|word| word as usize);
            launch.pass("undo_chi", 10 * states.stride).planes(states).word(low).word(high);
            weighing.weigh_by_eq(launch, point);
        })
    }

    /// The grid of the product of the two lanes after each that has a factor, once `prepare` has made rows and weights.
    pub(super) fn grid(
        &mut self,
        step: &'static str,
        weighing: Weighing,
        factors: &[Gf192],
        prepare: impl FnOnce(&mut Launch<'_>, &Weighing),
    ) -> Vec<Gf192> {
        elements_of(&self.launch(step, GRID_POINTS * ELEMENT, |launch| {
            prepare(launch, &weighing);
            weighing.finish(launch, &GRID, factors, factors.len());
        }))
    }

    /// For each reading's links and point, the weighted sum of each bit of the linked cells.
    pub(super) fn sums_by_bit(&mut self, step: &'static str, readings: &[(&[Links], &[Gf192])]) -> Vec<Vec<Gf192>> {
        let sum_some = |readings: &[(&[Links], &[Gf192])]| {
            let mut free = self.free;
            let sums = free.planes(readings.len(), CELL_SUMS);
            self.launch(step, 0, |launch| launch.clear(sums));
            for (index, &reading) in readings.iter().enumerate() {
                self.sum_cells(step, reading, sums.part(index, 1).start, free);
            }
            let words = readings.len() * CELL_SUMS;
            Vec::from_iter(
                self.launch(step, words, |launch| launch.add_up(sums.start, 1, words, true))
                    .chunks(CELL_SUMS)
                    .map(elements_of),
            )
        };
        readings.chunks(READINGS).flat_map(sum_some).collect()
    }

    /// Reads only the blocks from the first linked cell to the last.
    fn sum_cells(&mut self, step: &'static str, (links, point): (&[Links], &[Gf192]), sums: Place, free: Free) {
        let Some(first) = links.iter().map(|run| run.cell).min() else { return };
        Self::check_links(links, usize::MAX, self.cell_count);
        let end = links.iter().map(|run| run.cell + run.count).fold(0, usize::max);
        let cells = first - first % BLOCK_ROWS..end.next_multiple_of(BLOCK_ROWS);
        let links = Vec::from_iter(links.iter().map(|&run| Links { cell: run.cell - cells.start, ..run }));
        let weighing = Weighing::of_rows(self.cells, cells, free);
        self.launch(step, 0, |launch| launch.clear(weighing.weights));
        self.spread(step, weighing.weights, (&links, point), Gf192::ONE, true);
        self.launch(step, 0, |launch| weighing.sum_to(sums, launch, &BITS, &[Gf192::ONE; 4]));
    }
}
