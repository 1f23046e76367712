//! Tables of field elements, and the passes that fold and sum them. A round's pass applies the previous round's fold.

use proofhouse_kernels::binary::Gf192;

use super::arguments::Offset;
use super::launch::{Launch, Queued};
use super::layout::{ELEMENT, LINE, ScratchAllocator, THREADS_TO_FILL_DEVICE, WARP, stride_for};
use super::passes::{Eq, FetchRecords, Fold, Planes, ProductRound, Source, SumRound};

/// The scratch words for this many tables, and for their folds.
pub(super) fn words(count: usize, entries: usize) -> usize {
    ELEMENT * count * (stride_for(entries) + stride_for(entries.div_ceil(2))) + 2 * LINE
}

/// The tables of a sum of products. Each consecutive pair is multiplied, and an odd last table is added as it is.
#[derive(Clone, Copy)]
pub(super) struct Tables {
    pub planes: Planes,
    pub entries: usize,
    /// Where the next fold goes.
    spare: Offset,
    /// The fold that is yet to make them: the tables before it, their entries, and its challenge.
    pending: Option<(Planes, usize, Gf192)>,
}

impl Tables {
    pub fn new(count: usize, entries: usize, free: &mut ScratchAllocator) -> Self {
        let planes = free.planes(ELEMENT * count, entries);
        Self { planes, entries, spare: free.planes(planes.width, entries.div_ceil(2)).start, pending: None }
    }

    pub fn count(self) -> usize {
        self.planes.width / ELEMENT
    }

    /// The tables with their lowest variable bound. Exactly one of the passes below must then make them.
    pub fn folded(self, challenge: Gf192) -> Self {
        let entries = self.entries.div_ceil(2);
        let planes = Planes { start: self.spare, stride: stride_for(entries), ..self.planes };
        Self { planes, entries, spare: self.planes.start, pending: Some((self.planes, self.entries, challenge)) }
    }

    fn source(self, launch: &mut Launch<'_>) -> Source {
        let (tables, entries, challenge) = self.pending.unwrap_or((self.planes, self.entries, Gf192::ZERO));
        Source { tables, entries, challenge: launch.elements(&[challenge]), folded: self.planes }
    }

    /// Adds a round's value at 1 and its leading coefficient to the output. Each pair has a weight in `eq`.
    pub fn sum(self, launch: &mut Launch<'_>, eq: Eq) {
        let pairs = self.entries.div_ceil(2);
        let strands = THREADS_TO_FILL_DEVICE.div_ceil(pairs).min(self.count().div_ceil(2));
        SumRound { source: self.source(launch), folds: self.pending.is_some(), pairs, strands, eq }
            .queue(strands * pairs.next_multiple_of(WARP), launch);
    }

    /// Adds the constant and the leading coefficient of a round of two tables' product to the output.
    pub fn sum_product(self, launch: &mut Launch<'_>) {
        let pairs = self.entries.div_ceil(2);
        ProductRound { source: self.source(launch), folds: self.pending.is_some(), pairs }
            .queue(pairs.next_multiple_of(WARP), launch);
    }

    /// The tables once a pass has made them.
    pub fn made(self) -> Self {
        Self { pending: None, ..self }
    }

    /// Only applies the pending fold.
    pub fn make(self, launch: &mut Launch<'_>) {
        if self.pending.is_some() {
            Fold { source: self.source(launch) }.queue(self.count() * self.entries, launch);
        }
    }

    /// Outputs the first entry of each table, then the second, and so on, from word `to` on.
    pub fn fetch(self, launch: &mut Launch<'_>, to: usize) {
        self.make(launch);
        FetchRecords { planes: self.planes, first: 0, to }.queue(self.planes.width * self.entries, launch);
    }
}
