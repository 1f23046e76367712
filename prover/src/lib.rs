//! Proofhouse's prover.
//!
//! [`Prover::prove`] turns valid checks into one proof of their claims, and verifies it before returning it.
//!
//! ```
//! use proofhouse_prover::Prover;
//! use proofhouse_verifier::rules::chain::{ChainClaim, walk};
//! use proofhouse_verifier::{Backend, Check, Coverage};
//!
//! let check = Check::Chain(ChainClaim { head: walk([7; 32], 98), value: [7; 32], steps: 98 });
//! let bundle = Prover::new(Backend::detect(), 1 << 30).prove(&[&check])?;
//! assert_eq!(bundle.covers(&check.claim()?), Coverage::Proved);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(test)]
mod cheats;
mod engine;
mod prove;
mod records;
mod witness;

pub use proofhouse_protocol::CircuitSize;
pub use prove::{ProveError, Prover};
