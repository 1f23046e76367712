//! The ledger's state: a sparse tree over keys of 256 bits.

use crate::ascent::{Ascent, Evidence, Start, TreeCheck, Way, key_bit};
use crate::hash::Domain;
use crate::verdict::require;
use crate::{Digest, Rejection};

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
    pub(crate) fn ascent(&self, depth: usize, terminal: Option<Entry>) -> Result<Ascent, Rejection> {
        require(depth <= 256, "the path has more than 256 siblings")?;
        let shown = terminal.filter(|entry| entry.key == self.key).map(|entry| entry.value);
        require(shown == self.value, "the path ends in another value than is claimed")?;
        let on_the_way = |entry: Entry| (0..depth).all(|at| key_bit(&entry.key, at) == key_bit(&self.key, at));
        require(terminal.is_none_or(on_the_way), "the entry where the path ends belongs elsewhere")?;
        let start = terminal.map_or(Start::Node(Digest::default()), |entry| Start::Message(entry.message()));
        Ok(Ascent { start, way: Way::State { key: self.key, depth }, root: self.root })
    }
}

impl TreeCheck for StateCheck {
    fn hashes(&self) -> Result<u64, Rejection> {
        self.ascents().map(|_| u64::from(self.terminal.is_some()) + self.siblings.len() as u64)
    }

    fn ascents(&self) -> Result<Vec<Ascent>, Rejection> {
        Ok(vec![self.claim.ascent(self.siblings.len(), self.terminal)?])
    }

    fn evidence(&self) -> Vec<Evidence<'_>> {
        vec![Evidence { start: &[], siblings: self.siblings.iter().rev().copied().collect() }]
    }
}
