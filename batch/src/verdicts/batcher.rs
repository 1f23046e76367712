//! The threads that judge queued checks in batches.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};
use proofhouse_verifier::{Check, Judge, Pending, Refusal, RefusalKind, Verdict};
use rayon::{ThreadPool, ThreadPoolBuildError};
use tokio::sync::oneshot;

use super::queue::{BatchSize, Caller, Queue, SLICE_STEPS, outcomes};
use crate::metrics::{Metrics, NONE, with_backend};
use crate::{Limits, pool};

/// Judges callers' checks in shared batches.
///
/// A free worker takes the checks that have arrived and never waits for more. So an idle service answers a single check
/// at once, and a busy one fills its SIMD lanes. Callers are served round-robin, and a long chain is hashed in slices.
pub struct Batcher {
    shared: Arc<Shared>,
    limits: Mutex<Limits>,
    /// Pools of one thread each, which turns off the kernels' own parallelism. There is already a worker for each core.
    _workers: Vec<ThreadPool>,
}

struct Shared {
    /// `None` once the batcher is dropped.
    queue: Mutex<Option<Queue>>,
    wake_small: Condvar,
    wake_bulk: Condvar,
    metrics: Metrics,
}

impl Batcher {
    /// Starts `threads` workers that judge small batches with `judge`, and one worker for each of the `bulk` judges.
    /// A bulk worker takes a large batch when enough checks are waiting to make its device worthwhile.
    pub(crate) fn new(
        judge: Judge,
        threads: usize,
        bulk: Vec<Judge>,
        limits: Limits,
        metrics: Metrics,
    ) -> Result<Self, ThreadPoolBuildError> {
        let shared = Arc::new(Shared {
            queue: Mutex::new(Some(Queue::new(limits))),
            wake_small: Condvar::new(),
            wake_bulk: Condvar::new(),
            metrics,
        });
        let workers = (0..threads).map(|_| pool::foreground("verdicts", 1)).collect::<Result<Vec<_>, _>>()?;
        for worker in &workers {
            let shared = shared.clone();
            let judge = judge.clone();
            worker.spawn(move || shared.work(&judge, &shared.wake_small, || Some(BatchSize::SMALL)));
        }
        for judge in bulk {
            let shared = shared.clone();
            std::thread::spawn(move || {
                shared.work(&judge, &shared.wake_bulk, || judge.engine().bulk().map(BatchSize::bulk))
            });
        }
        Ok(Self { shared, limits: limits.into(), _workers: workers })
    }

    /// Queues one request's checks at once, and resolves to their verdicts in order. Dropping the future drops the work.
    pub fn submit<C>(&self, checks: C) -> impl Future<Output = Vec<Verdict>> + use<C>
    where
        C: IntoIterator<Item = Result<Check, Refusal>>,
    {
        let started = Instant::now();
        let (shared, limits) = (self.shared.clone(), *self.limits.lock());
        let unhashed = |kind, verdict: &Verdict| shared.metrics.judged(NONE, [(kind, verdict)].into_iter());
        let (reply, verdicts) = oneshot::channel();
        let caller = Caller::new(&limits, checks.into_iter(), reply, unhashed);
        let admitted = shared.queue.lock().as_mut().expect("the batcher is alive").admit(caller);
        match admitted {
            Ok(()) => shared.wake_workers(),
            Err(caller) => caller.refuse(&limits, unhashed),
        }
        async move {
            let verdicts = verdicts.await.expect("the batcher answers every caller");
            shared.metrics.answered(started.elapsed());
            verdicts
        }
    }

    pub(crate) fn set_limits(&self, limits: Limits) {
        *self.limits.lock() = limits;
        self.shared.queue.lock().iter_mut().for_each(|queue| queue.limits = limits);
    }

    /// The bytes of the checks that have no verdict yet.
    pub(crate) fn waiting_bytes(&self) -> u64 {
        self.shared.queue.lock().as_ref().map_or(0, Queue::bytes)
    }
}

impl Drop for Batcher {
    fn drop(&mut self) {
        if let Some(queue) = self.shared.queue.lock().take() {
            queue.close();
        }
        self.shared.wake_small.notify_all();
        self.shared.wake_bulk.notify_all();
    }
}

impl Shared {
    fn work(&self, judge: &Judge, wake: &Condvar, size: impl Fn() -> Option<BatchSize>) {
        let mut guard = self.queue.lock();
        while let Some(queue) = guard.as_mut() {
            let finished = queue.take_finished();
            if !finished.is_empty() {
                MutexGuard::unlocked(&mut guard, || finished.into_iter().for_each(Caller::answer));
                continue;
            }
            let (tickets, mut pending) = size().map(|size| queue.take(size)).unwrap_or_default();
            if pending.is_empty() {
                if !queue.has_finished() {
                    wake.wait(&mut guard);
                }
                continue;
            }
            self.wake_workers_if_needed(queue);
            let outcomes = MutexGuard::unlocked(&mut guard, || {
                let (verdicts, backend) = with_backend(judge, || advance(judge, &mut pending));
                let given = tickets
                    .iter()
                    .zip(&verdicts)
                    .filter_map(|(ticket, verdict)| Some((ticket.kind, verdict.as_ref()?)));
                self.metrics.judged(backend, given);
                self.metrics.batch_checks.observe(tickets.len() as f64);
                outcomes(verdicts, pending)
            });
            if let Some(queue) = guard.as_mut() {
                queue.complete(tickets, outcomes);
                // What is left may be too little for a bulk worker, so another worker must take it.
                self.wake_workers_if_needed(queue);
            }
        }
    }

    fn wake_workers_if_needed(&self, queue: &Queue) {
        if queue.has_work() {
            self.wake_workers();
        }
    }

    fn wake_workers(&self) {
        self.wake_small.notify_one();
        self.wake_bulk.notify_all();
    }
}

fn advance(judge: &Judge, pending: &mut [Pending<Check>]) -> Vec<Option<Verdict>> {
    catch_unwind(AssertUnwindSafe(|| judge.advance(pending, SLICE_STEPS))).unwrap_or_else(|_| match pending {
        [_] => vec![Some(Verdict::Refused(RefusalKind::Unsupported.because("the server failed on this check")))],
        // One bad check must not change another's verdict.
        _ => pending.chunks_mut(1).flat_map(|one| advance(judge, one)).collect(),
    })
}
