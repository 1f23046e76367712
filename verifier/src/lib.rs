//! The ledger's rules and Proofhouse's proof verifier: what a validator links. No async, no GPU, no prover.
//!
//! A [`Check`] is a [`Claim`], which a validator has from its own state, and bulky evidence.
//!
//! - With the evidence, a [`Judge`] gives the ledger's verdicts. No limit applies here, so this is what decides after
//!   a service has refused a check or gone down.
//! - With a proof in place of the evidence, [`VerifiedBundle::verify`] checks the proof once, and
//!   [`VerifiedBundle::covers`] then answers for each claim that the validator builds **from its own state**.
//!
//! ```
//! use proofhouse_verifier::rules::chain::{ChainClaim, walk};
//! use proofhouse_verifier::{Backend, Check, Judge, Verdict};
//!
//! let value = [7; 32];
//! let check = Check::Chain(ChainClaim { head: walk(value, 98), value, steps: 98 });
//! assert_eq!(Judge::new(Backend::detect()).judge(&[check]), [Verdict::Valid]);
//! ```

pub mod ascent;
mod bundle;
mod check;
pub mod descent;
pub mod hash;
mod judge;
pub mod proof;
pub mod rules;
mod signatures;
pub mod tree;
mod verdict;

pub use bundle::{Coverage, VerifiedBundle};
pub use check::{Check, Claim};
pub use judge::{Judge, Pending};
pub use proofhouse_kernels::{Backend, Bulk, Digest, Engine, Scheme};
pub use verdict::{Refusal, RefusalKind, Rejection, Verdict};

/// The version of the ledger's specification whose rules these are.
pub const LEDGER_VERSION: &str = "1.15";

/// An amount of the ledger's money.
pub type Amount = u128;
