//! The ledger's Merkle trees, which have the shape of RFC 9162.

use std::sync::LazyLock;

use crate::hash::{Digest, Domain};

/// The domain of a leaf's hash.
pub const LEAF: Domain = Domain("sion/mth/leaf");
/// The domain of an inner node's hash, over `left ‖ right`.
pub const NODE: Domain = Domain("sion/mth/node");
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

/// The shape of the path from a leaf to the root: its length, and the side of each node on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PathBits {
    rights: u64,
    depth: u8,
}

impl PathBits {
    /// The path of a leaf that is itself the root.
    pub const NONE: Self = Self { rights: 0, depth: 0 };

    /// The path of leaf `index` of `size`, if there is such a leaf.
    pub fn new(index: u64, size: u64) -> Option<Self> {
        (index < size).then(|| {
            let mut bits = Self::NONE;
            let (mut node, mut last) = (index, size - 1);
            while last > 0 {
                // The last node of a level, with no sibling, moves up unhashed.
                if node ^ 1 <= last {
                    bits.rights += (node & 1) << bits.depth;
                    bits.depth += 1;
                }
                (node, last) = (node / 2, last / 2);
            }
            bits
        })
    }

    /// The length of the path.
    pub fn depth(self) -> usize {
        self.depth.into()
    }

    /// Bit `l` is set where the node `l` levels above the leaf is a right child.
    pub fn rights(self) -> u64 {
        self.rights
    }

    /// The side of the node `level` levels above the leaf.
    pub fn side(self, level: usize) -> Side {
        Side::of(self.rights >> level & 1 == 1)
    }

    /// The nodes above `leaf`, the root last, for a path of [`Self::depth`] siblings.
    pub fn ancestors(self, leaf: Digest, path: &[Digest]) -> impl Iterator<Item = Digest> {
        debug_assert_eq!(path.len(), self.depth());
        path.iter().enumerate().scan(leaf, move |node, (level, sibling)| {
            *node = NODE.hash(&self.side(level).order(&node[..], sibling));
            Some(*node)
        })
    }

    /// The last of those nodes, or else the leaf itself.
    pub fn root(self, leaf: Digest, path: &[Digest]) -> Digest {
        self.ancestors(leaf, path).last().unwrap_or(leaf)
    }
}

/// The root of the tree over leaves that are already hashed, by the definition of RFC 9162.
pub fn root(leaves: &[Digest]) -> Digest {
    match leaves {
        [] => *EMPTY_ROOT,
        [leaf] => *leaf,
        _ => {
            let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
            NODE.hash(&[&root(left), &root(right)])
        }
    }
}
