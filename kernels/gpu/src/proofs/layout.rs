//! The constants that the proving kernels share with the host, and the allocation of scratch.

use proofhouse_kernels::binary::{BLOCK_ROWS, Netlist};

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
    /// The stages of the additive transform that one thread does between reading its symbols and writing them.
    PASS_STAGES = 4;
    FIRST_INPUT = Netlist::FIRST_INPUT;
    /// The number of terms that one thread sums, and the number of instances that it does so for.
    SHARE_TERMS = 256;
    SHARE_INSTANCES = 8;
    /// A round's sums are accumulated in this many buckets, so that atomic operations seldom contend.
    BUCKETS = 32;
    /// What a matrix row adds to a sum: its only entry, the products of its factors, or their parents in a product tree.
    FORM_LINEAR = 0;
    FORM_PRODUCT = 1;
    FORM_PARENT = 2;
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

impl Planes {
    /// A view of `width` of the planes, starting at `first`.
    pub fn part(self, first: usize, width: usize) -> Self {
        Self { start: Offset(self.start.0 + first * self.stride), width, ..self }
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

    /// Allocates words. Every offset that a kernel gets comes from here, so this check keeps kernels within scratch.
    pub fn take(&mut self, words: usize) -> Offset {
        let offset = Offset(self.next);
        self.next += words.next_multiple_of(LINE);
        assert!(self.next <= self.end, "the segment is larger than the size that it was given");
        offset
    }

    pub fn planes(&mut self, width: usize, entries: usize) -> Planes {
        let stride = entries.next_multiple_of(LINE);
        Planes { start: self.take(width * stride), stride, width }
    }
}
