//! What the threads that work on jobs share: stopping, waiting for work and retrying writes.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use tokio::sync::Semaphore;
use tokio::task::block_in_place;

use super::active::ActiveJobs;
use super::crashes::CrashCounter;
use super::manager::JobManager;
use super::record::Attempt;
use super::store::StoreError;

/// The longest that a thread waits before it looks again. Nothing signals a jump of the clock, or a new remote worker.
pub(super) const TICK: Duration = Duration::from_millis(500);
/// A write that keeps failing is logged once in this many retries.
const RETRIES_PER_LOG_LINE: u64 = 120;
/// The most threads that callers may block, so that a database that hangs leaves some for verdicts.
const BLOCKING_CALLERS: usize = 32;

pub(super) struct JobRuntime {
    pub manager: Arc<JobManager>,
    /// Set only while the active jobs are locked, so that no thread misses it between checking and waiting.
    stopped: AtomicBool,
    pub crashes: Arc<CrashCounter>,
    callers: Semaphore,
}

impl JobRuntime {
    pub fn new(manager: JobManager) -> Self {
        let crashes = CrashCounter::new(manager.store.clone());
        Self { manager: manager.into(), stopped: false.into(), crashes, callers: Semaphore::new(BLOCKING_CALLERS) }
    }

    /// Runs work that may wait for the database. It needs Tokio's multi-threaded runtime.
    pub async fn blocking<T>(&self, work: impl FnOnce() -> T) -> T {
        let _turn = self.callers.acquire().await;
        block_in_place(work)
    }

    pub fn spawn(self: &Arc<Self>, work: impl FnOnce(Arc<Self>) + Send + 'static) -> io::Result<JoinHandle<()>> {
        let runtime = self.clone();
        std::thread::Builder::new().name("jobs".into()).spawn(move || work(runtime))
    }

    /// Stops all work without counting it as interrupted. It is resumed at the next start.
    pub fn stop(&self) {
        self.manager.change(|_| self.stopped.store(true, Ordering::Relaxed));
        self.crashes.stop();
        self.manager.published.send_replace(());
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }

    /// Waits until `take` finds something in the active jobs. Returns `None` once the service stops.
    pub fn wait_for<T>(&self, mut take: impl FnMut(&mut ActiveJobs) -> Option<T>) -> Option<T> {
        let mut active = self.manager.active.lock();
        while !self.is_stopped() {
            if let Some(taken) = take(&mut active) {
                return Some(taken);
            }
            self.manager.changed.wait_for(&mut active, TICK);
        }
        None
    }

    /// `Break` once the service has stopped or any of these jobs has ended.
    pub fn should_continue(&self, attempts: &[Attempt]) -> ControlFlow<()> {
        let active = self.manager.active.lock();
        let is_needed = !self.is_stopped() && attempts.iter().all(|&attempt| active.contains(attempt));
        if is_needed { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    /// Retries a write until it succeeds, so that a full or failing disk does not lose finished work.
    ///
    /// It gives up when the service stops, and on a damaged row, which waiting cannot repair.
    pub fn retry_write<T>(&self, write: impl Fn(SystemTime) -> Result<T, StoreError>) -> Option<T> {
        for failures in 0_u64.. {
            match write(SystemTime::now()) {
                Ok(written) => return Some(written),
                Err(StoreError::Damaged(_)) => break,
                Err(_) if self.is_stopped() => break,
                Err(error) if failures.is_multiple_of(RETRIES_PER_LOG_LINE) => {
                    tracing::error!(%error, "cannot write to the database, and will keep trying")
                }
                Err(_) => {}
            }
            std::thread::sleep(TICK);
        }
        None
    }

    /// Keeps work that is queued again because of an outage from going round at once.
    pub fn pause_if_store_fails(&self) {
        if !self.manager.store.is_writable() {
            std::thread::sleep(TICK);
        }
    }

    /// Marks a job as failed, retrying the write if necessary.
    pub fn fail(&self, attempt: Attempt, error: &str) {
        self.retry_write(|now| self.manager.fail(attempt, error, now));
    }
}
