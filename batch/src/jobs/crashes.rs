//! Counts the times that the process dies during work on a job, so that no job can keep the service down.

use std::sync::Arc;

use parking_lot::Mutex;

use super::record::Attempt;
use super::store::Store;

pub(super) struct CrashCounter {
    store: Arc<Store>,
    /// The jobs whose stored count of interruptions is raised, because work on them is in progress. `None` once stopped.
    in_progress: Mutex<Option<Vec<Attempt>>>,
}

/// Until this is dropped, the next start counts an interruption against its jobs.
pub(super) struct CrashGuard {
    counter: Arc<CrashCounter>,
    attempts: Vec<Attempt>,
}

impl CrashCounter {
    pub fn new(store: Arc<Store>) -> Arc<Self> {
        Arc::new(Self { store, in_progress: Mutex::new(Some(Vec::new())) })
    }

    /// The count is only a safeguard, so work goes ahead even if the count cannot be written.
    pub fn guard(self: &Arc<Self>, attempts: &[Attempt]) -> CrashGuard {
        if let Some(in_progress) = &mut *self.in_progress.lock()
            && self.store.count_interruption(attempts.iter().copied(), 1).is_ok()
        {
            in_progress.extend(attempts);
        }
        CrashGuard { counter: self.clone(), attempts: attempts.into() }
    }

    /// An orderly stop interrupts nothing.
    pub fn stop(&self) {
        _ = self.store.count_interruption(self.in_progress.lock().take().unwrap_or_default(), -1);
    }
}

impl Drop for CrashGuard {
    fn drop(&mut self) {
        if let Some(in_progress) = &mut *self.counter.in_progress.lock() {
            let finished = in_progress.extract_if(.., |attempt| self.attempts.contains(attempt));
            _ = self.counter.store.count_interruption(finished, -1);
        }
    }
}
