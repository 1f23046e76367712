//! The verifier of Proofhouse's proof format 1. **It is frozen**: stored bundles must verify for ever, so nothing here
//! may change what is accepted, and no other code shares any of it.
//!
//! ```text
//! claims, hints ─► tasks ─► segments ─► circuit: Keccak-f rows and chips, wired to committed 256-bit cells
//!
//! for each segment:  commitment ─► [bus ─► gates] ─► outputs ─► 24 GKR layers ─► cells ─► opening
//! ```
//!
//! A validator reaches it through `proofhouse-verifier`, whose feature `format1` is on by default.

mod bus;
mod cells;
mod chips;
mod circuit;
mod commitment;
mod error;
mod gates;
mod header;
mod hints;
mod layers;
mod layout;
mod outputs;
mod placement;
mod plonky3;
mod reader;
mod scheme;
mod sections;
mod segments;
mod signatures;
mod size;
mod sponges;
mod state_pieces;
mod task;
#[cfg(test)]
mod tests;
mod transcript;
mod verify;
mod weights;
mod wiring;

pub use error::ProofError;
pub use header::{VERSION, header};
pub use verify::verify;
