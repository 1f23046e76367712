//! A Pulse's data root: its blob as a square of symbols, extended by Reed–Solomon, with a tree over each row and column.

use thiserror::Error;

use crate::hash::{Digest, Domain, sha3_256};

/// Symbols are in the field of this prime.
pub const MODULUS: u64 = 0xFFFF_FFFF_0000_0001;
/// The root of unity of order `n` is this to the power `(MODULUS − 1) / n`.
pub const GENERATOR: u64 = 7;
/// The domain of a share's hash, over `be64(symbol)`. That hash is itself a leaf's.
pub const SHARE: Domain = Domain("sion/da/share");
/// The domain of a line's leaf, over the parts `u8 axis`, `be32 index` and the line's root.
pub const AXIS_ROOT: Domain = Domain("sion/da/axis-root");
/// The domain of the data root, over the parts `be32 k` and the root of the lines' leaves.
pub const DATA_ROOT: Domain = Domain("sion/da/data-root");

const SYMBOL_BYTES: usize = 7;
const MAX_SIDE: usize = 2048;
/// The longest blob. Its length takes one symbol of the largest square.
pub const MAX_BLOB_BYTES: usize = SYMBOL_BYTES * (MAX_SIDE * MAX_SIDE - 1);

/// A blob that no square holds.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[error("the blob has {0} bytes, and the largest square holds {MAX_BLOB_BYTES}")]
pub struct BlobTooLong(pub usize);

/// The direction of a line of the square.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the usual meaning")]
pub enum Axis {
    Row = 0,
    Column = 1,
}

/// `k`, the side of a blob's square before it is extended.
pub fn side(blob_bytes: usize) -> Result<usize, BlobTooLong> {
    let symbols = 1 + blob_bytes.div_ceil(SYMBOL_BYTES);
    (1..=MAX_SIDE.ilog2()).map(|bits| 1 << bits).find(|side| side * side >= symbols).ok_or(BlobTooLong(blob_bytes))
}

/// Whether some blob's square has this side.
pub(crate) fn is_side(side: usize) -> bool {
    side.is_power_of_two() && (2..=MAX_SIDE).contains(&side)
}

/// About how many hashes a square of this side takes: one for each share, and one for each node of its lines' trees.
pub fn hashes(side: usize) -> u64 {
    12 * (side as u64).pow(2)
}

/// A symbol of the square, counted row by row. Those past the blob are zero.
pub fn symbol(blob: &[u8], index: usize) -> u64 {
    let Some(chunk) = index.checked_sub(1) else { return blob.len() as u64 };
    let byte = |at: usize| blob.get(SYMBOL_BYTES * chunk + at).copied().unwrap_or(0);
    (0..SYMBOL_BYTES).fold(0, |symbol, at| symbol << 8 | u64::from(byte(at)))
}

/// The bytes hashed for a share's leaf.
pub fn share_message(symbol: u64) -> Vec<u8> {
    SHARE.message(&[&symbol.to_be_bytes()])
}

/// A leaf's hash in the tree over the lines' roots, where all the rows come first.
pub fn axis_leaf(axis: Axis, index: usize, root: &Digest) -> Digest {
    sha3_256(&axis_message(axis, index, root))
}

/// The bytes hashed for that leaf.
pub fn axis_message(axis: Axis, index: usize, root: &Digest) -> Vec<u8> {
    AXIS_ROOT.message_of_parts(&[&[axis as u8], &(index as u32).to_be_bytes(), root])
}

/// The data root, from the root of that tree.
pub fn data_root(side: usize, axis_root: &Digest) -> Digest {
    sha3_256(&data_root_message(side, axis_root))
}

/// The bytes hashed for the data root.
pub fn data_root_message(side: usize, axis_root: &Digest) -> Vec<u8> {
    DATA_ROOT.message_of_parts(&[&(side as u32).to_be_bytes(), axis_root])
}
