//! The verifier of one leaf or node. It is written once, over an [`Evaluator`](crate::evaluator::Evaluator).
//!
//! ```text
//! leaf   statement ─► root ─► bus ─► outputs ─► 24 layers ─► instances ─► gates ─► words ─► opening ─► merge
//! node   statement ─► root ─► constraints ─► outputs ─► 12 layers ─► words ─► opening ─► merge
//! ```
//!
//! Neither reads the fixed matrix. Each leaves a claim about it, which the merge brings to one evaluation.

pub mod bus;
mod gates;
pub mod layers;
pub mod leaf;
pub mod merge;
pub mod node;
pub mod opening;
pub mod permutations;
mod reader;
mod verified;

pub use reader::{End, Reader};
pub use verified::{Span, Verified};
