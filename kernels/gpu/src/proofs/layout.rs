//! The constants that the proving kernels share with the host, and the allocation of scratch.

use proofhouse_proving_kernels::BLOCK_ROWS;

use crate::kernels::layout::shared;

shared! {
    /// The alignment of scratch, in words. Offsets are passed in lines, so that 32 bits reach past 16 GiB.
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
}

/// The threads in a warp.
pub(super) const WARP: usize = 32;

/// The words of a field element.
pub(super) const ELEMENT: usize = 6;

/// An offset into scratch, in words. It is a multiple of [`LINE`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Offset(pub usize);

/// Records of `width` words, stored as a struct of arrays: plane `i` holds word `i` of every record.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Planes {
    pub start: Offset,
    pub stride: usize,
    pub width: usize,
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

    /// Allocates words. Every offset that a kernel gets comes from here, so this check keeps kernels within scratch.
    pub fn take(&mut self, words: usize) -> Offset {
        let offset = Offset(self.next);
        self.next += words.next_multiple_of(LINE);
        assert!(self.next <= self.end, "the leaf has more rows than the device was taken for");
        offset
    }

    pub fn planes(&mut self, width: usize, entries: usize) -> Planes {
        let stride = entries.next_multiple_of(LINE);
        Planes { start: self.take(width * stride), stride, width }
    }
}
