//! Storage deals: each round, a provider shows the leaves that the beacon picks.

use crate::ascent::{Ascent, Evidence, Start, TreeCheck, Way};
use crate::hash::Domain;
use crate::tree::{LEAF, Turns};
use crate::verdict::require;
use crate::{Digest, Rejection};

/// The bytes of a file in each leaf but its last, and the most in any leaf.
pub const LEAF_BYTES: usize = 4096;
/// Log₂ of the most leaves in a deal.
pub const MAX_DEPTH: usize = 40;
/// The most challenges in a round.
pub const MAX_CHALLENGES: u8 = 16;

/// The provider answered this round's challenges of this deal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StorageClaim {
    /// The ledger's name for the deal.
    pub deal_id: Digest,
    /// The root of its tree.
    pub root: Digest,
    /// Its leaves.
    pub size: u64,
    /// The leaves asked for in a round.
    pub challenges: u8,
    /// The round's number.
    pub round: u32,
    /// The beacon of the round's first Pulse.
    pub beacon: Digest,
}

/// The answer to one challenge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leaf {
    /// The leaf's bytes.
    pub data: Vec<u8>,
    /// Leaf upward.
    pub path: Vec<Digest>,
}

/// A claim with its answers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StorageCheck {
    /// The claim.
    pub claim: StorageClaim,
    /// Entry `k` answers challenge `k`.
    pub leaves: Vec<Leaf>,
}

impl StorageClaim {
    /// Applies every rule that needs neither hashing nor evidence.
    pub fn screen(&self) -> Result<(), Rejection> {
        require((1..=1 << MAX_DEPTH).contains(&self.size), "a deal must have 1 to 2^40 leaves")?;
        require((1..=MAX_CHALLENGES).contains(&self.challenges), "a round must have 1 to 16 challenges")
    }

    /// The index of the leaf that each challenge asks for.
    pub fn challenged(&self) -> Result<impl Iterator<Item = u64> + use<>, Rejection> {
        self.screen()?;
        let Self { deal_id, size, challenges, round, beacon, .. } = *self;
        let seed = Domain("sion/storage/seed").hash_parts(&[&beacon, &deal_id]);
        Ok((0..challenges).map(move |challenge| {
            let drawn = Domain("sion/storage/challenge").hash_parts(&[&seed, &round.to_be_bytes(), &[challenge]]);
            u64::from_be_bytes(drawn.as_chunks().0[0]) % size
        }))
    }

    /// The hashing for the [challenged](Self::challenged) leaves, if they have these lengths.
    pub(crate) fn ascents(
        &self,
        challenged: impl Iterator<Item = u64>,
        lengths: &[usize],
    ) -> Result<Vec<Ascent>, Rejection> {
        self.allow(lengths.iter().copied())?;
        let ascent = |(index, &length)| {
            let turns = Turns::new(index, self.size).expect("a challenge is for a leaf of the deal");
            Ascent { start: Start::HiddenLeaf(length), way: Way::list(turns), root: self.root }
        };
        Ok(challenged.zip(lengths).map(ascent).collect())
    }

    fn allow(&self, mut lengths: impl ExactSizeIterator<Item = usize>) -> Result<(), Rejection> {
        require(lengths.len() == self.challenges.into(), "there must be one leaf for each challenge")?;
        require(lengths.all(|length| length <= LEAF_BYTES), "a leaf is longer than 4,096 bytes")
    }
}

impl StorageCheck {
    pub(crate) fn lengths(&self) -> impl ExactSizeIterator<Item = usize> {
        self.leaves.iter().map(|leaf| leaf.data.len())
    }
}

impl TreeCheck for StorageCheck {
    fn hashes(&self) -> Result<u64, Rejection> {
        self.claim.screen()?;
        self.claim.allow(self.lengths())?;
        require(self.leaves.iter().all(|leaf| leaf.path.len() <= MAX_DEPTH), "a path is longer than any deal's")?;
        let answer = |leaf: &Leaf| 1 + LEAF.hashes(leaf.data.len()) + leaf.path.len() as u64;
        Ok(1 + self.leaves.iter().map(answer).sum::<u64>())
    }

    fn ascents(&self) -> Result<Vec<Ascent>, Rejection> {
        self.claim.ascents(self.claim.challenged()?, &self.lengths().collect::<Vec<_>>())
    }

    fn evidence(&self) -> Vec<Evidence<'_>> {
        self.leaves.iter().map(|leaf| Evidence { start: &leaf.data, siblings: (&leaf.path).into() }).collect()
    }
}
