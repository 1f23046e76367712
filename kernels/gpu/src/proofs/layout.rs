//! The constants that the proving kernels share with the host, and the allocation of scratch.

use proofhouse_kernels::keccak::turbo;
use proofhouse_proving_kernels::{BLOCK_ROWS, Levels};

use super::arguments::Offset;
use super::passes::{Elements, Planes};
use crate::kernels::layout::shared;

shared! {
    /// The alignment of scratch, in words.
    LINE = 32;
    BLOCK = BLOCK_ROWS;
    /// The blocks that one warp sums.
    SHARE_BLOCKS = 32;
    /// The 3⁵ settings of the upper five bits of `z`, rounded up to whole workgroups.
    GRID_COLUMNS = 256;
    BIT_COLUMNS = 32;
    /// For eight nibbles and three limbs, 16 sums of two words.
    TERM_WORDS = 8 * 3 * 16 * 2;
    /// The words of one part of a form: its table, a mask of five lanes with an "add to the table" bit above it, and
    /// the lanes' coefficients.
    FORM_PART = 2 + 5 * ELEMENT;
    /// A round's sums are accumulated in this many buckets, so that atomic operations seldom contend.
    BUCKETS = 32;
    /// The workgroups in one dimension that every wgpu device takes. A wider pass is dispatched in rows of this many.
    DISPATCH_WIDTH = 65535;
    /// The groups of instances that one workgroup takes through a chip's gates.
    SHEET_GROUPS = 8;
    AND_GATE = Levels::AND as usize;
    /// The bits of an index that each table of an `eq` stands for. Short tables cost little to make and to send.
    EQ_BITS = 6;
    TURBO_ROUNDS = turbo::ROUNDS;
    TURBO_PADDING_LOW = turbo::PADDING as u32 as usize;
    TURBO_PADDING_HIGH = (turbo::PADDING >> 32) as usize;
}

/// The threads in a warp.
pub(super) const WARP: usize = 32;

/// The words of a field element.
pub(super) const ELEMENT: usize = 6;

/// About how many threads fill a large GPU. Smaller passes split their sums among more threads.
pub(super) const THREADS_TO_FILL_DEVICE: usize = 1 << 17;

/// The words between the planes of this many entries. Short planes are aligned only for the widest access.
pub(super) fn stride_for(entries: usize) -> usize {
    entries.next_multiple_of(if entries < LINE { 4 } else { LINE })
}

impl Planes {
    /// One plane of this many words.
    pub fn flat(start: Offset, words: usize) -> Self {
        Self { start, stride: words, width: 1 }
    }

    /// `width` of the planes, from this one on.
    pub fn part(self, first: usize, width: usize) -> Self {
        assert!(first + width <= self.width, "those planes exist");
        Self { start: self.start.after(first * self.stride), width, ..self }
    }

    /// The table of elements in the first six planes.
    pub fn elements(self) -> Elements {
        Elements { start: self.start, step: 1, stride: self.stride }
    }
}

impl Elements {
    /// Elements that lie one after another.
    pub fn packed(start: Offset) -> Self {
        Self { start, step: ELEMENT, stride: 1 }
    }
}

/// A bump allocator for scratch. What is allocated from a copy is free again once that copy is dropped.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ScratchAllocator {
    next: usize,
    end: usize,
}

impl ScratchAllocator {
    pub fn new(words: usize) -> Self {
        Self { next: 0, end: words }
    }

    /// The words that are not taken.
    pub fn left(self) -> usize {
        self.end - self.next
    }

    /// Allocates words. Every offset that a kernel gets comes from here, so this check keeps kernels within scratch.
    pub fn take(&mut self, words: usize) -> Offset {
        let offset = Offset(self.next);
        self.next += words.next_multiple_of(LINE);
        assert!(self.next <= self.end, "the piece is larger than the device was taken for");
        offset
    }

    pub fn planes(&mut self, width: usize, entries: usize) -> Planes {
        let stride = stride_for(entries);
        Planes { start: self.take(width * stride), stride, width }
    }
}
