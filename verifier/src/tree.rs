//! The ledger's Merkle trees, which have the shape of RFC 9162.

use std::sync::LazyLock;

use proofhouse_kernels::keccak::{Merkle, Path};

use crate::hash::Domain;
use crate::{Digest, Engine};

/// The domain of a leaf's hash.
pub const LEAF: Domain = Domain("sion/mth/leaf");
/// The domain of an inner node's hash, over `left ‖ right`.
pub const NODE: Domain = Domain("sion/mth/node");
/// An inner node, for the batched kernels.
pub const MERKLE: Merkle = Merkle { prefix: *b"\x00\x0dsion/mth/node" };
/// The root of a tree of no leaves.
pub static EMPTY_ROOT: LazyLock<Digest> = LazyLock::new(|| Domain("sion/mth/empty").hash(&[]));

/// Which child of its parent a node is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Its sibling is hashed after it.
    Left,
    /// Its sibling is hashed before it.
    Right,
}

impl Side {
    /// The side for one bit of an index or a key.
    pub fn of(bit: bool) -> Self {
        if bit { Self::Right } else { Self::Left }
    }

    /// `[left, right]` for a node on this side.
    pub fn order<T>(self, node: T, sibling: T) -> [T; 2] {
        match self {
            Self::Left => [node, sibling],
            Self::Right => [sibling, node],
        }
    }
}

/// The way from a leaf up to the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Turns {
    /// Bit `l` is set where the node `l` levels above the leaf is a right child.
    rights: u64,
    depth: u8,
}

impl Turns {
    /// The way up from a root.
    pub const NONE: Self = Self { rights: 0, depth: 0 };

    /// The way up from leaf `index` of `size`, if there is such a leaf.
    pub fn new(index: u64, size: u64) -> Option<Self> {
        (index < size).then(|| {
            let mut turns = Self::NONE;
            let (mut node, mut last) = (index, size - 1);
            while last > 0 {
                // The last node of a level, with no sibling, moves up unhashed.
                if node ^ 1 <= last {
                    turns.rights |= (node & 1) << turns.depth;
                    turns.depth += 1;
                }
                (node, last) = (node / 2, last / 2);
            }
            turns
        })
    }

    /// The length of the path.
    pub fn depth(self) -> usize {
        self.depth.into()
    }

    /// The side of the node `level` levels above the leaf.
    pub fn side(self, level: usize) -> Side {
        Side::of(self.rights >> level & 1 == 1)
    }

    /// The way up from `leaf` past these siblings, for the batched kernels.
    pub fn path(self, leaf: Digest, siblings: &[Digest]) -> Path<'_> {
        Path { leaf, rights: self.rights, siblings }
    }

    /// The nodes above `leaf`, the root last, for a path of [`Self::depth`] siblings.
    pub fn ancestors(self, leaf: Digest, path: &[Digest]) -> impl Iterator<Item = Digest> {
        debug_assert_eq!(path.len(), self.depth());
        path.iter().enumerate().scan(leaf, move |node, (level, sibling)| {
            *node = NODE.hash(&self.side(level).order(&node[..], sibling));
            Some(*node)
        })
    }
}

/// A whole tree in memory.
#[derive(Clone, Debug)]
pub struct Tree {
    /// The leaves' hashes first, the root last.
    levels: Vec<Vec<Digest>>,
}

impl Tree {
    /// The tree over leaves that are already hashed.
    pub fn new(engine: &dyn Engine, leaves: Vec<Digest>) -> Self {
        let mut levels = engine.levels(MERKLE, &leaves);
        levels.insert(0, leaves);
        Self { levels }
    }

    /// The root.
    pub fn root(&self) -> Digest {
        self.levels.last().and_then(|top| top.first()).copied().unwrap_or(*EMPTY_ROOT)
    }

    /// The siblings of leaf `index`, leaf upward.
    pub fn path(&self, index: usize) -> Vec<Digest> {
        self.levels.iter().enumerate().filter_map(|(level, nodes)| nodes.get(index >> level ^ 1)).copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// RFC 9162's own definition, by splitting at the largest power of two below the size.
    fn root(leaves: &[Digest]) -> Digest {
        if let [leaf] = leaves {
            return *leaf;
        }
        let (left, right) = leaves.split_at(1 << (leaves.len() - 1).ilog2());
        NODE.hash(&[&root(left), &root(right)])
    }

    #[test]
    fn every_path_of_every_small_tree_leads_to_the_rfcs_root() {
        for size in 1..=35 {
            let leaves: Vec<_> = (0..size).map(|index| LEAF.hash(&[&[index]])).collect();
            let tree = Tree::new(&crate::Backend::detect(), leaves.clone());
            assert_eq!(tree.root(), root(&leaves));
            for (index, &leaf) in leaves.iter().enumerate() {
                let (turns, path) = (Turns::new(index as u64, size.into()).unwrap(), tree.path(index));
                assert_eq!(turns.ancestors(leaf, &path).last().unwrap_or(leaf), tree.root());
            }
            assert_eq!(Turns::new(size.into(), size.into()), None);
        }
    }

    #[test]
    fn the_largest_tree_has_64_levels() {
        assert_eq!(Turns::new(0, u64::MAX).unwrap().depth(), 64);
        assert_eq!(Turns::new(u64::MAX - 1, u64::MAX).unwrap().depth(), 63);
    }
}
