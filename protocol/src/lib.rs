//! Proof format 2: what prover and verifier agree on, and the verifier itself. `docs/protocol.md` specifies it.
//!
//! ```text
//! claims ─► goals ─► one hashed list ─► leaf ─► leaf ─► leaf ─► leaf ─► leaf ─► the claims' digest
//!                                        └───────┴──┬────┴───────┘       │
//!                                                  node                 node
//!                                                   └────────┬───────────┘
//!                                                           seal
//! ```
//!
//! | Module | Its part |
//! |---|---|
//! | [`statement`] | Turns claims into goals, and hashes those into a list |
//! | [`chips`] | The Boolean circuits that reach goals |
//! | [`leaf`] | Where a leaf's chips lie among its committed words and its rows of Keccak-f |
//! | [`verify`] | The verifier of a leaf and of a node, written once over an [`Evaluator`](evaluator::Evaluator) |
//! | [`step`] | That verifier, recorded as the circuit that a node proves |
//! | [`matrix`] | The fixed matrix of all chips and steps, on which every proof leaves one claim |
//! | [`export`] | That matrix's gates and forms as a file, for other verifiers |
//! | [`proof`] | A whole proof's bytes |

pub mod algebra;
pub mod chips;
pub mod commitment;
pub mod dimensions;
pub mod evaluator;
pub mod export;
mod failure;
pub mod hash;
pub mod leaf;
pub mod matrix;
pub mod proof;
pub mod scheme;
pub mod security;
pub mod statement;
pub mod step;
#[cfg(test)]
mod tests;
pub mod transcript;
pub mod verify;

pub use failure::Failure;

/// The proof format. It fixes the protocol, the chips and every parameter.
pub const VERSION: u32 = dimensions::VERSION;
