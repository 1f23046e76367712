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

use super::arguments::Offset;
use super::launch::{Launch, Queued};
use super::layout::{BIT_COLUMNS, ELEMENT, GRID_COLUMNS, LINE, SHARE_BLOCKS, ScratchAllocator};
use super::passes::{Collect, ColumnSums, FetchSum, Planes, Slice, TabulateEq, WeighBits, WeighGrid};
use crate::Program;

/// The words that a warp writes for a column.
const COLUMN_WORDS: usize = 3 * 8;

/// The points at which a lane is evaluated, grouped into columns.
struct Points {
    columns: Vec<u32>,
    /// Where each point's sum is: three times its column, plus its index in that column.
    slots: Vec<u32>,
}

impl Points {
    /// A coordinate is a digit below `base`, with 2 for ∞.
    fn new(base: u32, column_count: usize) -> Self {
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
        Self { columns, slots }
    }
}

static BITS: LazyLock<Points> = LazyLock::new(|| Points::new(2, BIT_COLUMNS));
static GRID: LazyLock<Points> = LazyLock::new(|| Points::new(3, GRID_COLUMNS));

/// The most scratch words for a weighted sum over this many lanes and rows, apart from the rows themselves.
pub(super) fn words(lanes: usize, rows: usize) -> usize {
    let shares = rows.div_ceil(BLOCK_ROWS * SHARE_BLOCKS);
    let sums = (lanes + 1) * (shares * GRID_COLUMNS * COLUMN_WORDS + GRID_POINTS * ELEMENT);
    2 * (ELEMENT + lanes) * rows + sums + 4 * LINE
}

/// The inputs of a weighted sum: rows of lanes, and a weight for each row. The rows are whole blocks.
#[derive(Clone, Copy)]
pub(super) struct WeightedSum {
    pub records: Planes,
    pub weights: Planes,
    free: ScratchAllocator,
}

impl WeightedSum {
    pub fn new(records: Planes, mut free: ScratchAllocator) -> Self {
        assert!(records.stride.is_multiple_of(BLOCK_ROWS), "the rows are whole blocks");
        Self { records, weights: free.planes(ELEMENT, records.stride), free }
    }

    pub fn weigh_by_eq(self, launch: &mut Launch<'_>, point: &[Gf192]) -> Self {
        TabulateEq { table: self.weights.elements(), first: 0, eq: launch.eq(point, self.weights.stride) }
            .queue(self.weights.stride, launch);
        self
    }

    /// Outputs the weighted sum of each bit of the first lanes.
    pub fn output_bits(self, launch: &mut Launch<'_>, lanes: usize) {
        let weigh = |sums, threads, launch: &mut Launch<'_>| WeighBits { sums }.queue(threads, launch);
        let elements = self.sum(launch, &BITS, &vec![Gf192::ONE; lanes], weigh);
        launch.fetch(elements, 64 * lanes * ELEMENT, 0);
    }

    /// Outputs, for each point of the grid, the weighted sum of the lanes' products in χ, each times its lane's factor.
    pub fn output_grid(self, launch: &mut Launch<'_>, factors: &[Gf192]) {
        let weigh = |sums, threads, launch: &mut Launch<'_>| WeighGrid { sums }.queue(threads, launch);
        let elements = self.sum(launch, &GRID, factors, weigh);
        FetchSum { records: elements, count: factors.len(), to: 0 }.queue(GRID_POINTS * ELEMENT, launch);
    }

    /// For each lane that has a factor, leaves the weighted sum over the rows at each point, times that factor.
    fn sum(
        mut self,
        launch: &mut Launch<'_>,
        points: &Points,
        factors: &[Gf192],
        weigh: impl FnOnce(ColumnSums, usize, &mut Launch<'_>),
    ) -> Offset {
        let (planes, blocks) = (ELEMENT + self.records.width, self.weights.stride / BLOCK_ROWS);
        let sliced = self.free.take(blocks * planes * BLOCK_ROWS);
        Slice { weights: self.weights, records: self.records, sliced }.queue(blocks * planes * 16, launch);

        // A workgroup never straddles two shares.
        let columns = points.columns.len();
        let lanes = factors.len().next_multiple_of((Program::Proofs.workgroup() as usize).div_ceil(4 * columns));
        let (share_count, share_words) = (blocks.div_ceil(SHARE_BLOCKS), lanes * columns * COLUMN_WORDS);
        let shares = self.free.take(share_count * share_words);
        let sums = ColumnSums { sliced, planes, blocks, lanes, columns: launch.words(&points.columns), shares };
        weigh(sums, share_count * lanes * columns * 4, launch);

        let count = factors.len() * points.slots.len();
        let (slots, factors) = (launch.words(&points.slots), launch.elements(factors));
        let elements = self.free.take(count * ELEMENT);
        Collect { shares, share_count, share_words, columns, points: points.slots.len(), slots, factors, elements }
            .queue(count, launch);
        elements
    }
}
