//! Many weighted sums at once. If they are too few to fill the device, each is cut into shares.

use proofhouse_kernels::binary::Gf192;
use proofhouse_proving_kernels::BlockSums;

use super::arguments::Sent;
use super::launch::{Launch, Queued};
use super::layout::{ELEMENT, LINE, ScratchAllocator, THREADS_TO_FILL_DEVICE};
use super::passes::{Elements, FetchSum, Sums, WeighElements};

/// A share has at least this many terms, so that adding up the shares stays the smaller task.
const MIN_SHARE: usize = 32;

/// The terms in a share, if this many threads work on each share.
pub(super) fn share_length(threads: usize, terms: usize) -> usize {
    terms.div_ceil(THREADS_TO_FILL_DEVICE.div_ceil(threads)).max(MIN_SHARE)
}

/// The most shares that those terms are then in, or that fewer are.
pub(super) fn most_shares(threads: usize, terms: usize) -> usize {
    THREADS_TO_FILL_DEVICE.div_ceil(threads).min(terms.div_ceil(MIN_SHARE))
}

/// The most scratch words for the shares of some sums, in so many sets, that together take this many items.
pub(super) fn words(sums: usize, sets: usize, items: usize) -> usize {
    ELEMENT * (sums + (sets * THREADS_TO_FILL_DEVICE).min(items / MIN_SHARE)) + sets * LINE
}

/// Which items the sums take: `first + sum·sum_stride + term·term_stride`.
#[derive(Clone, Copy)]
pub(super) struct Strided {
    pub count: usize,
    pub terms: usize,
    pub first: usize,
    pub sum_stride: usize,
    pub term_stride: usize,
}

impl Strided {
    /// The sums down the columns of a matrix that is stored row by row.
    pub fn columns(first: usize, rows: usize, columns: usize) -> Self {
        Self { count: columns, terms: rows, first, sum_stride: 1, term_stride: columns }
    }

    /// The sums along its rows.
    pub fn rows(rows: usize, columns: usize) -> Self {
        Self { count: rows, terms: columns, first: 0, sum_stride: columns, term_stride: 1 }
    }

    /// Such sums over this many blocks, and their weights.
    pub fn of_blocks(sums: BlockSums<'_>, blocks: usize) -> (Self, &[Gf192]) {
        match sums {
            BlockSums::ByPlace(weights) => (Self::columns(0, blocks, 64), &weights[..blocks]),
            BlockSums::ByBlock(weights) => (Self::rows(blocks, 64), &weights[..64]),
        }
    }

    /// The arguments for making shares of `share` terms.
    pub fn in_shares(self, weights: Sent, share: usize, shares: Elements) -> Sums {
        let Self { count, terms, first, sum_stride, term_stride } = self;
        Sums { count, terms, first, sum_stride, term_stride, weights, share, shares }
    }

    /// Allocates the shares. Returns what makes them, and what then outputs the sums from word `to` on, each with its threads.
    pub fn passes(self, weights: Sent, free: &mut ScratchAllocator, to: usize) -> ((Sums, usize), (FetchSum, usize)) {
        let share = share_length(self.count, self.terms);
        let count = self.terms.div_ceil(share);
        let records = free.take(ELEMENT * self.count * count);
        let sums = self.in_shares(weights, share, Elements::packed(records));
        ((sums, self.count * count), (FetchSum { records, count, to }, ELEMENT * self.count))
    }

    /// Outputs these sums of some elements, from word `to` on.
    pub fn output_of_elements(
        self,
        launch: &mut Launch<'_>,
        elements: Elements,
        (weights, mut free): (&[Gf192], ScratchAllocator),
        to: usize,
    ) {
        let ((sums, threads), fetch) = self.passes(launch.elements(weights), &mut free, to);
        WeighElements { elements, sums }.queue(threads, launch);
        launch.together([fetch]);
    }
}
