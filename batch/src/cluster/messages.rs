//! What servers and workers send each other, and its encoding.

use std::time::Duration;

use proofhouse_prover::{Leaf, Node};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Describes a worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkerInfo {
    /// A unique [`Name`](crate::jobs::Name).
    pub name: String,
    /// A description of its CPU, threads, memory and GPU.
    pub hardware: String,
    /// The threads that it proves on.
    pub threads: usize,
    /// How many times as long as the reference core one of its cores takes.
    pub slowness: f64,
    /// The most memory that it gives a leaf.
    pub memory: u64,
    /// How long it keeps a piece without sending a heartbeat. A lease of zero announces that it is leaving.
    pub lease: Duration,
}

/// A worker sends this whenever its task changes, and at least once a second.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heartbeat {
    /// The sender.
    pub worker: WorkerInfo,
    /// What it is proving.
    pub task: Option<TaskStatus>,
    /// Whether it will leave after that, and so takes no more.
    pub is_draining: bool,
}

/// The task that a worker is proving, and its progress.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskStatus {
    pub(super) name: String,
    pub(super) percent: u8,
    pub(super) elapsed: Duration,
}

/// What a task is. Its evidence follows: a leaf's encoded checks, or its node's children's proofs.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum TaskHeader {
    Leaf(Box<Leaf>),
    /// With each child's length.
    Node(Node, Vec<usize>),
}

/// The result of a task: the proof, or why there is none.
pub type Report = Result<Vec<u8>, String>;

/// What a worker announces if NATS has no room for its report. Any other announcement is empty.
pub(super) const NO_ROOM: &str = "its report does not fit";

/// Encodes a heartbeat, a task's header or a report. The encoding's version is in the names of the subjects and of the stream of objects.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, bincode::config::standard()).expect("a vector takes any bytes")
}

/// The inverse of [`encode`].
pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    decode_first(bytes).map(|(value, _)| value)
}

/// The same, with the bytes that follow.
pub(super) fn decode_first<T: DeserializeOwned>(bytes: &[u8]) -> Option<(T, &[u8])> {
    /// The most memory that decoding may allocate.
    const MAX_BYTES: usize = 1 << 30;
    bincode::serde::decode_from_slice(bytes, bincode::config::standard().with_limit::<MAX_BYTES>())
        .ok()
        .map(|(value, length)| (value, &bytes[length..]))
}
