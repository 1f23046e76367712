//! The hashing behind every check on a tree: from a leaf, past its siblings, up to a root.

use std::borrow::Cow;

use crate::hash::{Domain, sha3_256};
use crate::tree::{LEAF, NODE, PathBits, Side};
use crate::verdict::require;
use crate::{Digest, Rejection};

/// The domain of an inner node of the state tree, over `left ‖ right`.
pub const STATE_NODE: Domain = Domain("sion/smt/node");
/// The domain of an inner node of a cohort, over each child's hash and sums.
pub const COHORT_NODE: Domain = Domain("sion/cohort/node");

/// A path from a node to a root, with all that is public about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MerklePath {
    /// The node at the bottom.
    pub start: PathStart,
    /// The kind of tree, and the shape of the path in it.
    pub tree: TreeKind,
    /// What the node at the top must be.
    pub root: Digest,
}

/// The node that a path starts from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PathStart {
    /// This one.
    Node(Digest),
    /// The hash of this public message.
    Message(Vec<u8>),
    /// One that the evidence holds.
    HiddenNode,
    /// The leaf of this many bytes of data, which the evidence holds.
    HiddenLeaf(usize),
}

/// A kind of tree, and the shape of a path in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TreeKind {
    /// In a tree of RFC 9162.
    List {
        /// The shape of the path.
        bits: PathBits,
        /// What the start must also lead to past the left siblings alone: the root of the tree that ends with it.
        old_root: Option<Digest>,
    },
    /// In the state tree, along the first `depth` bits of `key`.
    State {
        /// The key.
        key: Digest,
        /// At most 256.
        depth: usize,
    },
    /// In a cohort.
    Cohort {
        /// Bit `l` is set where the node `l` levels up is a right child.
        index: u32,
        /// For each level, the encoded sums of the left child and of the right.
        sums: Vec<[[u8; 32]; 2]>,
    },
}

/// What a check brings for one path, beyond its claim.
#[derive(Clone, Debug, Default)]
pub struct PathEvidence<'a> {
    /// The hidden node, or the hidden leaf's data.
    pub start: &'a [u8],
    /// Leaf upward.
    pub siblings: Cow<'a, [Digest]>,
}

/// A check whose hashing is some Merkle paths.
pub trait TreeCheck: Sync {
    /// The paths of a check that has passed the rules that need no hashing. It may hash, to find which leaves are challenged.
    fn merkle_paths(&self) -> Result<Vec<MerklePath>, Rejection>;

    /// One for each path.
    fn evidence(&self) -> Vec<PathEvidence<'_>>;

    /// Each path with its evidence, which has been found to fit it.
    fn paths_with_evidence(&self) -> Result<Vec<(MerklePath, PathEvidence<'_>)>, Rejection> {
        let paths: Vec<_> = self.merkle_paths()?.into_iter().zip(self.evidence()).collect();
        let fits = |(path, evidence): &(MerklePath, PathEvidence<'_>)| path.tree.depth() == evidence.siblings.len();
        require(paths.iter().all(fits), "a path's length does not fit its place in the tree")?;
        Ok(paths)
    }
}

impl TreeKind {
    /// A path in a tree of RFC 9162.
    pub fn list(bits: PathBits) -> Self {
        Self::List { bits, old_root: None }
    }

    /// The length of the path.
    pub fn depth(&self) -> usize {
        match self {
            Self::List { bits, .. } => bits.depth(),
            Self::State { depth, .. } => *depth,
            Self::Cohort { sums, .. } => sums.len(),
        }
    }

    /// The side of the node `level` levels above the start.
    pub fn side(&self, level: usize) -> Side {
        match self {
            Self::List { bits, .. } => bits.side(level),
            Self::State { key, depth } => Side::of(key_bit(key, depth - 1 - level)),
            Self::Cohort { index, .. } => Side::of(index >> level & 1 == 1),
        }
    }

    /// The bytes hashed for the parent of that node.
    pub fn message(&self, level: usize, node: &Digest, sibling: &Digest) -> Vec<u8> {
        let [left, right] = self.side(level).order(node, sibling);
        match self {
            Self::List { .. } => NODE.message(&[left, right]),
            Self::State { .. } => STATE_NODE.message(&[left, right]),
            Self::Cohort { sums, .. } => COHORT_NODE.message(&[left, &sums[level][0], right, &sums[level][1]]),
        }
    }

    /// The old root, if there is one to reach, and the levels on the way there.
    pub fn old_tree(&self) -> Option<(Digest, impl Iterator<Item = usize>)> {
        let Self::List { bits, old_root } = *self else { return None };
        Some((old_root?, (0..bits.depth()).filter(move |&level| bits.side(level) == Side::Right)))
    }

    /// How many nodes are hashed on the way to the root, and to the old root if there is one.
    pub fn node_count(&self) -> usize {
        self.depth() + self.old_tree().map_or(0, |(_, levels)| levels.count())
    }

    /// The nodes above `start` at these levels.
    pub fn ancestors(
        &self,
        start: Digest,
        levels: impl Iterator<Item = usize>,
        siblings: &[Digest],
    ) -> impl Iterator<Item = Digest> {
        levels.scan(start, |node, level| {
            *node = sha3_256(&self.message(level, node, &siblings[level]));
            Some(*node)
        })
    }
}

/// Whether a key goes right at this depth of the state tree.
pub fn key_bit(key: &Digest, depth: usize) -> bool {
    key[depth / 8] >> (7 - depth % 8) & 1 == 1
}

impl MerklePath {
    /// The node at the bottom, or else the message that it is the hash of.
    pub fn bottom(&self, evidence: &PathEvidence<'_>) -> Result<Digest, Cow<'_, [u8]>> {
        match &self.start {
            PathStart::Node(node) => Ok(*node),
            PathStart::HiddenNode => Ok(evidence.start.try_into().expect("the evidence is for this path")),
            PathStart::Message(message) => Err(message.into()),
            PathStart::HiddenLeaf(_) => Err(LEAF.message(&[evidence.start]).into()),
        }
    }

    /// Does the hashing plainly.
    pub(crate) fn judge(&self, evidence: &PathEvidence<'_>) -> Result<(), Rejection> {
        let start = self.bottom(evidence).unwrap_or_else(|message| sha3_256(&message));
        let top = |levels: &mut dyn Iterator<Item = usize>| {
            self.tree.ancestors(start, levels, &evidence.siblings).last().unwrap_or(start)
        };
        let old_top = self.tree.old_tree().map(|(_, mut levels)| top(&mut levels));
        self.conclude(top(&mut (0..self.tree.depth())), old_top)
    }

    /// The verdict, given the node at the top, and the one at the top of the old tree if there is one.
    pub fn conclude(&self, top: Digest, old_top: Option<Digest>) -> Result<(), Rejection> {
        require(top == self.root, "a path does not lead to the root")?;
        require(old_top == self.tree.old_tree().map(|(root, _)| root), "the path does not lead to the old root")
    }
}
