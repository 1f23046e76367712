//! Claims and checks of every kind.

use crate::descent::Descent;
use crate::rules::authorization::AuthorizationCheck;
use crate::rules::batch::BatchCheck;
use crate::rules::chain::ChainClaim;
use crate::rules::settlement::{SettlementCheck, SettlementClaim};
use crate::rules::signature::SignatureCheck;
use crate::signatures::Signatures;
use crate::{Digest, Refusal, RefusalKind, Rejection, Verdict};

/// What a proof can vouch for: what a validator knows from its own state and a transaction's body.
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
    Signature(SignatureCheck),
    Authorization(AuthorizationCheck),
    Batch(BatchCheck),
}

/// What is left of a check when the rules that need no hashing have passed.
pub(crate) enum Work<'a> {
    /// With the path that it reads.
    Descent(Descent, &'a [Digest]),
    Signatures(Signatures<'a>),
}

impl Claim {
    /// The kinds that can be proved, by their names in the API.
    pub const KINDS: &[&str] = &["chain", "settlement"];

    /// Applies every rule that needs neither hashing nor evidence, and returns what a proof must show.
    pub fn descent(&self) -> Result<Descent, Rejection> {
        match self {
            Self::Chain(claim) => Ok(claim.descent()),
            Self::Settlement(claim) => claim.descent(),
        }
    }

    /// The refusal for any other kind.
    pub fn unprovable() -> Refusal {
        RefusalKind::Unsupported.because(format!("this version proves only these kinds: {}", Self::KINDS.join(", ")))
    }
}

impl Check {
    /// The kinds that get verdicts, by their names in the API.
    pub const KINDS: &[&str] = &["chain", "settlement", "signature", "authorization", "batch"];

    /// The check without its evidence, if it is of a kind that can be proved.
    pub fn claim(&self) -> Result<Claim, Refusal> {
        match self {
            Self::Chain(claim) => Ok(Claim::Chain(*claim)),
            Self::Settlement(check) => Ok(Claim::Settlement(*check.claim())),
            Self::Signature(_) | Self::Authorization(_) | Self::Batch(_) => Err(Claim::unprovable()),
        }
    }

    /// The path that it brings as evidence, if any.
    pub fn path(&self) -> &[Digest] {
        if let Self::Settlement(check) = self { check.path() } else { &[] }
    }

    pub(crate) fn work(&self) -> Result<Work<'_>, Rejection> {
        Ok(match self {
            Self::Chain(claim) => Work::Descent(claim.descent(), &[]),
            Self::Settlement(check) => Work::Descent(check.descent()?, check.path()),
            Self::Signature(check) => Work::Signatures(check.signatures()?),
            Self::Authorization(check) => Work::Signatures(check.signatures()?),
            Self::Batch(check) => Work::Signatures(check.signatures()?),
        })
    }

    /// Applies every rule that needs no hashing, and returns how many hashes the verdict then takes. For a signature that
    /// is the average under a new key.
    pub fn hashes(&self) -> Result<u64, Rejection> {
        Ok(match self.work()? {
            Work::Descent(descent, _) => descent.hashes(),
            Work::Signatures(signatures) => signatures.hashes(),
        })
    }

    /// About how much memory the check holds.
    pub fn bytes(&self) -> u64 {
        let held = match self {
            Self::Chain(_) | Self::Settlement(_) => size_of_val(self.path()),
            Self::Signature(SignatureCheck { claim, signature }) => {
                claim.public_key.len() + claim.context.len() + claim.message.len() + signature.len()
            }
            Self::Authorization(AuthorizationCheck { claim, signatures }) => {
                claim.policy.bytes(signatures) + claim.context.len() + claim.message.len()
            }
            Self::Batch(BatchCheck { claim, signatures }) => {
                claim.policy.bytes(signatures) + claim.context.len() + size_of_val(&claim.digests[..])
            }
        };
        (size_of::<Self>() + held) as u64
    }

    /// The verdict, by the plainest code. It is the oracle for a [`Judge`](crate::Judge), which is faster.
    pub fn judge_plainly(&self) -> Verdict {
        let ruling = self.work().and_then(|work| match work {
            Work::Descent(descent, path) => descent.judge(path),
            Work::Signatures(signatures) => signatures.judge(),
        });
        ruling.into()
    }
}
