//! Proving on other machines, through NATS.
//!
//! ```text
//! server ◄── heartbeat ─────────────── worker      its identity and current task; renews its lease
//!        ─── offer ──────────────────►             a task's name, sent to the worker that the scheduler chose
//!        ─── input ──► objects ──────►             a leaf with its own checks, or a node with its children's proofs
//!        ◄── report ── objects ◄──────             the proof or an error; a plain message announces it
//! ```
//!
//! JetStream acknowledges a write before it syncs, so it may lose anything and is never the source of truth. A server
//! polls for its task, sends again whatever is missing, and verifies every proof that comes back.

mod error;
mod messages;
mod nats;
mod objects;
mod remote_worker;
mod server;
mod worker;

pub use self::error::NatsError;
pub use self::messages::{Heartbeat, Report, TaskStatus, WorkerInfo, encode};
pub use self::nats::{NatsConfig, NatsConnection, is_local};
pub use self::objects::Objects;
pub use self::remote_worker::MAX_LEASE;
pub use self::server::{Cluster, LEAST_WORKER_BYTES};
pub use self::worker::{Activity, Stopping, run_worker};
