//! Claims and checks of every kind.

use crate::kind::{Kind, Work};
use crate::rules::auth_root::{AuthRootCheck, AuthRootClaim};
use crate::rules::authorization::{AuthorizationCheck, AuthorizationClaim};
use crate::rules::batch::{BatchCheck, BatchClaim};
use crate::rules::chain::ChainClaim;
use crate::rules::cohort::{CohortCheck, CohortClaim};
use crate::rules::inclusion::{InclusionCheck, InclusionClaim};
use crate::rules::log::{LogCheck, LogClaim};
use crate::rules::quorum::{QuorumCheck, QuorumClaim};
use crate::rules::settlement::{SettlementCheck, SettlementClaim};
use crate::rules::share::{ShareCheck, ShareClaim};
use crate::rules::signature::{SignatureCheck, SignatureClaim};
use crate::rules::state::{StateCheck, StateClaim};
use crate::rules::storage::{StorageCheck, StorageClaim};
use crate::rules::transaction::{TransactionCheck, TransactionClaim};
use crate::{AuthEntry, Refusal, Rejection, SignatureEntry, TreeCheck, Verdict};

/// Defines [`Claim`] and [`Check`] from the one list of kinds, with the methods that only forward to a [`Kind`].
macro_rules! kinds {
    ($($variant:ident($claim:ty, $check:ty),)*) => {
        /// What a validator knows from its own state and a transaction's body, and a bundle can vouch for.
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[expect(missing_docs, reason = "each variant is its type")]
        pub enum Claim {
            $($variant($claim),)*
        }

        /// A claim with its evidence.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[expect(missing_docs, reason = "each variant is its type")]
        pub enum Check {
            $($variant($check),)*
        }

        impl Claim {
            /// Applies every rule that needs neither hashing nor evidence.
            pub fn precheck(&self) -> Result<(), Rejection> {
                match self {
                    $(Self::$variant(claim) => <$check as Kind>::precheck(claim),)*
                }
            }

            /// Refuses the few claims that no bundle may hold, such as those of ML-DSA-65 signatures.
            pub fn fits_a_bundle(&self) -> Result<(), Refusal> {
                match self {
                    $(Self::$variant(claim) => <$check as Kind>::fits_a_bundle(claim),)*
                }
            }
        }

        impl Check {
            /// The kinds, by their names in the API.
            pub const KINDS: &[&str] = &[$(<$check as Kind>::NAME),*];

            /// Its kind's name in the API.
            pub fn kind(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => <$check as Kind>::NAME,)*
                }
            }

            /// The check without its evidence, if that [fits a bundle](Claim::fits_a_bundle).
            pub fn claim(&self) -> Result<Claim, Refusal> {
                let claim = match self {
                    $(Self::$variant(check) => Claim::$variant(Kind::claim(check)),)*
                };
                claim.fits_a_bundle()?;
                Ok(claim)
            }

            /// Applies every rule that needs no hashing, and returns the hashing that is left.
            pub fn work(&self) -> Result<Work<'_>, Rejection> {
                match self {
                    $(Self::$variant(check) => check.work(),)*
                }
            }

            /// About how much memory the check holds.
            pub fn bytes(&self) -> u64 {
                let on_heap = match self {
                    $(Self::$variant(check) => check.heap_bytes(),)*
                };
                (size_of::<Self>() + on_heap) as u64
            }
        }
    };
}

kinds! {
    Chain(ChainClaim, ChainClaim),
    Settlement(SettlementClaim, SettlementCheck),
    Storage(StorageClaim, StorageCheck),
    Signature(SignatureClaim, SignatureCheck),
    Authorization(AuthorizationClaim, AuthorizationCheck),
    Batch(BatchClaim, BatchCheck),
    Inclusion(InclusionClaim, InclusionCheck),
    Log(LogClaim, LogCheck),
    Cohort(CohortClaim, CohortCheck),
    State(StateClaim, StateCheck),
    Transaction(TransactionClaim, TransactionCheck),
    Quorum(QuorumClaim, QuorumCheck),
    Share(ShareClaim, ShareCheck),
    AuthRoot(AuthRootClaim, AuthRootCheck),
}

impl Check {
    /// Applies every rule that needs no hashing, and returns how many hashes the verdict then takes. For a signature that
    /// is the average under a new key.
    pub fn hashes(&self) -> Result<u64, Rejection> {
        Ok(match self.work()? {
            Work::ChainWalk { walk, .. } => walk.hashes(),
            Work::Signatures(signatures) => signatures.hashes(),
            Work::MerklePaths { hashes, .. } => hashes,
            Work::Member { hashes, signatures, .. } => hashes + signatures.hashes(),
            Work::Share(paths) => paths.hashes(),
            Work::Outcomes { entries, .. } => entries.iter().map(AuthEntry::hashes).sum(),
        })
    }

    /// The verdict, by the plainest code: the oracle for every faster way.
    ///
    /// `verifies(entry, context, message)` is the verification of FIPS 204 or FIPS 205, in its pure form.
    pub fn verdict(&self, verifies: impl Fn(SignatureEntry<'_>, &[u8], &[u8]) -> bool) -> Verdict {
        let climb = |check: &dyn TreeCheck| {
            check.paths_with_evidence()?.iter().try_for_each(|(path, evidence)| path.judge(evidence))
        };
        let ruling = self.work().and_then(|work| match work {
            Work::ChainWalk { walk, path } => walk.judge(path),
            Work::Signatures(signatures) => signatures.judge(verifies),
            Work::MerklePaths { check, .. } => climb(check),
            Work::Member { check, signatures, .. } => climb(check).and_then(|()| signatures.judge(verifies)),
            Work::Share(paths) => paths.judge(),
            Work::Outcomes { entries, root } => AuthEntry::conclude(root, AuthEntry::root(entries, verifies)),
        });
        ruling.into()
    }
}
