//! The threads that move jobs along: one judges, one dispatches, one keeps deadlines behind them all, and one sweeps.

use std::io;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use proofhouse_verifier::{Digest, Judge, Verdict};

use super::Setback;
use super::board::Board;
use super::desk::Desk;
use super::dispatch::{Benches, Roll};
use super::entry::{Attempt, Size};
use super::store::{Evidence, StoreError};
use crate::metrics::{NONE, kind, with_backend};
use crate::pool;
use crate::verdicts::{for_proof, judge_watched, valid};

/// No wait is longer: deadlines follow a clock that may be set forward, and a cluster's workers come unannounced.
pub(super) const TICK: Duration = Duration::from_millis(500);

pub(super) struct Workers {
    pub desk: Arc<Desk>,
    /// Set only while the board is locked, so that no thread misses it between a look and a wait.
    stopped: AtomicBool,
    /// The jobs whose work is counted as interrupted until it is seen to end.
    under_way: Mutex<Vec<Attempt>>,
    standing: Mutex<Vec<JoinHandle<()>>>,
}

impl Workers {
    pub fn start(
        desk: Desk,
        judge: Judge,
        threads: usize,
        retention: Option<Duration>,
        benches: Benches,
    ) -> io::Result<Arc<Self>> {
        let roll = Roll::new(benches, &mut desk.board.lock());
        let (under_way, standing) = Default::default();
        let workers = Arc::new(Self { desk: desk.into(), stopped: false.into(), under_way, standing });
        let pool = pool::background("job-verdicts", threads).map_err(io::Error::other)?;
        *workers.standing.lock() = vec![
            workers.spawn(move |workers| pool.install(|| workers.judge_jobs(&judge)))?,
            workers.spawn(|workers| workers.dispatch(roll))?,
            workers.spawn(|workers| workers.keep_deadlines())?,
            workers.spawn(move |workers| workers.sweep(retention))?,
        ];
        Ok(workers)
    }

    pub fn spawn(self: &Arc<Self>, work: impl FnOnce(Arc<Self>) + Send + 'static) -> io::Result<JoinHandle<()>> {
        let workers = self.clone();
        std::thread::Builder::new().name("jobs".into()).spawn(move || work(workers))
    }

    /// Whether every standing thread is still at work.
    pub fn are_running(&self) -> bool {
        !self.is_stopped() && !self.standing.lock().iter().any(JoinHandle::is_finished)
    }

    /// Stops all work, none of which counts as interrupted. It is taken up again at the next start.
    pub fn stop(&self) {
        self.desk.change(|_| self.stopped.store(true, Ordering::Relaxed));
        _ = self.desk.store.count_interruption(self.under_way.lock().drain(..), -1);
        self.desk.published.send_replace(());
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }

    /// Waits until the board has something to take, or the service stops.
    fn next<T>(&self, mut take: impl FnMut(&mut Board) -> Option<T>) -> Option<T> {
        let mut board = self.desk.board.lock();
        while !self.is_stopped() {
            if let Some(taken) = take(&mut board) {
                return Some(taken);
            }
            self.desk.changed.wait_for(&mut board, TICK);
        }
        None
    }

    /// Does work that would be held against these jobs if the process died in it. The count is only a guard, so work goes on without it.
    pub fn counted<T>(&self, attempts: &[Attempt], work: impl FnOnce() -> T) -> T {
        let mut under_way = self.under_way.lock();
        if !self.is_stopped() && self.desk.store.count_interruption(attempts.iter().copied(), 1).is_ok() {
            under_way.extend(attempts);
        }
        drop(under_way);
        let result = work();
        _ = self
            .desk
            .store
            .count_interruption(self.under_way.lock().extract_if(.., |attempt| attempts.contains(attempt)), -1);
        result
    }

    pub fn still_wanted(&self, attempts: &[Attempt]) -> ControlFlow<()> {
        let board = self.desk.board.lock();
        let wanted = !self.is_stopped() && attempts.iter().all(|&attempt| board.is_open(attempt));
        if wanted { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    /// Finished work is not thrown away for a full or failing disk: this tries until the disk takes it.
    /// It gives up on a damaged row, which waiting does not mend.
    pub fn insist<T>(&self, write: impl Fn(SystemTime) -> Result<T, StoreError>) -> Option<T> {
        for failures in 0_u64.. {
            match write(SystemTime::now()) {
                Ok(written) => return Some(written),
                Err(StoreError::Damaged(_)) => break,
                Err(_) if self.is_stopped() => break,
                Err(error) if failures.is_multiple_of(120) => {
                    tracing::error!(%error, "cannot write to the data directory, and will keep trying")
                }
                Err(_) => {}
            }
            std::thread::sleep(TICK);
        }
        None
    }

    fn judge_jobs(&self, judge: &Judge) {
        while let Some((attempt, evidence, fingerprint)) = self.next(Board::take_unjudged) {
            match self.counted(&[attempt], || isolated(|| self.judge(judge, attempt, evidence, fingerprint))) {
                Ok((verdicts, size)) => self.insist(|now| self.desk.judged(attempt, &verdicts, size, now)),
                Err(Setback::Failed(error) | Setback::Faulty(error)) if self.still_wanted(&[attempt]).is_continue() => {
                    tracing::error!(error, "a job cannot be judged");
                    self.insist(|now| self.desk.fail(attempt, &error, now))
                }
                Err(_) => None,
            };
        }
    }

    /// A part at a time, so that a job of any size takes little memory.
    fn judge(
        &self,
        judge: &Judge,
        attempt: Attempt,
        evidence: Evidence,
        fingerprint: Digest,
    ) -> Result<(Arc<[Verdict]>, Size), Setback> {
        let (desk, mut verdicts, mut size) = (&self.desk, Vec::new(), Size::default());
        for part in desk.store.parts(evidence, fingerprint) {
            let checks = desk.codec.decode(&part?);
            let kinds = Vec::from_iter(checks.iter().map(|check| check.as_ref().map_or(NONE, kind)));
            let screened = Vec::from_iter(checks.into_iter().map(|check| desk.limits.screen(check)));
            let (given, backend) =
                with_backend(judge, || judge_watched(judge, &screened, &mut |_| self.still_wanted(&[attempt])));
            let given = for_proof(&screened, given.ok_or(Setback::Stopped)?);
            for (backend, was_hashed) in [(backend, true), (NONE, false)] {
                let all = kinds.iter().copied().zip(&given).zip(&screened);
                desk.metrics
                    .judged(backend, all.filter(|(_, check)| check.is_ok() == was_hashed).map(|(judged, _)| judged));
            }
            size = valid(&screened, &given).fold(size, |size, check| size + desk.size(check));
            verdicts.extend(given);
        }
        Ok((verdicts.into(), size))
    }

    fn keep_deadlines(&self) {
        let mut board = self.desk.board.lock();
        while !self.is_stopped() {
            let now = SystemTime::now();
            let next =
                self.desk.expire(&mut board, now).ok().and_then(|()| board.next_deadline()?.duration_since(now).ok());
            self.desk.changed.wait_for(&mut board, next.unwrap_or(TICK).min(TICK));
        }
    }

    fn sweep(&self, retention: Option<Duration>) {
        let mut was_failing = false;
        while !self.is_stopped() {
            let swept = self.desk.sweep(retention, SystemTime::now()).and(self.desk.store.give_back_space());
            if let (Err(error), false) = (&swept, was_failing || self.is_stopped()) {
                tracing::error!(%error, "cannot delete from the data directory");
            }
            was_failing = swept.is_err();
            std::thread::sleep(2 * TICK);
        }
    }
}

impl From<StoreError> for Setback {
    fn from(error: StoreError) -> Self {
        Self::Failed(format!("the data directory cannot be read: {error}"))
    }
}

/// A panic fails that work alone.
pub(super) fn isolated<T>(work: impl FnOnce() -> Result<T, Setback>) -> Result<T, Setback> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Setback::Failed("Proofhouse failed on this job; see its log".into())))
}
