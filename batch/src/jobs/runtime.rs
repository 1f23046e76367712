//! What the threads that work on jobs share: stopping, waiting for work, counting crashes and retrying writes.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::active::ActiveJobs;
use super::manager::JobManager;
use super::record::Attempt;
use super::store::StoreError;

/// The longest that a thread waits before it looks again. Nothing signals a jump of the clock, or a new remote worker.
pub(super) const TICK: Duration = Duration::from_millis(500);
/// A write that keeps failing is logged once in this many retries.
const RETRIES_PER_LOG_LINE: u64 = 120;

pub(super) struct JobRuntime {
    pub manager: Arc<JobManager>,
    /// Set only while the active jobs are locked, so that no thread misses it between checking and waiting.
    stopped: AtomicBool,
    /// The jobs whose stored count of interruptions is raised, because work on them is in progress.
    in_progress: Mutex<Vec<Attempt>>,
}

impl JobRuntime {
    pub fn new(manager: JobManager) -> Self {
        Self { manager: manager.into(), stopped: false.into(), in_progress: Mutex::default() }
    }

    pub fn spawn(self: &Arc<Self>, work: impl FnOnce(Arc<Self>) + Send + 'static) -> io::Result<JoinHandle<()>> {
        let runtime = self.clone();
        std::thread::Builder::new().name("jobs".into()).spawn(move || work(runtime))
    }

    /// Stops all work without counting it as interrupted. It is resumed at the next start.
    pub fn stop(&self) {
        self.manager.change(|_| self.stopped.store(true, Ordering::Relaxed));
        _ = self.manager.store.count_interruption(self.in_progress.lock().drain(..), -1);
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

    /// Runs `work` so that, if the process dies in it, the next start counts an interruption against these jobs.
    ///
    /// The count is only a safeguard, so the work goes ahead even if the count cannot be written.
    pub fn with_crash_count<T>(&self, attempts: &[Attempt], work: impl FnOnce() -> T) -> T {
        let store = &self.manager.store;
        let mut in_progress = self.in_progress.lock();
        if !self.is_stopped() && store.count_interruption(attempts.iter().copied(), 1).is_ok() {
            in_progress.extend(attempts);
        }
        drop(in_progress);

        let result = work();

        let mut in_progress = self.in_progress.lock();
        let finished = in_progress.extract_if(.., |attempt| attempts.contains(attempt));
        _ = store.count_interruption(finished, -1);
        result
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
                    tracing::error!(%error, "cannot write to the data directory, and will keep trying")
                }
                Err(_) => {}
            }
            std::thread::sleep(TICK);
        }
        None
    }

    /// Marks a job as failed, retrying the write if necessary.
    pub fn fail(&self, attempt: Attempt, error: &str) {
        self.retry_write(|now| self.manager.fail(attempt, error, now));
    }
}
