//! Verdicts: batched across many callers, or directly for one.

mod batcher;
mod direct;
mod queue;

pub use self::batcher::Batcher;
pub use self::direct::{for_proof, judge_watched, valid};
