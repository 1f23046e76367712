//! Proving on other machines, through NATS JetStream.
//!
//! ```text
//! server ── checks ──► object store ──► worker      a task's name goes through the work queue, and is leased
//!        ◄── report ── object store ◄──             a plain message only says that a report may be there
//! ```
//!
//! JetStream acknowledges before it syncs, and may lose anything. So it is never the source of truth: a server keeps
//! looking whether its task is still there, sends again whatever is not, and verifies every proof that comes back.

mod link;
mod server;
mod worker;

use serde::{Deserialize, Serialize};

pub use self::link::{Access, Link, LinkError};
pub use self::server::Cluster;
pub use self::worker::work;

/// What a worker says of itself, once a second.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worker {
    /// Its own, and new at each start.
    pub name: String,
    /// Its CPU, threads, memory and GPUs, for people.
    pub hardware: String,
}

/// What a worker leaves for a task.
#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    /// The worker's name.
    pub worker: String,
    /// The proof, or why there is none.
    pub proof: Result<Vec<u8>, String>,
}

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
