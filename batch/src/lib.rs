//! Everything that a server does apart from its transport: verdicts, proving jobs and feeds. It knows nothing of gRPC.
//!
//! - [`Services`] starts the parts below, and reports on their health and metrics.
//! - [`verdicts::Batcher`] judges the checks of all callers in shared batches.
//! - [`jobs::JobService`] stores jobs, merges them into bundles, proves the bundles and publishes them on feeds.
//! - [`schedule::Scheduler`] chooses the bundles and their workers. [`simulation`] runs it on simulated machines.
//! - [`cluster`] sends bundles' pieces to workers on other machines.

pub mod cluster;
mod gauges;
mod health;
pub mod jobs;
mod limits;
mod metrics;
pub mod pool;
pub mod schedule;
mod services;
pub mod simulation;
pub mod tls;
pub mod verdicts;

pub use self::gauges::worker_metrics_text;
pub use self::health::{HealthSampler, Sample};
pub use self::limits::{Limits, Prechecked};
pub use self::metrics::Refusals;
pub use self::services::{Services, Settings, StartError};
