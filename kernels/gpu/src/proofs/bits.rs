//! Weighted sums of bits, where each row's weight is a field element.
//!
//! Such a sum is a product of two bit matrices: (192 weight bits × rows) times (rows × evaluation points). A block of
//! rows is therefore first *bit-sliced*: each bit of a weight or of a lane gets 16 words, with one bit for each row.
//!
//! A *column* is the two or three points that differ only in the lowest coordinate of `z`: 0, 1 and, on the grid, ∞. It
//! is described by one word, whose low byte is `z` and whose next byte marks the coordinates that are ∞. Each warp takes
//! eight columns and a share of the blocks. It writes eight words for each point: bit `j` of word `g` is bit `8j + g`
//! of the sum.

use std::sync::LazyLock;

use proofhouse_kernels::binary::Gf192;
use proofhouse_proving_kernels::{BLOCK_ROWS, GRID_POINTS};

use super::launch::{Launch, elements_of};
use super::layout::{BIT_COLUMNS, ELEMENT, GRID_COLUMNS, LINE, Planes, SHARE_BLOCKS, ScratchAllocator};
use super::session::Session;
use crate::Program;

/// The words that a warp writes for a column.
const COLUMN_WORDS: usize = 3 * 8;

/// The points at which a lane is evaluated, grouped into columns.
struct Points {
    kernel: &'static str,
    columns: Vec<u32>,
    /// Where each point's sum is: three times its column, plus its index in that column.
    slots: Vec<u32>,
}

impl Points {
    /// A coordinate is a digit below `base`, with 2 for ∞.
    fn new(kernel: &'static str, base: u32, column_count: usize) -> Self {
        let bits_at =
            |upper: u32, digit| (0..5).map(|at| u32::from(upper / base.pow(at) % base == digit) << (at + 1)).sum();
        // Each ∞ doubles a column's cost, and a warp is as slow as its slowest column, so columns of like cost go
        // together. In CUDA an ∞ in the top coordinate costs nothing.
        let mut uppers: Vec<_> = (0..base.pow(5)).map(|upper| (upper, bits_at(upper, 1), bits_at(upper, 2))).collect();
        uppers.sort_by_key(|&(_, _, free): &(u32, u32, u32)| ((free & 31).count_ones(), free));
        let mut columns = vec![0; column_count];
        let mut slots = vec![0; base.pow(6) as usize];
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

/// The most scratch words for a weighted sum over this many lanes and rows.
pub(super) fn words(lanes: usize, rows: usize) -> usize {
    let shares = rows.div_ceil(BLOCK_ROWS * SHARE_BLOCKS);
    let sums = (lanes + 1) * (shares * GRID_COLUMNS * COLUMN_WORDS + GRID_POINTS * ELEMENT);
    2 * (ELEMENT + lanes) * rows + sums + LINE
}

/// The inputs of a weighted sum: rows of lanes, and a weight for each row.
struct WeightedSum {
    records: Planes,
    weights: Planes,
    free: ScratchAllocator,
}

impl WeightedSum {
    fn new(records: Planes, mut free: ScratchAllocator) -> Self {
        Self { records, weights: free.planes(ELEMENT, records.stride), free }
    }

    fn weigh_by_eq(&self, launch: &mut Launch<'_>, point: &[Gf192]) {
        assert!(self.weights.stride <= 1 << point.len(), "the point has too few coordinates for the rows");
        launch.pass("tabulate_eq", self.weights.stride).planes(self.weights).eq(point);
    }

    /// For each lane that has a factor, outputs the weighted sum over the rows at each point, times that factor. The
    /// results of `lanes_per_sum` lanes are added into one.
    fn finish(mut self, launch: &mut Launch<'_>, points: &Points, factors: &[Gf192], lanes_per_sum: usize) {
        let words = factors.len() * points.slots.len() * ELEMENT;
        let elements = self.free.take(words);
        let columns = points.columns.len();
        let planes = ELEMENT + self.records.width;
        // A workgroup never straddles two shares.
        let lanes = factors.len().next_multiple_of((Program::Proofs.workgroup() as usize).div_ceil(4 * columns));
        let blocks = self.weights.stride / BLOCK_ROWS;
        let sliced = self.free.take(blocks * planes * BLOCK_ROWS);
        launch
            .pass("slice", blocks * planes * 16)
            .planes(self.weights)
            .planes(self.records)
            .word(planes)
            .offset(sliced);

        let shares = blocks.div_ceil(SHARE_BLOCKS);
        let share_words = lanes * columns * COLUMN_WORDS;
        let sums = self.free.take(shares * share_words);
        let pass = launch.pass(points.kernel, shares * lanes * columns * 4).offset(sliced);
        pass.word(planes).word(blocks).word(lanes).words(&points.columns).offset(sums);
        if shares > 1 {
            launch.add_up(sums, shares, share_words, false);
        }

        let pass = launch.pass("collect", factors.len() * points.slots.len()).offset(sums).word(columns);
        pass.word(points.slots.len()).words(&points.slots).elements(factors).offset(elements);
        launch.add_up(elements, lanes_per_sum, words / lanes_per_sum, true);
    }
}

impl Session<'_> {
    pub(super) fn columns(&mut self, undo_linear: bool, point: &[Gf192]) -> Vec<Gf192> {
        let states = self.states;
        let weighted = WeightedSum::new(self.states, self.free);
        elements_of(&self.launch("columns", 1600 * ELEMENT, |launch| {
            if undo_linear {
                launch.pass("undo_linear", states.stride).planes(states);
            }
            weighted.weigh_by_eq(launch, point);
            weighted.finish(launch, &BITS, &[Gf192::ONE; 25], 1);
        }))
    }

    pub(super) fn undo_chi(&mut self, constant: u64, weights: &[Gf192; 25], point: &[Gf192]) -> Vec<Gf192> {
        let states = self.states;
        let weighted = WeightedSum::new(self.states, self.free);
        // The last round's claim reads only the first few lanes.
        let lanes = weights.iter().rposition(|&weight| weight != Gf192::ZERO).unwrap_or(0) + 1;
        elements_of(&self.launch("grid", GRID_POINTS * ELEMENT, |launch| {
            let [low, high] = [constant as u32, (constant >> 32) as u32].map(|word| word as usize);
            launch.pass("undo_chi", 10 * states.stride).planes(states).word(low).word(high);
            weighted.weigh_by_eq(launch, point);
            weighted.finish(launch, &GRID, &weights[..lanes], lanes);
        }))
    }
}
