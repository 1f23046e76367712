//! A memory log only grows: the consistency proof of RFC 9162.
//!
//! That proof is the path in the new tree from the last whole subtree of the old one. The old root is what the same node
//! leads to past the left siblings alone. If the old tree is itself that subtree, the path leaves the node out.

use crate::kind::{Kind, Work};
use crate::merkle_path::{MerklePath, PathEvidence, PathStart, TreeCheck, TreeKind};
use crate::tree::{EMPTY_ROOT, PathBits};
use crate::verdict::require;
use crate::{Digest, Refusal, Rejection};

/// The log of `new_size` entries starts with the log of `old_size`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct LogClaim {
    pub old_size: u64,
    pub old_root: Digest,
    pub new_size: u64,
    pub new_root: Digest,
}

/// A claim with its path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogCheck {
    /// The claim.
    pub claim: LogClaim,
    /// In the order of RFC 9162.
    pub path: Vec<Digest>,
}

impl LogClaim {
    /// Applies every rule that needs neither hashing nor evidence, and returns the hashing that is left.
    pub fn merkle_path(&self) -> Result<MerklePath, Rejection> {
        let Self { old_size, old_root, new_size, new_root: root } = *self;
        require(old_size <= new_size, "the log has shrunk")?;
        require(new_size > 0 || root == *EMPTY_ROOT, "an empty log must have the empty root")?;
        if old_size == 0 || old_size == new_size {
            require(old_size == 0 || old_root == root, "the root has changed, and the size has not")?;
            return Ok(MerklePath { start: PathStart::Node(root), tree: TreeKind::list(PathBits::NONE), root });
        }
        let height = old_size.trailing_zeros();
        let bits = PathBits::new((old_size - 1) >> height, ((new_size - 1) >> height) + 1).expect("the log has grown");
        Ok(if old_size.is_power_of_two() {
            MerklePath { start: PathStart::Node(old_root), tree: TreeKind::list(bits), root }
        } else {
            MerklePath { start: PathStart::HiddenNode, tree: TreeKind::List { bits, old_root: Some(old_root) }, root }
        })
    }
}

impl LogCheck {
    /// How many of the path's hashes come before the siblings.
    fn hidden(&self) -> usize {
        self.claim.merkle_path().is_ok_and(|path| path.start == PathStart::HiddenNode).into()
    }
}

impl TreeCheck for LogCheck {
    fn merkle_paths(&self) -> Result<Vec<MerklePath>, Rejection> {
        Ok(vec![self.claim.merkle_path()?])
    }

    fn evidence(&self) -> Vec<PathEvidence<'_>> {
        let (start, siblings) = self.path.split_at(self.hidden());
        vec![PathEvidence { start: start.as_flattened(), siblings: siblings.into() }]
    }
}

impl Kind for LogCheck {
    type Claim = LogClaim;

    const NAME: &str = "log";

    fn claim(&self) -> LogClaim {
        self.claim
    }

    fn fits_a_bundle(_: &LogClaim) -> Result<(), Refusal> {
        Ok(())
    }

    fn precheck(claim: &LogClaim) -> Result<(), Rejection> {
        claim.merkle_path().map(drop)
    }

    fn work(&self) -> Result<Work<'_>, Rejection> {
        let tree = self.claim.merkle_path()?.tree;
        require(self.path.len() == self.hidden() + tree.depth(), "the path's length does not fit the two sizes")?;
        let hashes = tree.node_count() as u64;
        Ok(Work::MerklePaths { check: self, hashes })
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&self.path[..])
    }
}
