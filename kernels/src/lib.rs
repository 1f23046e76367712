//! Proofhouse's inner loops, for portable code, AVX2 and AVX-512.
//!
//! Each algorithm is written once over a lane type, and a [`Backend`] picks the lanes at run time. Nothing here knows
//! the ledger's rules or the proof's transcript.
//!
//! - [`keccak`]: Keccak-f, SHA3-256, SHAKE, hash chains and Merkle trees, one job a lane.
//! - [`ml_dsa`] and [`slh_dsa`]: signature verification, many signatures side by side.
//! - [`Engine`]: all of that behind one interface, which GPUs can stand behind too.
//! - [`binary`]: GF(2¹⁹²), the field of the proofs.
//!
//! The hidden items are the lanes themselves, which `proofhouse-proving-kernels` is written over too.

// A lane or limb index usually addresses several arrays at once, and plain loops inline where adapters may not.
#![allow(clippy::needless_range_loop)]

mod backend;
pub mod binary;
pub mod checksum;
mod engine;
pub mod keccak;
pub mod ml_dsa;
pub mod parallel;
mod parameter_set;
#[cfg(feature = "reference")]
pub mod reference;
pub mod sha256;
mod signature;
#[doc(hidden)]
pub mod simd;
pub mod slh_dsa;

pub use backend::{Backend, Isa};
pub use engine::{Bulk, Engine};
pub use parameter_set::{Algorithm, ParameterSet};
pub use signature::Signed;

/// A SHA3-256 hash.
pub type Digest = [u8; 32];
