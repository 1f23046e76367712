//! What a proof must show, and the room that each such task takes.

use proofhouse_ledger::tree::LEAF;
use proofhouse_ledger::{COHORT_NODE, ChainWalk, MerklePath, PathStart, TreeKind, WalkEnd};

use crate::signatures::SignatureTask;
use crate::size::CircuitSize;
use crate::sponges::Sponges;

/// A cohort node's sums are two cells, and one more for the bytes that fall in its second block.
pub(crate) const SUM_CELLS: usize = 3;

/// What a proof must show.
#[derive(Clone, Debug)]
pub enum Task {
    ChainWalk(ChainWalk),
    MerklePath(MerklePath),
    Signature(SignatureTask),
}

impl Task {
    /// The signature, if it is one.
    pub fn signature(&self) -> Option<&SignatureTask> {
        if let Self::Signature(signature) = self { Some(signature) } else { None }
    }

    /// What it takes in one segment.
    pub fn size(&self) -> CircuitSize {
        let cells = match self {
            Self::ChainWalk(walk) => walk_cells(walk),
            Self::MerklePath(path) => path_cells(path),
            Self::Signature(signature) => return signature.size(),
        };
        CircuitSize { cells, gates: 0 }
    }
}

/// The message of a cohort's node: two hashes, each with its sums.
pub(crate) fn cohort_node() -> Sponges {
    Sponges::one(COHORT_NODE, 4 * 32, false)
}

/// Each hash has a cell, and so have the value, a checkpoint's index and its siblings.
pub(crate) fn walk_cells(walk: &ChainWalk) -> u64 {
    let public = if matches!(walk.end, WalkEnd::Head(_)) { 1 } else { 2 };
    walk.hashes().saturating_add(public + walk.depth() as u64)
}

pub(crate) fn path_cells(MerklePath { start, tree, .. }: &MerklePath) -> u64 {
    let for_start =
        if let &PathStart::HiddenLeaf(length) = start { Sponges::one(LEAF, length, true).slots() } else { 1 };
    let for_node = if matches!(tree, TreeKind::Cohort { .. }) { cohort_node().slots() + SUM_CELLS } else { 1 };
    (for_start + for_node * tree.node_count() + tree.depth()) as u64
}
