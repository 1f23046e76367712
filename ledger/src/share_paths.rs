//! The hashing behind a share: up its row's tree, and then up the tree of all the lines.

use crate::data_square::{Axis, axis_leaf, data_root, share_message};
use crate::hash::sha3_256;
use crate::tree::PathBits;
use crate::verdict::require;
use crate::{Digest, Rejection};

/// A share's two paths, which have the lengths of its square.
#[derive(Clone, Copy, Debug)]
pub struct SharePaths<'a> {
    /// The share.
    pub symbol: u64,
    /// Its row.
    pub row: usize,
    /// Half the square's width.
    pub k: usize,
    /// Where the paths must lead.
    pub data_root: Digest,
    /// The shape of the path in the row, and of the row's path among the lines.
    pub bits: [PathBits; 2],
    /// Their siblings, leaf upward.
    pub siblings: [&'a [Digest]; 2],
}

impl SharePaths<'_> {
    /// The Keccak-f that they take.
    pub fn hashes(&self) -> u64 {
        3 + (self.bits[0].depth() + self.bits[1].depth()) as u64
    }

    /// The root that each path leads to.
    pub fn roots(&self) -> [Digest; 2] {
        let row_root = self.bits[0].root(sha3_256(&share_message(self.symbol)), self.siblings[0]);
        [row_root, self.bits[1].root(axis_leaf(Axis::Row, self.row, &row_root), self.siblings[1])]
    }

    /// Does the hashing plainly.
    pub(crate) fn judge(&self) -> Result<(), Rejection> {
        self.conclude(data_root(self.k, &self.roots()[1]))
    }

    /// The verdict, given the last hash.
    pub fn conclude(&self, reached: Digest) -> Result<(), Rejection> {
        require(reached == self.data_root, "the paths do not lead to the data root")
    }
}
