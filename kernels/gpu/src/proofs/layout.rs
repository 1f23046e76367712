//! The sizes that the proving kernels share with the host, and places in scratch.

use proofhouse_kernels::binary::{BLOCK_ROWS, Netlist};

use crate::kernels::layout::shared;

shared! {
    /// A place is a multiple of this many words, and is passed divided by it, so that 32 bits reach past 16 GiB.
    LINE = 32;
    BLOCK = BLOCK_ROWS;
    /// The blocks that one warp weighs.
    SHARE_BLOCKS = 32;
    /// The 3⁵ settings of the upper five bits of `z`, rounded up to whole workgroups.
    GRID_COLUMNS = 256;
    BIT_COLUMNS = 32;
    /// For eight nibbles and three limbs, 16 sums of two words.
    TERM_WORDS = 8 * 3 * 16 * 2;
    /// A form's table; its lanes in a row of five, and above them whether the table has been started; their coefficients.
    FORM_PART = 2 + 5 * ELEMENT;
    /// The stages of the additive transform that one thread does between reading its symbols and writing them.
    PASS_STAGES = 4;
    FIRST_INPUT = Netlist::FIRST_INPUT;
    /// The terms that one thread weighs, and the instances that it weighs them in.
    SHARE_TERMS = 256;
    SHARE_INSTANCES = 8;
    /// A round's numbers are added up in this many places, so that atomic operations seldom meet.
    BUCKETS = 32;
    /// What a row of a matrix adds to a sum: its one entry, its factors' products, or their parents in a tree.
    FORM_LINEAR = 0;
    FORM_PRODUCT = 1;
    FORM_PARENT = 2;
    /// The workgroups in one dimension that every wgpu device takes. A wider pass is dispatched in rows of this many.
    DISPATCH_WIDTH = 65535;
}

/// The threads that act as one.
pub(super) const WARP: usize = 32;

/// The words of a field element.
pub(super) const ELEMENT: usize = 6;

/// A word of scratch at a multiple of [`LINE`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place(pub usize);

/// Records of `width` words, with an array for each word.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Planes {
    pub start: Place,
    pub stride: usize,
    pub width: usize,
}

impl Planes {
    /// The records that are these words of each.
    pub fn part(self, first: usize, width: usize) -> Self {
        Self { start: Place(self.start.0 + first * self.stride), width, ..self }
    }
}

/// The scratch that nothing has taken yet. Whatever is taken from a copy is free again once that copy is gone.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Free {
    next: usize,
    end: usize,
}

impl Free {
    pub fn new(words: usize) -> Self {
        Self { next: 0, end: words }
    }

    /// Every place that a kernel is given comes from here, which is what keeps it within its buffer.
    pub fn take(&mut self, words: usize) -> Place {
        let place = Place(self.next);
        self.next += words.next_multiple_of(LINE);
        assert!(self.next <= self.end, "the segment is larger than the size that it was given");
        place
    }

    pub fn planes(&mut self, width: usize, entries: usize) -> Planes {
        let stride = entries.next_multiple_of(LINE);
        Planes { start: self.take(width * stride), stride, width }
    }
}
