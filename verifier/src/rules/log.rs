//! A memory log only grows: the consistency proof of RFC 9162.
//!
//! That proof is the way up the new tree from the last whole subtree of the old one. The old root is what the same node
//! leads to past the left siblings alone. If the old tree is itself that subtree, the path leaves the node out.

use crate::ascent::{Ascent, Evidence, Start, TreeCheck, Way};
use crate::tree::{EMPTY_ROOT, Turns};
use crate::verdict::require;
use crate::{Digest, Rejection};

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
    pub fn ascent(&self) -> Result<Ascent, Rejection> {
        let Self { old_size, old_root, new_size, new_root: root } = *self;
        require(old_size <= new_size, "the log has shrunk")?;
        require(new_size > 0 || root == *EMPTY_ROOT, "an empty log must have the empty root")?;
        if old_size == 0 || old_size == new_size {
            require(old_size == 0 || old_root == root, "the root has changed, and the size has not")?;
            return Ok(Ascent { start: Start::Node(root), way: Way::list(Turns::NONE), root });
        }
        let height = old_size.trailing_zeros();
        let turns = Turns::new((old_size - 1) >> height, ((new_size - 1) >> height) + 1).expect("the log has grown");
        Ok(if old_size.is_power_of_two() {
            Ascent { start: Start::Node(old_root), way: Way::list(turns), root }
        } else {
            Ascent { start: Start::HiddenNode, way: Way::List { turns, old_root: Some(old_root) }, root }
        })
    }
}

impl LogCheck {
    /// How many of the path's hashes come before the siblings.
    fn hidden(&self) -> usize {
        self.claim.ascent().is_ok_and(|ascent| ascent.start == Start::HiddenNode).into()
    }
}

impl TreeCheck for LogCheck {
    fn hashes(&self) -> Result<u64, Rejection> {
        let way = self.claim.ascent()?.way;
        require(self.path.len() == self.hidden() + way.depth(), "the path's length does not fit the two sizes")?;
        Ok((way.depth() + way.old_way().map_or(0, |(_, levels)| levels.count())) as u64)
    }

    fn ascents(&self) -> Result<Vec<Ascent>, Rejection> {
        Ok(vec![self.claim.ascent()?])
    }

    fn evidence(&self) -> Vec<Evidence<'_>> {
        let (start, siblings) = self.path.split_at(self.hidden());
        vec![Evidence { start: start.as_flattened(), siblings: siblings.into() }]
    }
}
