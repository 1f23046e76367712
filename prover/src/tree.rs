//! The shape of a job's tree of proofs.

use std::fmt;
use std::ops::Range;

use proofhouse_protocol::dimensions::CHILDREN;
use serde::{Deserialize, Serialize};

/// A leaf, a node or the seal, by its place in its tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Piece {
    /// The leaves are level 0.
    pub level: u32,
    /// Its place in its level.
    pub index: usize,
}

/// The tree over this many leaves. Each node has four children, but the last of a level may have fewer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tree(pub usize);

impl Piece {
    /// The node that it is a child of, unless it is the top.
    pub fn parent(self) -> Self {
        Self { level: self.level + 1, index: self.index / CHILDREN }
    }
}

impl fmt::Display for Piece {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.level {
            0 => write!(f, "leaf {}", self.index),
            level => write!(f, "node {} of level {level}", self.index),
        }
    }
}

impl Tree {
    /// The pieces of a level.
    pub fn width(self, level: u32) -> usize {
        self.0.div_ceil(CHILDREN.saturating_pow(level))
    }

    /// The seal, or else the lone leaf.
    pub fn top(self) -> Piece {
        Piece { level: self.0.next_power_of_two().ilog2().div_ceil(CHILDREN.ilog2()), index: 0 }
    }

    /// Every piece, level by level.
    pub fn pieces(self) -> impl Iterator<Item = Piece> {
        (0..=self.top().level).flat_map(move |level| (0..self.width(level)).map(move |index| Piece { level, index }))
    }

    /// Whether it has this piece.
    pub fn has(self, piece: Piece) -> bool {
        piece.level <= self.top().level && piece.index < self.width(piece.level)
    }

    /// A piece's children, of which a leaf has none.
    pub fn children(self, piece: Piece) -> impl Iterator<Item = Piece> {
        let level = piece.level.checked_sub(1);
        level.into_iter().flat_map(move |level| self.under(piece, level).map(move |index| Piece { level, index }))
    }

    /// The places of a piece's descendants at a level, which is no higher than its own.
    pub fn under(self, piece: Piece, level: u32) -> Range<usize> {
        let each = CHILDREN.pow(piece.level - level);
        piece.index * each..((piece.index + 1) * each).min(self.width(level))
    }
}
