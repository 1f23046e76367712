//! Durable proving jobs, and the feeds that carry their bundles.
//!
//! ```text
//! Upload ─► stored ─► judged ─► sealed into a bundle ─► cut ─► its pieces proved by ProofWorkers ─► published ─► Subscription
//! ```
//!
//! [`JobService`] is the entry point. Its threads (`judging`, `dispatch`, `maintenance`, `sharing`) change jobs only through the
//! `manager`, which writes each change to the `store` and then to the `active` jobs in memory.
//!
//! Every call here that is not async may block on the database.

mod active;
mod calibration;
mod codec;
mod crashes;
mod cut;
mod dispatch;
mod history;
mod judging;
mod maintenance;
mod manager;
mod peers;
mod proving;
mod quotas;
mod record;
mod runtime;
mod service;
mod sharing;
mod store;
mod subscription;
#[cfg(all(test, unix))]
mod tests;
mod types;
mod upload;
mod watch;
mod worker;

pub(crate) use self::calibration::initial_costs;
pub use self::codec::Codec;
pub use self::history::{Details, History, Wait};
pub(crate) use self::service::Settings;
pub use self::service::{JobFilter, JobService};
pub use self::store::{Backup, Location, Migrated, PostgresConfig, StoreError, Usage, back_up, migrate};
pub use self::subscription::Subscription;
pub use self::types::{Bundle, Explanation, Feed, Job, JobError, JobSpec, Name, Overview, Published, State};
pub use self::upload::Upload;
pub use self::watch::JobWatch;
pub use self::worker::{LocalWorker, OnProgress, Progress, ProofWorker, WorkerError, local_workers};
