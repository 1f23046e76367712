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
#[expect(missing_docs, reason = "each variant is its type")]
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
        let (rows, cells) = match self {
            Self::ChainWalk(walk) => walk_size(walk),
            Self::MerklePath(path) => path_size(path),
            Self::Signature(signature) => return signature.size(),
        };
        CircuitSize { rows, cells, ..CircuitSize::default() }
    }
}

/// The message of a cohort's node: two hashes, each with its sums.
pub(crate) fn cohort_node() -> Sponges {
    Sponges::one(COHORT_NODE, 4 * 32, false)
}

/// The rows and the cells that a walk takes.
pub(crate) fn walk_size(walk: &ChainWalk) -> (u64, u64) {
    let public = if matches!(walk.end, WalkEnd::Head(_)) { 1 } else { 2 };
    (walk.hashes(), walk.hashes().saturating_add(public + walk.depth() as u64))
}

/// The rows and the cells that a path takes.
pub(crate) fn path_size(MerklePath { start, tree, .. }: &MerklePath) -> (u64, u64) {
    let node = cohort_node();
    let (rows, cells) = match start {
        &PathStart::HiddenLeaf(length) => {
            (Sponges::one(LEAF, length, true).blocks(), Sponges::one(LEAF, length, true).slots())
        }
        _ => (0, 1),
    };
    let (node_rows, node_cells) =
        if matches!(tree, TreeKind::Cohort { .. }) { (node.blocks(), node.slots() + SUM_CELLS) } else { (1, 1) };
    let nodes = tree.node_count();
    ((rows + node_rows * nodes) as u64, (cells + node_cells * nodes + tree.depth()) as u64)
}
