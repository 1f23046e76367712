//! What payers, payees and storage providers keep outside the ledger: stream files, deal indexes and rounds.
//!
//! | You are | You want to | Start at |
//! |---|---|---|
//! | a payer | build a payment stream, keep it, and reveal its payments | [`stream::ChainHasher`], [`stream::StreamFile`] |
//! | a payee | audit the payments that you received, and choose what to settle | [`stream::Payee`] |
//! | a provider | keep many files as storage deals, and answer a round of challenges | [`store::DealStore`], [`store::Round`] |
//! | a provider | hash one file, and answer its challenges | [`deal::hash_file`] |
//!
//! The crate prints nothing and opens no device. The caller supplies the [`Engine`](proofhouse_kernels::Engine) that
//! hashes, and closures that give verdicts and show progress.
//!
//! A payer reveals a payment, and the payee finds it valid:
//!
//! ```
//! use std::convert::Infallible;
//!
//! use proofhouse_bench::PlainVerdict;
//! use proofhouse_kernels::Backend;
//! use proofhouse_offchain::stream::{ChainHasher, Payee, Plan, Terms};
//! use proofhouse_ledger::Check;
//!
//! let backend = Backend::detect();
//! let hasher = ChainHasher::new(&backend);
//! let stream = hasher.build(Plan::with_fresh_seed(5000, None)?);
//! let payment = hasher.reveal(&stream, &[1200])?.next().unwrap();
//!
//! let payee = Payee::<Infallible> {
//!     terms: Terms::of(&stream),
//!     hasher,
//!     max_check_hashes: 1 << 24,
//!     judge_chain: &|claim| Check::Chain(claim).judge_plainly(),
//!     judge_settlements: &|checks| Ok(checks.iter().map(Check::judge_plainly).collect()),
//! };
//! assert_eq!(payee.audit(&[Ok(payment)])?.units_owed, 1200);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod deal;
mod hashing;
mod new_file;
pub mod store;
pub mod stream;

pub use new_file::{NewFile, WriteError};
