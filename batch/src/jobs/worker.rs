//! Workers, each of which proves one piece at a time.

use std::io;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use proofhouse_hardware::{Fleet, PROOF_SLOTS};
use proofhouse_prover::{Input, LEAF_BYTES, ProveError, Prover};
use proofhouse_verifier::Engine;
use rayon::ThreadPool;

use super::store::StoreError;
use crate::pool;
use crate::schedule::{Costs, WorkerStatus};

/// Called periodically with a proof's progress. It returns `Break` to cancel the proof.
pub type OnProgress<'a> = &'a (dyn Fn(Progress) -> ControlFlow<()> + Sync);

/// A worker's progress on a piece.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// It has not started, because it is busy for another server.
    Waiting,
    /// This share is done.
    Share(f64),
}

/// Proves one piece at a time, on this machine or on another.
pub trait ProofWorker: Send + Sync {
    /// What the scheduler needs to know about it.
    fn status(&self) -> WorkerStatus;

    /// The most memory that it gives a leaf.
    fn memory(&self) -> u64;

    /// Returns a piece's proof, which the caller must verify.
    fn prove(&self, input: &Input<'_>, on_progress: OnProgress<'_>) -> Result<Vec<u8>, WorkerError>;
}

/// Why work on a job or bundle gave no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WorkerError {
    /// The work was cancelled, or the worker shut down, or the database is out of reach.
    Stopped,
    /// The work would fail on any worker. One of the jobs may be the cause.
    Failed(String),
    /// The worker is probably the cause.
    Faulty(String),
}

impl From<StoreError> for WorkerError {
    fn from(error: StoreError) -> Self {
        if error.is_outage() { Self::Stopped } else { Self::Failed(format!("the database cannot be read: {error}")) }
    }
}

impl From<ProveError> for WorkerError {
    fn from(error: ProveError) -> Self {
        if error == ProveError::Stopped { Self::Stopped } else { Self::Failed(error.to_string()) }
    }
}

/// Turns a panic into an error, so that it fails only this work.
pub(super) fn catch_panic<T>(work: impl FnOnce() -> Result<T, WorkerError>) -> Result<T, WorkerError> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(WorkerError::Failed("Proofhouse failed on this job; see its log".into())))
}

/// The costs to assume for a prover with this many threads until it has been measured.
pub(crate) fn initial_costs(threads: usize) -> Costs {
    // Two threads are about 1.7 times as quick as one.
    Costs::CORE.quicker((threads.max(1) as f64).powf(0.8))
}

/// More threads than this go further on a piece of their own.
const THREADS_PER_WORKER: usize = 4;

/// A worker in this process.
pub struct LocalWorker {
    /// The id of the GPU that it proves on, or `cpu`.
    pub device: String,
    status: WorkerStatus,
    prover: Prover,
    /// Each worker has its own pool. In a shared one, a thread blocked in one proof could steal all of another.
    pool: ThreadPool,
}

/// This machine's workers, named `prefix/device`: as many as its threads and its memory have room for, and at least one for
/// each GPU. They share both equally, and run at a low priority. They take the GPUs in turn, until all those slots are used.
pub fn local_workers(prefix: &str, fleet: &Fleet, threads: usize, memory: u64) -> io::Result<Vec<LocalWorker>> {
    let devices = fleet.proving_engines().len();
    let mut engines = (0..PROOF_SLOTS).flat_map(|_| fleet.proving_engines());
    let count = (threads / THREADS_PER_WORKER).min((memory / LEAF_BYTES) as usize).max(devices);
    let (threads, memory) = (threads.div_ceil(count), memory / count as u64);
    let worker = |index: usize| {
        let (device, prover) = match engines.next() {
            Some((device, engine)) => (device, Prover::new(engine, memory)),
            None => ("cpu".into(), Prover::new(fleet.engine().cpu(), memory)),
        };
        let name =
            if index < devices { format!("{prefix}/{device}") } else { format!("{prefix}/{device}:{index}") }.into();
        let status = WorkerStatus { name, initial_costs: initial_costs(threads), backlog: 0.0 };
        Ok(LocalWorker {
            device,
            status,
            prover,
            pool: pool::background("proving", threads).map_err(io::Error::other)?,
        })
    };
    (0..count).map(worker).collect()
}

impl LocalWorker {
    /// How many threads it proves on.
    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }
}

impl ProofWorker for LocalWorker {
    fn status(&self) -> WorkerStatus {
        self.status.clone()
    }

    fn memory(&self) -> u64 {
        self.prover.memory()
    }

    fn prove(&self, input: &Input<'_>, on_progress: OnProgress<'_>) -> Result<Vec<u8>, WorkerError> {
        let prove = || self.prover.prove_piece(input, &|done| on_progress(Progress::Share(done)));
        catch_panic(|| Ok(self.pool.install(prove)?))
    }
}
