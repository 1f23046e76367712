//! Proving on other machines, through NATS.
//!
//! ```text
//! server ◄── greeting ──────────────── worker      who it is and what it is doing, which renews its lease
//!        ─── offer ──────────────────►             a task's name, for the worker that the scheduler chose
//!        ─── checks ─► object store ─►
//!        ◄── report ── object store ◄─             a plain message only says that a report may be there
//! ```
//!
//! JetStream acknowledges before it syncs, and may lose anything. So it is never the source of truth: a server keeps
//! looking whether its task is still there, sends again whatever is not, and verifies every proof that comes back.

mod link;
mod server;
mod worker;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::link::{Access, Link, LinkError, is_local};
pub use self::server::{Cluster, LONGEST_LEASE};
pub use self::worker::work;

/// Who a worker is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worker {
    /// A [`Name`](crate::jobs::Name) of its own, and new at each start.
    pub name: String,
    /// Its CPU, threads, memory and GPU, for people.
    pub hardware: String,
    /// The threads that it proves on.
    pub threads: usize,
    /// How long a bundle stays with it once it falls silent. It leaves with a lease of nothing.
    pub lease: Duration,
}

/// What a worker says of itself, at each change and at least once a second.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Greeting {
    /// Who it is.
    pub worker: Worker,
    /// What it is proving.
    pub task: Option<InHand>,
}

/// A task that a worker is at.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InHand {
    name: String,
    percent: u8,
    elapsed: Duration,
}

/// What a worker leaves for a task: the proof, or why there is none.
pub type Report = Result<Vec<u8>, String>;

/// The form of both. The version is in every subject and name.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard()).expect("a vector takes any bytes")
}

/// The inverse of [`encode`].
fn decode<T: for<'a> Deserialize<'a>>(bytes: &[u8]) -> Option<T> {
    /// No length inside may ask for more memory.
    const LARGEST: usize = 1 << 30;
    bincode::serde::decode_from_slice(bytes, bincode::config::standard().with_limit::<LARGEST>())
        .ok()
        .map(|(value, _)| value)
}
