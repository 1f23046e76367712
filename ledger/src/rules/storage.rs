//! Storage deals: each round, a provider shows the leaves that the beacon picks.

use crate::hash::Domain;
use crate::kind::{Kind, Work};
use crate::merkle_path::{MerklePath, PathEvidence, PathStart, TreeCheck, TreeKind};
use crate::tree::{LEAF, PathBits};
use crate::verdict::require;
use crate::{Digest, Refusal, Rejection};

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
    pub fn precheck(&self) -> Result<(), Rejection> {
        require((1..=1 << MAX_DEPTH).contains(&self.size), "a deal must have 1 to 2^40 leaves")?;
        require((1..=MAX_CHALLENGES).contains(&self.challenges), "a round must have 1 to 16 challenges")
    }

    /// The index of the leaf that each challenge asks for.
    pub fn challenged(&self) -> Result<impl Iterator<Item = u64> + use<>, Rejection> {
        self.precheck()?;
        let Self { deal_id, size, challenges, round, beacon, .. } = *self;
        let seed = Domain("sion/storage/seed").hash_parts(&[&beacon, &deal_id]);
        Ok((0..challenges).map(move |challenge| {
            let drawn = Domain("sion/storage/challenge").hash_parts(&[&seed, &round.to_be_bytes(), &[challenge]]);
            u64::from_be_bytes(drawn.as_chunks().0[0]) % size
        }))
    }

    /// The hashing for the [challenged](Self::challenged) leaves, if they have these lengths.
    pub fn merkle_paths(
        &self,
        challenged: impl Iterator<Item = u64>,
        lengths: &[usize],
    ) -> Result<Vec<MerklePath>, Rejection> {
        self.check_lengths(lengths.iter().copied())?;
        let merkle_path = |(index, &length)| {
            let bits = PathBits::new(index, self.size).expect("a challenge is for a leaf of the deal");
            MerklePath { start: PathStart::HiddenLeaf(length), tree: TreeKind::list(bits), root: self.root }
        };
        Ok(challenged.zip(lengths).map(merkle_path).collect())
    }

    fn check_lengths(&self, mut lengths: impl ExactSizeIterator<Item = usize>) -> Result<(), Rejection> {
        require(lengths.len() == self.challenges.into(), "there must be one leaf for each challenge")?;
        require(lengths.all(|length| length <= LEAF_BYTES), "a leaf is longer than 4,096 bytes")
    }
}

impl StorageCheck {
    /// The length of each leaf.
    pub fn lengths(&self) -> impl ExactSizeIterator<Item = usize> {
        self.leaves.iter().map(|leaf| leaf.data.len())
    }
}

impl TreeCheck for StorageCheck {
    fn merkle_paths(&self) -> Result<Vec<MerklePath>, Rejection> {
        self.claim.merkle_paths(self.claim.challenged()?, &self.lengths().collect::<Vec<_>>())
    }

    fn evidence(&self) -> Vec<PathEvidence<'_>> {
        self.leaves.iter().map(|leaf| PathEvidence { start: &leaf.data, siblings: (&leaf.path).into() }).collect()
    }
}

impl Kind for StorageCheck {
    type Claim = StorageClaim;

    const NAME: &str = "storage";

    fn claim(&self) -> StorageClaim {
        self.claim
    }

    fn fits_a_bundle(_: &StorageClaim) -> Result<(), Refusal> {
        Ok(())
    }

    fn precheck(claim: &StorageClaim) -> Result<(), Rejection> {
        claim.precheck()
    }

    fn work(&self) -> Result<Work<'_>, Rejection> {
        self.claim.precheck()?;
        self.claim.check_lengths(self.lengths())?;
        require(self.leaves.iter().all(|leaf| leaf.path.len() <= MAX_DEPTH), "a path is longer than any deal's")?;
        // One hash gives the round's seed, and one more picks each leaf.
        let answer = |leaf: &Leaf| 1 + LEAF.hashes(leaf.data.len()) + leaf.path.len() as u64;
        let hashes = 1 + self.leaves.iter().map(answer).sum::<u64>();
        Ok(Work::MerklePaths { check: self, hashes })
    }

    fn heap_bytes(&self) -> usize {
        self.leaves.iter().map(|leaf| size_of_val(leaf) + leaf.data.len() + size_of_val(&leaf.path[..])).sum()
    }
}
