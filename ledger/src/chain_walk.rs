//! The hashing behind chains and settlements.

use crate::hash::{Digest, Domain};
use crate::tree::{LEAF, PathBits};
use crate::verdict::{Rejection, require};

/// The domain of a step.
pub const STEP: Domain = Domain("sion/stream/step");

/// `value` stepped `steps` times.
pub fn walk(value: Digest, steps: u64) -> Digest {
    (0..steps).fold(value, |value, _| STEP.hash(&[&value]))
}

/// A walk down a chain, and where it must end. Two claims with equal walks stand or fall together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChainWalk {
    /// Where the walk starts.
    pub value: Digest,
    /// Its length.
    pub steps: u64,
    /// What the element that it reaches must be.
    pub end: WalkEnd,
}

/// What the element at the end of a walk must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WalkEnd {
    /// This one.
    Head(Digest),
    /// A checkpoint in a tree.
    Checkpoint {
        /// The checkpoint's number, which its leaf holds.
        index: u64,
        /// The shape of its path.
        bits: PathBits,
        /// The tree's root.
        root: Digest,
    },
}

/// The bytes hashed for the leaf of checkpoint `index`, which end with `be64(index) ‖ element`.
pub fn checkpoint_message(index: u64, element: &Digest) -> Vec<u8> {
    LEAF.message(&[CHECKPOINT, &index.to_be_bytes(), element])
}

/// The hash of the leaf of checkpoint `index`.
pub fn checkpoint_leaf(index: u64, element: &Digest) -> Digest {
    LEAF.hash(&[CHECKPOINT, &index.to_be_bytes(), element])
}

const CHECKPOINT: &[u8] = b"sion/stream/checkpoint";

impl ChainWalk {
    /// The length of the path that it needs.
    pub fn depth(&self) -> usize {
        match self.end {
            WalkEnd::Head(_) => 0,
            WalkEnd::Checkpoint { bits, .. } => bits.depth(),
        }
    }

    /// The Keccak-f that it takes.
    pub fn hashes(&self) -> u64 {
        match self.end {
            WalkEnd::Head(_) => self.steps,
            WalkEnd::Checkpoint { bits, .. } => self.steps.saturating_add(1 + bits.depth() as u64),
        }
    }

    /// Does the hashing plainly, with a path of [`Self::depth`] siblings.
    pub(crate) fn judge(&self, path: &[Digest]) -> Result<(), Rejection> {
        let element = walk(self.value, self.steps);
        self.conclude(match self.end {
            WalkEnd::Head(_) => element,
            WalkEnd::Checkpoint { index, bits, .. } => bits.root(checkpoint_leaf(index, &element), path),
        })
    }

    /// The verdict, given the last hash.
    pub fn conclude(&self, reached: Digest) -> Result<(), Rejection> {
        match self.end {
            WalkEnd::Head(head) => require(reached == head, "the value does not hash down to the head"),
            WalkEnd::Checkpoint { root, .. } => {
                require(reached == root, "the value and path do not lead to the checkpoint root")
            }
        }
    }
}
