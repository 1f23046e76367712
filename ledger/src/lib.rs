//! The ledger's rules and encodings, written to be read beside their specification. Nothing here is tuned.
//!
//! A [`Check`] is a [`Claim`], which a validator has from its own state, together with bulky evidence. Each kind of check
//! is stated in one module of [`rules`]. A rule decides whatever needs no hashing, and returns the [`Work`] that is left:
//!
//! | Work | Kinds |
//! |---|---|
//! | A [`ChainWalk`] | chain, settlement |
//! | Some [`MerklePath`]s | storage, inclusion, log, cohort, state |
//! | A [`SignatureSet`] | signature, authorization, batch, transaction, quorum |
//! | Two [`SharePaths`] | share |
//! | The outcome of each [`AuthEntry`] | auth_root |
//!
//! [`Check::verdict`] does that work in the plainest way. The batched verdicts and the proofs of the other crates start
//! from the same work, so no rule is written twice. [`pulse`] has what else a validator needs to check a Pulse.

mod auth_entry;
mod chain_walk;
mod check;
mod claim_list;
pub mod data_square;
mod encoding;
pub mod hash;
mod kind;
mod merkle_path;
mod policy_scheme;
pub mod pulse;
pub mod rules;
mod scheme;
mod share_paths;
mod signature_set;
pub mod tree;
mod verdict;

pub use auth_entry::AuthEntry;
pub use chain_walk::{ChainWalk, WalkEnd, checkpoint_leaf, checkpoint_message};
pub use check::{Check, Claim};
pub use claim_list::ClaimList;
pub use hash::Digest;
pub use kind::Work;
pub use merkle_path::{COHORT_NODE, MerklePath, PathEvidence, PathStart, STATE_NODE, TreeCheck, TreeKind, key_bit};
pub use scheme::{Family, Scheme};
pub use share_paths::SharePaths;
pub use signature_set::{LONGEST_BUNDLED_MESSAGE, SignatureEntry, SignatureSet, SignedMessage};
pub use verdict::{Refusal, RefusalKind, Rejection, Verdict};

/// The version of the ledger's specification whose rules these are.
pub const LEDGER_VERSION: &str = "1.15";

/// An amount of the ledger's money.
pub type Amount = u128;
