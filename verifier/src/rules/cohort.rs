//! A subagent of a cohort, in a tree whose nodes also add up their members' limits.

use crate::ascent::{Ascent, Evidence, Start, TreeCheck, Way};
use crate::hash::Domain;
use crate::tree::Side;
use crate::verdict::require;
use crate::{Amount, Digest, Rejection};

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
        let (has_account, account) = ([self.account.is_some().into()], self.account.as_slice().as_flattened());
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
    pub(crate) fn ascent(&self, siblings: impl ExactSizeIterator<Item = Sums>) -> Result<Ascent, Rejection> {
        require(siblings.len() == self.height()?, "the path's length does not fit the cohort")?;
        let (mut total, mut sums) = (self.member.sums, Vec::with_capacity(siblings.len()));
        for (level, sibling) in siblings.enumerate() {
            sums.push(Side::of(self.index >> level & 1 == 1).order(total, sibling).map(Sums::to_bytes));
            total = total.checked_add(sibling).ok_or(Rejection("a sum overflows".into()))?;
        }
        require(total == self.root.sums, "the path's sums are not the root's")?;
        let way = Way::Cohort { index: self.index, sums };
        Ok(Ascent { start: Start::Message(self.member.message()), way, root: self.root.hash })
    }
}

impl TreeCheck for CohortCheck {
    /// A member with an account takes one block, as one without does. A node takes two.
    fn hashes(&self) -> Result<u64, Rejection> {
        self.ascents().map(|_| 1 + 2 * self.path.len() as u64)
    }

    fn ascents(&self) -> Result<Vec<Ascent>, Rejection> {
        Ok(vec![self.claim.ascent(self.path.iter().map(|node| node.sums))?])
    }

    fn evidence(&self) -> Vec<Evidence<'_>> {
        vec![Evidence { start: &[], siblings: self.path.iter().map(|node| node.hash).collect() }]
    }
}
