//! A leaf of a tree: a lone batch member, a memory atom, a sampled task output.

use crate::ascent::{Ascent, Evidence, Start, TreeCheck, Way};
use crate::tree::{LEAF, Turns};
use crate::verdict::require;
use crate::{Digest, Rejection};

/// `data` is leaf `index` of a tree of RFC 9162.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InclusionClaim {
    /// The tree's root.
    pub root: Digest,
    /// Its leaves.
    pub size: u64,
    /// The leaf's place, from 0.
    pub index: u64,
    /// The leaf's bytes.
    pub data: Vec<u8>,
}

/// A claim with its path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InclusionCheck {
    /// The claim.
    pub claim: InclusionClaim,
    /// Leaf upward.
    pub path: Vec<Digest>,
}

impl InclusionClaim {
    /// Applies every rule that needs neither hashing nor evidence, and returns the way up.
    pub fn turns(&self) -> Result<Turns, Rejection> {
        Turns::new(self.index, self.size).ok_or(Rejection("the index is past the tree's last leaf".into()))
    }

    pub(crate) fn ascent(&self) -> Result<Ascent, Rejection> {
        Ok(Ascent {
            way: Way::list(self.turns()?),
            start: Start::Message(LEAF.message(&[&self.data])),
            root: self.root,
        })
    }
}

impl TreeCheck for InclusionCheck {
    fn hashes(&self) -> Result<u64, Rejection> {
        require(self.path.len() == self.claim.turns()?.depth(), "the path's length does not fit the tree")?;
        Ok(LEAF.hashes(self.claim.data.len()) + self.path.len() as u64)
    }

    fn ascents(&self) -> Result<Vec<Ascent>, Rejection> {
        Ok(vec![self.claim.ascent()?])
    }

    fn evidence(&self) -> Vec<Evidence<'_>> {
        vec![Evidence { start: &[], siblings: (&self.path).into() }]
    }
}
