//! Proofhouse's prover.
//!
//! [`Prover::prove`] turns valid checks into one proof of their claims, and verifies it before returning it. To share a job among
//! machines, make its [`Plan`], hand out the pieces that an [`Assembly`] has ready, and [accept](Plan::accept) what comes back.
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

mod assembly;
#[cfg(test)]
mod cheats;
mod cutting;
mod engine;
mod error;
mod leaf;
mod load;
mod pieces;
mod plan;
mod prove;
mod records;
mod sponge;
mod tasks;
mod tree;

pub use assembly::Assembly;
pub use error::ProveError;
pub use leaf::{Cost, Leaf};
pub use load::{FIXED_BYTES, node_cost};
pub use pieces::{Input, Node, Progress};
pub use plan::{LEAF_BYTES, MAX_PROOF_BYTES, Plan, piece_bytes};
pub use proofhouse_protocol::dimensions::CHILDREN;
pub use proofhouse_protocol::statement::MEMBER_BYTES;
pub use prove::Prover;
pub use tree::{Piece, Tree};
