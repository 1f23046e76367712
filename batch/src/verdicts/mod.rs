//! Verdicts for many callers at once.

mod queue;

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};
use proofhouse_verifier::{Check, Judge, Pending, Refusal, RefusalKind, Verdict};
use rayon::{ThreadPool, ThreadPoolBuildError};
use tokio::sync::oneshot;

use self::queue::{Arrival, Queue, SLICE, Size, outcomes};
use crate::metrics::{Metrics, NONE, kind, with_backend};
use crate::{Limits, pool};

/// Judges callers' checks in shared batches.
///
/// A free worker takes what has already arrived and never waits for more, so an idle service answers a lone check at
/// once and a busy one fills its lanes. Callers take turns, and a long chain is walked a slice at a time.
pub struct Batcher {
    shared: Arc<Shared>,
    limits: Limits,
    /// One thread each, so that the kernels' own parallelism stays off: workers already cover the cores.
    _workers: Vec<ThreadPool>,
}

struct Shared {
    /// `None` once the batcher is dropped.
    queue: Mutex<Option<Queue>>,
    work: Condvar,
    backlog: Condvar,
    metrics: Metrics,
}

impl Batcher {
    /// Starts `threads` workers that take small batches with `judge`, and one worker for each of the `bulk` judges, which
    /// takes a large batch whenever so many checks are waiting that its device is worth it.
    pub fn new(
        judge: Judge,
        threads: usize,
        bulk: Vec<Judge>,
        limits: Limits,
        metrics: Metrics,
    ) -> Result<Self, ThreadPoolBuildError> {
        let shared = Arc::new(Shared {
            queue: Mutex::new(Some(Queue::new(limits))),
            work: Condvar::new(),
            backlog: Condvar::new(),
            metrics,
        });
        let workers = (0..threads).map(|_| pool::foreground("verdicts", 1)).collect::<Result<Vec<_>, _>>()?;
        for worker in &workers {
            let (shared, judge) = (shared.clone(), judge.clone());
            worker.spawn(move || shared.work(&judge, &shared.work, || Some(Size::SMALL)));
        }
        for judge in bulk {
            let shared = shared.clone();
            std::thread::spawn(move || shared.work(&judge, &shared.backlog, || judge.engine().bulk().map(Size::bulk)));
        }
        Ok(Self { shared, limits, _workers: workers })
    }

    /// Queues one request's checks at once, and resolves to their verdicts in order. Dropping the future drops the work.
    pub fn submit<C>(&self, checks: C) -> impl Future<Output = Vec<Verdict>> + use<C>
    where
        C: IntoIterator<Item = Result<Check, Refusal>>,
    {
        let (started, shared) = (Instant::now(), self.shared.clone());
        let screen = |check: Result<Check, Refusal>| {
            let kind = check.as_ref().map_or(NONE, kind);
            let unhashed = |verdict: &Verdict| shared.metrics.judged(NONE, [(kind, verdict)].into_iter());
            self.limits.screen(check).map(Arrival::new).inspect_err(unhashed)
        };
        let screened = checks.into_iter().map(screen).collect();
        let (reply, verdicts) = oneshot::channel();
        // Refused checks are freed once the lock is released.
        let refused = self.shared.queue.lock().as_mut().expect("the batcher is alive").admit(screened, reply);
        self.shared.work.notify_one();
        self.shared.backlog.notify_all();
        shared.metrics.judged(NONE, refused.iter().map(|(arrival, verdict)| (arrival.kind, verdict)));
        async move {
            let verdicts = verdicts.await.expect("the batcher answers every caller");
            shared.metrics.answered(started.elapsed());
            verdicts
        }
    }

    /// The bytes of the checks that have no verdict yet.
    pub fn waiting_bytes(&self) -> u64 {
        self.shared.queue.lock().as_ref().map_or(0, Queue::bytes)
    }
}

impl Drop for Batcher {
    fn drop(&mut self) {
        if let Some(queue) = self.shared.queue.lock().take() {
            queue.close();
        }
        self.shared.work.notify_all();
        self.shared.backlog.notify_all();
    }
}

impl Shared {
    fn work(&self, judge: &Judge, wake: &Condvar, size: impl Fn() -> Option<Size>) {
        let mut guard = self.queue.lock();
        while let Some(queue) = guard.as_mut() {
            let (tickets, mut pending) = size().map(|size| queue.take(size)).unwrap_or_default();
            if pending.is_empty() {
                wake.wait(&mut guard);
                continue;
            }
            self.call_for_help(queue);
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
                queue.settle(tickets, outcomes);
                // A bulk worker may leave too little for itself.
                self.call_for_help(queue);
            }
        }
    }

    fn call_for_help(&self, queue: &Queue) {
        if queue.has_work() {
            self.work.notify_one();
            self.backlog.notify_all();
        }
    }
}

fn advance(judge: &Judge, pending: &mut [Pending<Check>]) -> Vec<Option<Verdict>> {
    catch_unwind(AssertUnwindSafe(|| judge.advance(pending, SLICE))).unwrap_or_else(|_| match pending {
        [_] => vec![Some(Verdict::Refused(RefusalKind::Unsupported.because("the server failed on this check")))],
        // One bad check must not change another's verdict.
        _ => pending.chunks_mut(1).flat_map(|one| advance(judge, one)).collect(),
    })
}

/// The verdicts in a job: the plain ones, but that a valid check is refused if no proof can hold it.
pub fn for_proof(screened: &[Result<(Check, u64), Verdict>], verdicts: Vec<Verdict>) -> Vec<Verdict> {
    let in_job = |(screened, verdict): (&Result<(Check, u64), _>, _)| match (screened, verdict) {
        (Ok((check, _)), Verdict::Valid) => check.claim().map_or_else(Verdict::Refused, |_| Verdict::Valid),
        (_, verdict) => verdict,
    };
    screened.iter().zip(verdicts).map(in_job).collect()
}

/// The screened checks whose verdict is valid, each with its hashes.
pub fn valid<'a>(
    screened: &'a [Result<(Check, u64), Verdict>],
    verdicts: &[Verdict],
) -> impl Iterator<Item = &'a (Check, u64)> {
    screened.iter().zip(verdicts).filter(|(_, verdict)| **verdict == Verdict::Valid).flat_map(|(check, _)| check)
}

/// The verdicts for screened checks, on the current rayon pool. `watch` is told the share done, and may stop the work.
pub fn judge_watched(
    judge: &Judge,
    screened: &[Result<(Check, u64), Verdict>],
    watch: &mut dyn FnMut(f64) -> ControlFlow<()>,
) -> Option<Vec<Verdict>> {
    const STEPS: u64 = 1 << 15;
    // Enough checks to keep every core, or every device, busy between two reports.
    let checks = if judge.engine().bulk().is_some() { 1 << 17 } else { 1 << 12 };

    let mut verdicts: Vec<_> = screened.iter().map(|screened| screened.as_ref().err().cloned()).collect();
    let (total, mut done) = (screened.iter().flatten().map(|&(_, hashes)| hashes as f64).sum::<f64>().max(1.0), 0.0);
    let mut waiting =
        screened.iter().enumerate().filter_map(|(index, screened)| Some((index, screened.as_ref().ok()?)));
    let (mut places, mut pending) = (Vec::new(), Vec::new());
    loop {
        for (index, (check, hashes)) in waiting.by_ref().take(checks - pending.len()) {
            places.push((index, *hashes));
            pending.push(Pending::new(check));
        }
        if pending.is_empty() {
            return verdicts.into_iter().collect();
        }
        for ((index, left), verdict) in places.iter_mut().zip(judge.advance(&mut pending, STEPS)) {
            let hashed = if verdict.is_some() { *left } else { STEPS.min(*left) };
            (*left, done) = (*left - hashed, done + hashed as f64);
            verdicts[*index] = verdict;
        }
        (places, pending) =
            places.into_iter().zip(pending).filter(|((index, _), _)| verdicts[*index].is_none()).unzip();
        watch(done / total).continue_value()?;
    }
}
