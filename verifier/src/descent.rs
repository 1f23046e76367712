//! The hashing behind chains and settlements.

use crate::rules::chain::walk;
use crate::tree::{LEAF, Turns};
use crate::verdict::require;
use crate::{Digest, Rejection};

/// A walk down a chain, and where it must end. Two claims with equal descents stand or fall together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Descent {
    /// Where the walk starts.
    pub value: Digest,
    /// Its length.
    pub steps: u64,
    /// What the element that it reaches must be.
    pub end: End,
}

/// What the element at the end of a walk must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum End {
    /// This one.
    Head(Digest),
    /// A checkpoint in a tree.
    Checkpoint {
        /// The checkpoint's number, which its leaf holds.
        index: u64,
        /// The way from that leaf up.
        turns: Turns,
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

impl Descent {
    /// The length of the path that it needs.
    pub fn depth(&self) -> usize {
        match self.end {
            End::Head(_) => 0,
            End::Checkpoint { turns, .. } => turns.depth(),
        }
    }

    /// The Keccak-f that it takes.
    pub fn hashes(&self) -> u64 {
        match self.end {
            End::Head(_) => self.steps,
            End::Checkpoint { turns, .. } => self.steps.saturating_add(1 + turns.depth() as u64),
        }
    }

    /// Does the hashing plainly, with a path of [`Self::depth`] siblings.
    pub(crate) fn judge(&self, path: &[Digest]) -> Result<(), Rejection> {
        let element = walk(self.value, self.steps);
        self.conclude(match self.end {
            End::Head(_) => element,
            End::Checkpoint { index, turns, .. } => {
                let leaf = checkpoint_leaf(index, &element);
                turns.ancestors(leaf, path).last().unwrap_or(leaf)
            }
        })
    }

    /// The verdict, given the last hash.
    pub(crate) fn conclude(&self, reached: Digest) -> Result<(), Rejection> {
        match self.end {
            End::Head(head) => require(reached == head, "the value does not hash down to the head"),
            End::Checkpoint { root, .. } => {
                require(reached == root, "the value and path do not lead to the checkpoint root")
            }
        }
    }
}
