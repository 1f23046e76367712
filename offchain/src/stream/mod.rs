//! Payment streams, for payers and payees.
//!
//! A stream is a hash chain. The payer hashes a secret *seed* `length` times, and publishes the last hash, the *anchor*.
//! The element that is `p` hashes above the anchor is the payment at *position* `p`, and whoever holds it is owed `p`
//! units.
//!
//! ```text
//! position   length      p      0
//!            seed ─► … ─► ● ─► … ─► anchor
//! ```
//!
//! Every `spacing`-th element is a *checkpoint*, and the payer publishes the root of a Merkle tree over them. The ledger
//! settles a payment in one of two ways. A *walk* hashes it down to the element that was last settled. A *jump* hashes it
//! down to the nearest checkpoint, and needs that checkpoint's path.
//!
//! A seed and every element not yet revealed are money. They have no `Debug`, and are wiped when dropped.

mod audit;
mod build;
mod file;
mod hasher;
mod partial_tree;
mod payment;
mod plan;
mod settle;

pub use self::audit::{Audit, Payee, Received};
pub use self::build::{BuiltStream, build_all, walk_all};
pub use self::file::{StreamFile, StreamFileError};
pub use self::hasher::{ChainHasher, RecoverError, RevealError, Stage, StartProgress};
pub use self::partial_tree::PartialTree;
pub use self::payment::{Payment, Terms};
pub use self::plan::{Plan, PlanError};
pub use self::settle::{LedgerState, SettlementChoice, Shortfall, ShortfallCause};
