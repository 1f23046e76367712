//! The ledger's rules, a module for each kind of check.
//!
//! A rule is stated once: it decides what needs no hashing, and says what hashing is left. Verdicts, proofs and
//! coverage all start from that.

pub mod authorization;
pub mod batch;
pub mod chain;
pub mod cohort;
pub mod inclusion;
pub mod log;
pub mod settlement;
pub mod signature;
pub mod state;
pub mod storage;
