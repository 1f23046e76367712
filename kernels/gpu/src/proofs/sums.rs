//! Many weighted sums at once. If they are too few to fill the device, each is cut into shares.

use super::arguments::Sent;
use super::launch::{Launch, Queued};
use super::layout::{ELEMENT, LINE, ScratchAllocator, THREADS_TO_FILL_DEVICE};
use super::passes::{FetchSum, Sums};

/// A share has at least this many terms, so that adding up the shares stays the smaller task.
const MIN_SHARE: usize = 32;

/// The terms in a share, if this many threads work on each share.
pub(super) fn share_length(threads: usize, terms: usize) -> usize {
    terms.div_ceil(THREADS_TO_FILL_DEVICE.div_ceil(threads)).max(MIN_SHARE)
}

/// The most scratch words for the shares of this many sums, or of fewer.
pub(super) fn words(count: usize) -> usize {
    ELEMENT * (count + THREADS_TO_FILL_DEVICE) + LINE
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

    /// Outputs the sums from word `to` on. `queue` is given the arguments and the threads of the pass that makes the shares.
    pub fn output(
        self,
        launch: &mut Launch<'_>,
        (weights, mut free): (Sent, ScratchAllocator),
        to: usize,
        queue: impl FnOnce(Sums, usize, &mut Launch<'_>),
    ) {
        let Self { count, terms, first, sum_stride, term_stride } = self;
        let share = share_length(count, terms);
        let threads = count * terms.div_ceil(share);
        let shares = free.take(ELEMENT * threads);
        queue(Sums { count, terms, first, sum_stride, term_stride, weights, share, shares }, threads, launch);
        FetchSum { records: shares, count: threads / count, to }.queue(ELEMENT * count, launch);
    }
}
