//! Proving on other machines, through NATS.
//!
//! ```text
//! server ◄── heartbeat ─────────────── worker      its identity and current task; renews its lease
//!        ─── offer ──────────────────►             a task's name, sent to the worker that the scheduler chose
//!        ─── input ──► object store ─►             a leaf with its own checks, or a node with its children's proofs
//!        ◄── report ── object store ◄─             the proof or an error; a plain message announces it
//! ```
//!
//! JetStream acknowledges a write before it syncs, so it may lose anything and is never the source of truth. A server
//! polls for its task, sends again whatever is missing, and verifies every proof that comes back.

mod messages;
mod nats;
mod server;
mod worker;

pub use self::messages::{Heartbeat, Report, TaskStatus, WorkerInfo, encode};
pub use self::nats::{NatsConfig, NatsConnection, NatsError, is_local};
pub use self::server::{Cluster, MAX_LEASE};
pub use self::worker::run_worker;
