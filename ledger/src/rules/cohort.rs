//! A subagent of a cohort, in a tree whose nodes also add up their members' limits.

use crate::hash::Domain;
use crate::kind::{Kind, Work};
use crate::merkle_path::{MerklePath, PathEvidence, PathStart, TreeCheck, TreeKind};
use crate::tree::Side;
use crate::verdict::require;
use crate::{Amount, Digest, Refusal, Rejection};

/// The most members of a cohort.
pub const MAX_COUNT: u32 = 1 << 20;

/// The limits of a member, or of all under a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "they are the ledger's")]
pub struct Sums {
    pub burst: Amount,
    pub rate: Amount,
}

/// A node of the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is its type")]
pub struct SumNode {
    pub hash: Digest,
    pub sums: Sums,
}

/// A subagent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "they are the ledger's")]
pub struct Member {
    /// None for a keyless one.
    pub account: Option<Digest>,
    pub card: Digest,
    pub budget: Amount,
    pub sums: Sums,
}

/// `member` is subagent `index` of the cohort of `count` that has this `root`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct CohortClaim {
    pub root: SumNode,
    pub count: u32,
    pub index: u32,
    pub member: Member,
}

/// A claim with its path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CohortCheck {
    /// The claim.
    pub claim: CohortClaim,
    /// Leaf upward.
    pub path: Vec<SumNode>,
}

impl Sums {
    /// `le128(burst) ‖ le128(rate)`.
    pub fn to_bytes(self) -> [u8; 32] {
        let halves = [self.burst, self.rate].map(Amount::to_le_bytes);
        std::array::from_fn(|at| halves[at / 16][at % 16])
    }

    /// The inverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8; 32]) -> Self {
        let [burst, rate] = [0, 1].map(|half| Amount::from_le_bytes(bytes.as_chunks().0[half]));
        Self { burst, rate }
    }

    fn checked_add(self, other: Self) -> Option<Self> {
        Some(Self { burst: self.burst.checked_add(other.burst)?, rate: self.rate.checked_add(other.rate)? })
    }
}

impl Member {
    /// The bytes hashed for its leaf.
    pub fn message(&self) -> Vec<u8> {
        let has_account = [self.account.is_some().into()];
        let account = self.account.as_slice().as_flattened();
        let parts = [&has_account, account, &self.card, &self.budget.to_le_bytes(), &self.sums.to_bytes()];
        Domain("sion/cohort/member").message(&parts)
    }
}

impl CohortClaim {
    /// Applies every rule that needs neither hashing nor evidence, and returns the length of the path.
    pub fn height(&self) -> Result<usize, Rejection> {
        require(self.count <= MAX_COUNT, "a cohort has more than 2^20 members")?;
        require(self.index < self.count, "the index is past the cohort's last member")?;
        Ok(self.count.next_power_of_two().ilog2() as usize)
    }

    /// Applies the rules on the siblings' sums, and returns the hashing that is left.
    pub fn merkle_path(&self, siblings: impl ExactSizeIterator<Item = Sums>) -> Result<MerklePath, Rejection> {
        require(siblings.len() == self.height()?, "the path's length does not fit the cohort")?;
        let mut total = self.member.sums;
        let mut sums = Vec::with_capacity(siblings.len());
        for (level, sibling) in siblings.enumerate() {
            sums.push(Side::of(self.index >> level & 1 == 1).order(total, sibling).map(Sums::to_bytes));
            total = total.checked_add(sibling).ok_or(Rejection("a sum overflows".into()))?;
        }
        require(total == self.root.sums, "the path's sums are not the root's")?;
        let tree = TreeKind::Cohort { index: self.index, sums };
        Ok(MerklePath { start: PathStart::Message(self.member.message()), tree, root: self.root.hash })
    }
}

impl TreeCheck for CohortCheck {
    fn merkle_paths(&self) -> Result<Vec<MerklePath>, Rejection> {
        Ok(vec![self.claim.merkle_path(self.path.iter().map(|node| node.sums))?])
    }

    fn evidence(&self) -> Vec<PathEvidence<'_>> {
        vec![PathEvidence { start: &[], siblings: self.path.iter().map(|node| node.hash).collect() }]
    }
}

impl Kind for CohortCheck {
    type Claim = CohortClaim;

    const NAME: &str = "cohort";

    fn claim(&self) -> CohortClaim {
        self.claim
    }

    fn fits_a_bundle(_: &CohortClaim) -> Result<(), Refusal> {
        Ok(())
    }

    fn precheck(claim: &CohortClaim) -> Result<(), Rejection> {
        claim.height().map(drop)
    }

    fn work(&self) -> Result<Work<'_>, Rejection> {
        self.merkle_paths()?;
        // A member takes one block, with or without an account. A node takes two.
        let hashes = 1 + 2 * self.path.len() as u64;
        Ok(Work::MerklePaths { check: self, hashes })
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(&self.path[..])
    }
}
