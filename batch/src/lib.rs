//! Batching of verdicts, proving jobs and feeds. It knows nothing of gRPC.
//!
//! - [`verdicts::Batcher`] fills the kernels' lanes from all callers at once.
//! - [`jobs::Proving`] keeps jobs on disk, merges them into bundles, proves those and publishes them on feeds.
//! - [`schedule::Scheduler`] chooses those bundles and their workers, and [`simulation`] tries it on imagined fleets.
//! - [`cluster`] has other machines do the proving.
//!
//! Each of the first two is a plain state machine with a few threads around it.

pub mod cluster;
pub mod jobs;
mod limits;
pub mod metrics;
pub mod pool;
pub mod schedule;
pub mod simulation;
pub mod verdicts;

pub use limits::Limits;
