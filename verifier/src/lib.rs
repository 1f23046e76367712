//! What a validator links: the ledger's verdicts, and Proofhouse's proof verifier. No async, GPU, prover or signer.
//!
//! A [`Check`] is a [`Claim`], which a validator has from its own state, and bulky evidence.
//!
//! - With the evidence, a [`Judge`] gives the ledger's verdicts. No limit applies here, so this is what decides after
//!   a service has refused a check or gone down.
//! - With a proof in place of the evidence, [`VerifiedBundle::verify`] checks the proof once, and
//!   [`VerifiedBundle::covers`] then answers for each claim that the validator builds **from its own state**.
//! - [`data::DataSquare`] computes a Pulse's data root, and gives its shares.
//! - [`pulse`] has the messages that validators sign, and turns lane certificates into checks.
//!
//! ```
//! use proofhouse_verifier::rules::chain::{ChainClaim, walk};
//! use proofhouse_verifier::{Backend, Check, Judge, Verdict};
//!
//! let value = [7; 32];
//! let check = Check::Chain(ChainClaim { head: walk(value, 98), value, steps: 98 });
//! assert_eq!(Judge::new(Backend::detect()).judge(&[check]), [Verdict::Valid]);
//! ```

mod bundle;
mod coverage;
#[cfg(feature = "data-root")]
pub mod data;
#[cfg(feature = "verdicts")]
mod judge;
pub mod proof;

pub use bundle::VerifiedBundle;
pub use coverage::Coverage;
#[cfg(feature = "verdicts")]
pub use judge::{Judge, Outcome, Pending};
pub use proofhouse_kernels::{Backend, Bulk, Engine};
pub use proofhouse_ledger::{
    Amount, Check, Claim, Digest, LEDGER_VERSION, Refusal, RefusalKind, Rejection, Scheme, Verdict, hash, pulse, rules,
    tree,
};
