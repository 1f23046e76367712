//! Workers, each of which proves one bundle at a time.

use std::io;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use proofhouse_hardware::Fleet;
use proofhouse_prover::{ProveError, Prover};
use proofhouse_verifier::{Check, VerifiedBundle};
use rayon::ThreadPool;

use super::store::StoreError;
use crate::pool;
use crate::schedule::{Costs, WorkerStatus};

/// Called periodically with a proof's progress. It returns `Break` to cancel the proof.
pub type OnProgress<'a> = &'a mut (dyn FnMut(Progress) -> ControlFlow<()> + Send);

/// A worker's progress on a bundle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// It has not started, because it is busy for another server.
    Waiting,
    /// This share is done.
    Share(f64),
}

/// Proves one bundle at a time, on this machine or on another.
pub trait ProofWorker: Send + Sync {
    /// What the scheduler needs to know about it.
    fn status(&self) -> WorkerStatus;

    /// Returns a verified proof of exactly these checks, which must all be valid.
    fn prove(&self, checks: Vec<Check>, on_progress: OnProgress<'_>) -> Result<VerifiedBundle, WorkerError>;
}

/// Why work on a job or bundle gave no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WorkerError {
    /// The work was cancelled, or the worker shut down.
    Stopped,
    /// The work would fail on any worker. One of the jobs may be the cause.
    Failed(String),
    /// The worker is probably the cause.
    Faulty(String),
}

impl From<StoreError> for WorkerError {
    fn from(error: StoreError) -> Self {
        Self::Failed(format!("the data directory cannot be read: {error}"))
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

/// A prover for each device that can prove, with that device's name. They share `memory` equally.
pub fn provers(fleet: &Fleet, memory: u64) -> Vec<(String, Prover)> {
    let engines = fleet.proving_engines();
    let share = memory / engines.len() as u64;
    engines.into_iter().map(|(device, engine)| (device, Prover::new(engine, share))).collect()
}

/// A worker in this process.
pub struct LocalWorker {
    status: WorkerStatus,
    prover: Prover,
    /// Each worker has its own pool. In a shared one, a thread blocked in one proof could steal all of another.
    pool: ThreadPool,
}

impl LocalWorker {
    /// A worker that proves on `threads` low-priority threads.
    pub fn new(name: &str, prover: Prover, threads: usize) -> io::Result<Self> {
        let status = WorkerStatus { name: name.into(), initial_costs: initial_costs(threads), backlog: 0.0 };
        Ok(Self { status, prover, pool: pool::background("proving", threads).map_err(io::Error::other)? })
    }
}

impl ProofWorker for LocalWorker {
    fn status(&self) -> WorkerStatus {
        self.status.clone()
    }

    fn prove(&self, checks: Vec<Check>, on_progress: OnProgress<'_>) -> Result<VerifiedBundle, WorkerError> {
        let prove = || self.prover.prove_watched(&checks, &mut |done| on_progress(Progress::Share(done)));
        catch_panic(|| {
            self.pool.install(prove).map_err(|error| match error {
                ProveError::Stopped => WorkerError::Stopped,
                error => WorkerError::Failed(error.to_string()),
            })
        })
    }
}
