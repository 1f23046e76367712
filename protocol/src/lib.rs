//! What a prover must agree on with the verifier. `docs/protocol.md` is its specification.
//!
//! ```text
//! checks ─► hints, tasks ─► segments ─► circuit: Keccak-f rows and chips, wired to committed 256-bit cells
//!
//! for each segment:  commitment ─► [bus ─► gates] ─► outputs ─► 24 GKR layers ─► cells ─► opening
//! ```
//!
//! The proofs are of format 1, whose verifier is frozen in `proofhouse-format1` with its own copy of what it needs. The
//! prover verifies each proof with that, so the two cannot drift apart unnoticed.

pub mod bus;
pub mod cells;
pub mod chips;
pub mod circuit;
pub mod commitment;
mod error;
pub mod evidence;
pub mod gates;
pub mod header;
pub mod hints;
pub mod layers;
pub mod layout;
pub mod outputs;
mod placement;
pub mod plonky3;
pub mod scheme;
mod sections;
pub mod security;
pub mod segments;
pub mod signatures;
pub mod size;
pub mod sponges;
pub mod state_pieces;
pub mod task;
pub mod transcript;
pub mod weights;

pub use error::HintError;
pub use header::VERSION;
pub use size::CircuitSize;
