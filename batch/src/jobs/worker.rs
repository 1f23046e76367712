//! Workers, each of which proves one piece at a time.

use std::io;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytesize::ByteSize;
use proofhouse_hardware::{Fleet, PROOF_SLOTS, machine};
use proofhouse_prover::{Input, LEAF_BYTES, ProveError, Prover};
use proofhouse_verifier::Engine;
use rayon::ThreadPool;

use super::calibration::{initial_costs, slowness};
use super::store::StoreError;
use crate::pool;
use crate::schedule::WorkerStatus;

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

    /// Its CPU, threads, memory and GPU.
    fn hardware(&self) -> String;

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

/// More threads than this go further on a piece of their own.
const THREADS_PER_WORKER: usize = 4;

/// A worker in this process.
pub struct LocalWorker {
    hardware: String,
    /// How many times as long as the reference core one of its cores takes.
    pub slowness: f64,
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
    let (backend, gpus) = (fleet.engine().cpu(), fleet.reports());
    let slowness = slowness(backend);
    let worker = |index: usize| {
        let (device, prover) = match engines.next() {
            Some((device, engine)) => (device, Prover::new(engine, memory)),
            None => ("cpu".into(), Prover::new(fleet.engine().cpu(), memory)),
        };
        let name =
            if index < devices { format!("{prefix}/{device}") } else { format!("{prefix}/{device}:{index}") }.into();
        let status = WorkerStatus { name, initial_costs: initial_costs(threads, slowness), backlog: 0.0 };
        let gpu = gpus.iter().find(|gpu| gpu.id == device).map(|gpu| format!("; {}", gpu.name)).unwrap_or_default();
        Ok(LocalWorker {
            hardware: format!(
                "{}, {threads} threads, {backend}, {} for proving{gpu}",
                machine::cpu(),
                ByteSize(memory)
            ),
            slowness,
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

    fn hardware(&self) -> String {
        self.hardware.clone()
    }

    fn memory(&self) -> u64 {
        self.prover.memory()
    }

    fn prove(&self, input: &Input<'_>, on_progress: OnProgress<'_>) -> Result<Vec<u8>, WorkerError> {
        let prove = || self.prover.prove_piece(input, &|done| on_progress(Progress::Share(done)));
        catch_panic(|| Ok(self.pool.install(prove)?))
    }
}
