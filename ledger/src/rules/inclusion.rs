//! A leaf of a tree: a lane's approval, a memory atom, a sampled task output.

use crate::kind::{Kind, Work};
use crate::merkle_path::{MerklePath, PathEvidence, PathStart, TreeCheck, TreeKind};
use crate::tree::{LEAF, PathBits};
use crate::verdict::require;
use crate::{Digest, Refusal, Rejection};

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
    /// Applies every rule that needs neither hashing nor evidence, and returns the shape of the path.
    pub fn path_bits(&self) -> Result<PathBits, Rejection> {
        PathBits::new(self.index, self.size).ok_or(Rejection("the index is past the tree's last leaf".into()))
    }

    /// The hashing that decides the claim.
    pub fn merkle_path(&self) -> Result<MerklePath, Rejection> {
        Ok(MerklePath {
            tree: TreeKind::list(self.path_bits()?),
            start: PathStart::Message(LEAF.message(&[&self.data])),
            root: self.root,
        })
    }
}

impl TreeCheck for InclusionCheck {
    fn merkle_paths(&self) -> Result<Vec<MerklePath>, Rejection> {
        Ok(vec![self.claim.merkle_path()?])
    }

    fn evidence(&self) -> Vec<PathEvidence<'_>> {
        vec![PathEvidence { start: &[], siblings: (&self.path).into() }]
    }
}

impl Kind for InclusionCheck {
    type Claim = InclusionClaim;

    const NAME: &str = "inclusion";

    fn claim(&self) -> InclusionClaim {
        self.claim.clone()
    }

    fn fits_a_bundle(_: &InclusionClaim) -> Result<(), Refusal> {
        Ok(())
    }

    fn precheck(claim: &InclusionClaim) -> Result<(), Rejection> {
        claim.path_bits().map(drop)
    }

    fn work(&self) -> Result<Work<'_>, Rejection> {
        require(self.path.len() == self.claim.path_bits()?.depth(), "the path's length does not fit the tree")?;
        let hashes = LEAF.hashes(self.claim.data.len()) + self.path.len() as u64;
        Ok(Work::MerklePaths { check: self, hashes })
    }

    fn heap_bytes(&self) -> usize {
        self.claim.data.len() + size_of_val(&self.path[..])
    }
}
