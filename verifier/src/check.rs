//! Claims and checks of every kind.

use crate::descent::Descent;
use crate::rules::chain::ChainClaim;
use crate::rules::settlement::{SettlementCheck, SettlementClaim};
use crate::{Digest, Rejection, Verdict};

/// What a validator knows from its own state and a transaction's body.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant is its type")]
pub enum Claim {
    Chain(ChainClaim),
    Settlement(SettlementClaim),
}

/// A claim with its evidence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each variant is its type")]
pub enum Check {
    Chain(ChainClaim),
    Settlement(SettlementCheck),
}

impl Claim {
    /// Applies every rule that needs neither hashing nor evidence, and returns what a proof must show.
    pub fn descent(&self) -> Result<Descent, Rejection> {
        match self {
            Self::Chain(claim) => Ok(claim.descent()),
            Self::Settlement(claim) => claim.descent(),
        }
    }
}

impl Check {
    /// The kinds that get verdicts, by their names in the API.
    pub const KINDS: &[&str] = &["chain", "settlement"];
    /// The kinds that can be proved.
    pub const PROVABLE_KINDS: &[&str] = &["chain", "settlement"];

    /// The check without its evidence.
    pub fn claim(&self) -> Claim {
        match self {
            Self::Chain(claim) => Claim::Chain(*claim),
            Self::Settlement(check) => Claim::Settlement(*check.claim()),
        }
    }

    /// Applies every rule that needs no hashing, and returns the hashing that is left, with the path that it reads.
    pub fn descent(&self) -> Result<(Descent, &[Digest]), Rejection> {
        match self {
            Self::Chain(claim) => Ok((claim.descent(), &[])),
            Self::Settlement(check) => Ok((check.descent()?, check.path())),
        }
    }

    /// Applies every rule that needs no hashing, and returns how many hashes the verdict then takes.
    pub fn hashes(&self) -> Result<u64, Rejection> {
        Ok(self.descent()?.0.hashes())
    }

    /// About how much memory the check holds.
    pub fn bytes(&self) -> u64 {
        let evidence = match self {
            Self::Chain(_) => 0,
            Self::Settlement(check) => size_of_val(check.path()),
        };
        (size_of::<Self>() + evidence) as u64
    }

    /// The verdict, by the plainest code. It is the oracle for a [`Judge`](crate::Judge), which is faster.
    pub fn judge_plainly(&self) -> Verdict {
        self.descent().and_then(|(descent, path)| descent.judge(path)).into()
    }
}
