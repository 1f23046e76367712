//! The ledger's rules, a module for each kind of check.
//!
//! To add a kind, write its module with an implementation of `Kind`, and list it in `check.rs`. The compiler then
//! names every match in the other crates that must handle it.

pub mod auth_root;
pub mod authorization;
pub mod batch;
pub mod chain;
pub mod cohort;
pub mod inclusion;
pub mod log;
pub mod quorum;
pub mod settlement;
pub mod share;
pub mod signature;
pub mod state;
pub mod storage;
pub mod transaction;
