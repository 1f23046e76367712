//! Claims and checks of every kind.

use crate::ascent::{Evidence, TreeCheck};
use crate::descent::{Descent, End};
use crate::proof::hints;
use crate::proof::segments::{Load, Task};
use crate::proof::signatures::{HiddenSignature, LONGEST_MESSAGE, SignatureTask};
use crate::rules::authorization::{AuthorizationCheck, AuthorizationClaim};
use crate::rules::batch::{BatchCheck, BatchClaim};
use crate::rules::chain::ChainClaim;
use crate::rules::cohort::{CohortCheck, CohortClaim};
use crate::rules::inclusion::{InclusionCheck, InclusionClaim};
use crate::rules::log::{LogCheck, LogClaim};
use crate::rules::settlement::{SettlementCheck, SettlementClaim};
use crate::rules::signature::{SignatureCheck, SignatureClaim};
use crate::rules::state::{StateCheck, StateClaim};
use crate::rules::storage::{StorageCheck, StorageClaim};
use crate::signatures::{Leg, Signatures, screen_context, screen_key};
use crate::{Backend, Digest, Refusal, RefusalKind, Rejection, Scheme, Verdict};

/// What a proof can vouch for: what a validator knows from its own state and a transaction's body.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant is its type")]
pub enum Claim {
    Chain(ChainClaim),
    Settlement(SettlementClaim),
    Signature(SignatureClaim),
    Authorization(AuthorizationClaim),
    Batch(BatchClaim),
    Storage(StorageClaim),
    Inclusion(InclusionClaim),
    Log(LogClaim),
    Cohort(CohortClaim),
    State(StateClaim),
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
    Storage(StorageCheck),
    Inclusion(InclusionCheck),
    Log(LogCheck),
    Cohort(CohortCheck),
    State(StateCheck),
}

/// What is left of a check when the rules that need no hashing have passed.
pub(crate) enum Work<'a> {
    /// With the path that it reads.
    Descent(Descent, &'a [Digest]),
    Signatures(Signatures<'a>),
    /// With the hashes that it takes.
    Trees(&'a dyn TreeCheck, u64),
}

impl Claim {
    /// Applies every rule that needs neither hashing nor evidence.
    pub fn screen(&self) -> Result<(), Rejection> {
        match self {
            Self::Chain(_) | Self::State(_) => Ok(()),
            Self::Settlement(claim) => claim.descent().map(drop),
            Self::Signature(claim) => screen_key(claim.scheme, &claim.public_key).and(screen_context(&claim.context)),
            Self::Authorization(claim) => claim.policy.screen().and(screen_context(&claim.context)),
            Self::Batch(claim) => claim.screen_members().and(claim.policy.screen()).and(screen_context(&claim.context)),
            Self::Storage(claim) => claim.screen(),
            Self::Inclusion(claim) => claim.turns().map(drop),
            Self::Log(claim) => claim.ascent().map(drop),
            Self::Cohort(claim) => claim.height().map(drop),
        }
    }

    /// Refuses the few that no proof can hold: ML-DSA-65 and -87, and long messages.
    pub(crate) fn is_provable(&self) -> Result<(), Refusal> {
        let refuse = |reason: String| Err(RefusalKind::Unsupported.because(reason));
        match self {
            Self::Signature(SignatureClaim { scheme: scheme @ (Scheme::MlDsa65 | Scheme::MlDsa87), .. }) => {
                refuse(format!("{scheme} signatures get verdicts, but cannot be proved"))
            }
            Self::Signature(SignatureClaim { message, .. })
            | Self::Authorization(AuthorizationClaim { message, .. })
                if message.len() > LONGEST_MESSAGE =>
            {
                refuse(format!("a signature on more than {LONGEST_MESSAGE} bytes gets a verdict, but cannot be proved"))
            }
            _ => Ok(()),
        }
    }
}

impl Check {
    /// The kinds, by their names in the API.
    pub const KINDS: &[&str] = &[
        "chain",
        "settlement",
        "storage",
        "signature",
        "authorization",
        "batch",
        "inclusion",
        "log",
        "cohort",
        "state",
    ];

    /// The check without its evidence, if it can be proved.
    pub fn claim(&self) -> Result<Claim, Refusal> {
        let claim = match self {
            Self::Chain(claim) => Claim::Chain(*claim),
            Self::Settlement(check) => Claim::Settlement(*check.claim()),
            Self::Signature(check) => Claim::Signature(check.claim.clone()),
            Self::Authorization(check) => Claim::Authorization(check.claim.clone()),
            Self::Batch(check) => Claim::Batch(check.claim.clone()),
            Self::Storage(check) => Claim::Storage(check.claim),
            Self::Inclusion(check) => Claim::Inclusion(check.claim.clone()),
            Self::Log(check) => Claim::Log(check.claim),
            Self::Cohort(check) => Claim::Cohort(check.claim),
            Self::State(check) => Claim::State(check.claim),
        };
        claim.is_provable().map(|()| claim)
    }

    /// The signatures that a proof of it hides, in the order of their keys.
    pub fn hidden_signatures(&self) -> Result<Vec<HiddenSignature<'_>>, Rejection> {
        let Work::Signatures(Signatures { context, message, mut legs }) = self.work()? else { return Ok(Vec::new()) };
        let message = SignatureTask::message([context, &message.bytes(&Backend::detect())]);
        legs.sort_by_key(|leg| leg.key_index);
        let hidden =
            |Leg { scheme, key, signature, .. }| HiddenSignature { scheme, key, message: message.clone(), signature };
        Ok(legs.into_iter().map(hidden).collect())
    }

    /// What a proof of it hides of trees: an entry for each of its tasks that has a path, which it fits.
    pub fn evidence(&self) -> Result<Vec<Evidence<'_>>, Rejection> {
        Ok(match self.work()? {
            Work::Descent(Descent { end: End::Checkpoint { .. }, .. }, path) => {
                vec![Evidence { start: &[], siblings: path.into() }]
            }
            Work::Trees(check, _) => check.climbs()?.into_iter().map(|(_, evidence)| evidence).collect(),
            Work::Descent(..) | Work::Signatures(_) => Vec::new(),
        })
    }

    /// At least what it adds to a proof, found with no hashing.
    pub fn load(&self) -> Load {
        let mut hints = Vec::new();
        match self.work() {
            Ok(Work::Descent(descent, _)) => Task::Descent(descent).load(),
            Ok(Work::Trees(_, hashes)) => {
                hints::write(self, &mut hints);
                // A public leaf is no part of the circuit. No row takes more than seven cells, nor any ascent three more.
                let rows = if let Self::Inclusion(check) = self { check.path.len() as u64 } else { hashes };
                Load { rows, cells: 7 * rows + 3, gates: 0, hints: hints.len() as u64 }
            }
            Ok(Work::Signatures(Signatures { legs, .. })) if self.claim().is_ok() => {
                hints::write(self, &mut hints);
                let signatures = legs.iter().map(|leg| SignatureTask::largest_load(leg.scheme));
                signatures.sum::<Load>() + Load { hints: hints.len() as u64, ..Load::default() }
            }
            Ok(Work::Signatures(_)) | Err(_) => Load::default(),
        }
    }

    pub(crate) fn work(&self) -> Result<Work<'_>, Rejection> {
        Ok(match self {
            Self::Chain(claim) => Work::Descent(claim.descent(), &[]),
            Self::Settlement(check) => Work::Descent(check.descent()?, check.path()),
            Self::Signature(check) => Work::Signatures(check.signatures()?),
            Self::Authorization(check) => Work::Signatures(check.signatures()?),
            Self::Batch(check) => Work::Signatures(check.signatures()?),
            Self::Storage(check) => Work::Trees(check, check.hashes()?),
            Self::Inclusion(check) => Work::Trees(check, check.hashes()?),
            Self::Log(check) => Work::Trees(check, check.hashes()?),
            Self::Cohort(check) => Work::Trees(check, check.hashes()?),
            Self::State(check) => Work::Trees(check, check.hashes()?),
        })
    }

    /// Applies every rule that needs no hashing, and returns how many hashes the verdict then takes. For a signature that
    /// is the average under a new key.
    pub fn hashes(&self) -> Result<u64, Rejection> {
        Ok(match self.work()? {
            Work::Descent(descent, _) => descent.hashes(),
            Work::Signatures(signatures) => signatures.hashes(),
            Work::Trees(_, hashes) => hashes,
        })
    }

    /// About how much memory the check holds.
    pub fn bytes(&self) -> u64 {
        let held = match self {
            Self::Chain(_) => 0,
            Self::Settlement(check) => size_of_val(check.path()),
            Self::Storage(check) => {
                check.leaves.iter().map(|leaf| size_of_val(leaf) + leaf.data.len() + size_of_val(&leaf.path[..])).sum()
            }
            Self::Inclusion(check) => check.claim.data.len() + size_of_val(&check.path[..]),
            Self::Log(check) => size_of_val(&check.path[..]),
            Self::Cohort(check) => size_of_val(&check.path[..]),
            Self::State(check) => size_of_val(&check.siblings[..]),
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
            Work::Trees(check, _) => check.climbs()?.iter().try_for_each(|(ascent, evidence)| ascent.judge(evidence)),
        });
        ruling.into()
    }
}
