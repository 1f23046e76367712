//! The ledger's state: a sparse tree over keys of 256 bits.

use crate::hash::Domain;
use crate::kind::{Kind, Work};
use crate::merkle_path::{MerklePath, PathEvidence, PathStart, TreeCheck, TreeKind, key_bit};
use crate::verdict::require;
use crate::{Digest, Refusal, Rejection};

/// The tree of this `root` maps `key` to `value` or, with none, lacks `key`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct StateClaim {
    pub root: Digest,
    pub key: Digest,
    pub value: Option<Digest>,
}

/// A key with its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct Entry {
    pub key: Digest,
    pub value: Digest,
}

/// A claim with its path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateCheck {
    /// The claim.
    pub claim: StateClaim,
    /// Root first, unlike every other path.
    pub siblings: Vec<Digest>,
    /// The entry where the path ends; none where it ends in an empty subtree.
    pub terminal: Option<Entry>,
}

impl Entry {
    /// The bytes hashed for a subtree that holds this alone.
    pub fn message(&self) -> Vec<u8> {
        Domain("sion/smt/leaf").message(&[&self.key, &self.value])
    }
}

impl StateClaim {
    /// Applies the rules on where the path ends, and returns the hashing that is left.
    pub fn merkle_path(&self, depth: usize, terminal: Option<Entry>) -> Result<MerklePath, Rejection> {
        require(depth <= 256, "the path has more than 256 siblings")?;
        let shown = terminal.filter(|entry| entry.key == self.key).map(|entry| entry.value);
        require(shown == self.value, "the path ends in another value than is claimed")?;
        let on_the_way = |entry: Entry| (0..depth).all(|at| key_bit(&entry.key, at) == key_bit(&self.key, at));
        require(terminal.is_none_or(on_the_way), "the entry where the path ends belongs elsewhere")?;
        let start = terminal.map_or(PathStart::Node(Digest::default()), |entry| PathStart::Message(entry.message()));
        Ok(MerklePath { start, tree: TreeKind::State { key: self.key, depth }, root: self.root })
    }
}

impl TreeCheck for StateCheck {
    fn merkle_paths(&self) -> Result<Vec<MerklePath>, Rejection> {
        Ok(vec![self.claim.merkle_path(self.siblings.len(), self.terminal)?])
    }

    fn evidence(&self) -> Vec<PathEvidence<'_>> {
        vec![PathEvidence { start: &[], siblings: self.siblings.iter().rev().copied().collect() }]
    }
}

impl Kind for StateCheck {
    type Claim = StateClaim;

    const NAME: &str = "state";

    fn claim(&self) -> StateClaim {
        self.claim
    }

    fn fits_a_bundle(_: &StateClaim) -> Result<(), Refusal> {
        Ok(())
    }

    fn precheck(_: &StateClaim) -> Result<(), Rejection> {
        Ok(())
    }

    fn work(&self) -> Result<Work<'_>, Rejection> {
        self.merkle_paths()?;
        let hashes = u64::from(self.terminal.is_some()) + self.siblings.len() as u64;
        Ok(Work::MerklePaths { check: self, hashes })
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&self.siblings[..])
    }
}
