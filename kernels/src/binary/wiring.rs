//! How rows of Keccak-f meet cells of 256 bits.

use std::borrow::Cow;
use std::ops::Range;

use super::Gf192;

/// The rows that every pass takes at a time. A count of rows is a multiple of this.
pub const BLOCK_ROWS: usize = 512;

/// Links between a window of the state and the same number of bytes at the start of a cell.
#[derive(Clone, Debug)]
pub struct Port {
    /// At most 32 of the state's 200 bytes.
    pub window: Range<usize>,
    /// Which rows meet which cells.
    pub links: Vec<Links>,
}

/// Row `row + i` meets cell `cell + i`, for each `i` below `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct Links {
    pub row: usize,
    pub cell: usize,
    pub count: usize,
}

/// `Σ_link eq(point, row) · Σᵢ bits[i]·(bit i of the cell)`.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the type's equation defines them")]
pub struct Reading<'a> {
    pub links: Cow<'a, [Links]>,
    pub point: Vec<Gf192>,
    pub bits: Vec<Gf192>,
}

/// What makes each row's input: constants and linked cells, added to zero.
#[derive(Clone, Copy, Debug)]
pub struct Inputs<'a> {
    /// A multiple of [`BLOCK_ROWS`].
    pub rows: usize,
    /// States that are added to ranges of rows.
    pub constants: &'a [(Range<usize>, [u8; 200])],
    /// Cells that are added to windows.
    pub ports: &'a [Port],
}

impl Port {
    /// A port with no links yet.
    pub fn new(window: Range<usize>) -> Self {
        debug_assert!(window.len() <= 32 && window.end <= 200);
        Self { window, links: Vec::new() }
    }

    /// Links `count` rows from `row` to as many cells from `cell`.
    pub fn link(&mut self, row: usize, cell: usize, count: usize) {
        if count > 0 {
            self.links.push(Links { row, cell, count });
        }
    }

    /// The window's bits among the state's 1,600.
    pub fn bits(&self) -> Range<usize> {
        8 * self.window.start..8 * self.window.end
    }
}

impl Links {
    /// Each row with its cell.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        (self.row..self.row + self.count).zip(self.cell..)
    }

    /// The same links, in runs that cross no multiple of this many rows.
    pub fn cut_at(mut self, rows: usize) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let (first, count) = (self, self.count.min(rows - self.row % rows));
            self = Self { row: self.row + count, cell: self.cell + count, count: self.count - count };
            (count > 0).then_some(Self { count, ..first })
        })
    }
}

impl Reading<'_> {
    /// This reading times a factor.
    pub fn scaled(mut self, factor: Gf192) -> Self {
        self.bits.iter_mut().for_each(|bit| *bit *= factor);
        self
    }
}
