//! The hashing behind every check on a tree: from a leaf, past its siblings, up to a root.

use std::borrow::Cow;

use crate::hash::{Domain, sha3_256};
use crate::tree::{LEAF, NODE, Side, Turns};
use crate::verdict::require;
use crate::{Digest, Rejection};

/// The domain of an inner node of the state tree, over `left ‖ right`.
pub const STATE_NODE: Domain = Domain("sion/smt/node");
/// The domain of an inner node of a cohort, over each child's hash and sums.
pub const COHORT_NODE: Domain = Domain("sion/cohort/node");

/// A way up a tree, with all that is public about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ascent {
    /// The node at the bottom.
    pub start: Start,
    /// The tree, and the turns through it.
    pub way: Way,
    /// What the node at the top must be.
    pub root: Digest,
}

/// The node that an ascent starts from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    /// This one.
    Node(Digest),
    /// The hash of this public message.
    Message(Vec<u8>),
    /// One that the evidence holds.
    HiddenNode,
    /// The leaf of this many bytes of data, which the evidence holds.
    HiddenLeaf(usize),
}

/// A tree, and the turns through it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Way {
    /// In a tree of RFC 9162.
    List {
        /// The way up.
        turns: Turns,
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

/// What a check brings for one ascent, and a proof leaves out.
#[derive(Clone, Debug, Default)]
pub struct Evidence<'a> {
    /// The hidden node, or the hidden leaf's data.
    pub start: &'a [u8],
    /// Leaf upward.
    pub siblings: Cow<'a, [Digest]>,
}

/// A check whose hashing is some ascents.
pub(crate) trait TreeCheck: Sync {
    /// Applies every rule that needs no hashing, and returns how many hashes the verdict then takes.
    fn hashes(&self) -> Result<u64, Rejection>;

    /// For a check that those rules accept. It may hash, to find which leaves are challenged.
    fn ascents(&self) -> Result<Vec<Ascent>, Rejection>;

    /// One for each ascent.
    fn evidence(&self) -> Vec<Evidence<'_>>;

    /// Each ascent with evidence that fits it.
    fn climbs(&self) -> Result<Vec<(Ascent, Evidence<'_>)>, Rejection> {
        let climbs: Vec<_> = self.ascents()?.into_iter().zip(self.evidence()).collect();
        let fits = |(ascent, evidence): &(Ascent, Evidence<'_>)| ascent.way.depth() == evidence.siblings.len();
        require(climbs.iter().all(fits), "a path's length does not fit its place in the tree").map(|()| climbs)
    }
}

impl Way {
    /// The way up a tree of RFC 9162.
    pub fn list(turns: Turns) -> Self {
        Self::List { turns, old_root: None }
    }

    /// The length of the path.
    pub fn depth(&self) -> usize {
        match self {
            Self::List { turns, .. } => turns.depth(),
            Self::State { depth, .. } => *depth,
            Self::Cohort { sums, .. } => sums.len(),
        }
    }

    /// The side of the node `level` levels above the start.
    pub fn side(&self, level: usize) -> Side {
        match self {
            Self::List { turns, .. } => turns.side(level),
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
    pub fn old_way(&self) -> Option<(Digest, impl Iterator<Item = usize>)> {
        let Self::List { turns, old_root } = *self else { return None };
        Some((old_root?, (0..turns.depth()).filter(move |&level| turns.side(level) == Side::Right)))
    }

    /// The nodes above `start` at these levels, plainly.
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
pub(crate) fn key_bit(key: &Digest, depth: usize) -> bool {
    key[depth / 8] >> (7 - depth % 8) & 1 == 1
}

impl Ascent {
    /// The node at the bottom, or else the message that it is the hash of.
    pub fn bottom(&self, evidence: &Evidence<'_>) -> Result<Digest, Cow<'_, [u8]>> {
        match &self.start {
            Start::Node(node) => Ok(*node),
            Start::HiddenNode => Ok(evidence.start.try_into().expect("the evidence is for this ascent")),
            Start::Message(message) => Err(message.into()),
            Start::HiddenLeaf(_) => Err(LEAF.message(&[evidence.start]).into()),
        }
    }

    /// Does the hashing plainly.
    pub(crate) fn judge(&self, evidence: &Evidence<'_>) -> Result<(), Rejection> {
        let start = self.bottom(evidence).unwrap_or_else(|message| sha3_256(&message));
        let top = |levels: &mut dyn Iterator<Item = usize>| {
            self.way.ancestors(start, levels, &evidence.siblings).last().unwrap_or(start)
        };
        self.conclude(top(&mut (0..self.way.depth())), self.way.old_way().map(|(_, mut levels)| top(&mut levels)))
    }

    /// The verdict, given the node at the top, and the one at the top of the old way if there is one.
    pub(crate) fn conclude(&self, top: Digest, old_top: Option<Digest>) -> Result<(), Rejection> {
        require(top == self.root, "a path does not lead to the root")?;
        require(old_top == self.way.old_way().map(|(root, _)| root), "the path does not lead to the old root")
    }
}
