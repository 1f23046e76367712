//! The threads that move jobs along: one judges, some prove, and one keeps deadlines behind them all.

use std::io;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Condvar, Mutex};
use proofhouse_prover::{ProveError, Prover};
use proofhouse_verifier::Judge;
use rayon::ThreadPool;
use tokio::sync::watch;

use super::board::{Attempt, Board, Member};
use super::types::{Bundle, Name};
use crate::pool;
use crate::verdicts::judge_watched;

pub(super) struct Shared {
    pub board: Mutex<Board>,
    /// Signals a new bundle on any feed.
    pub published: watch::Sender<()>,
    changed: Condvar,
    /// Set only while the board is locked, so that no worker misses it between a look and a wait.
    stopped: AtomicBool,
}

impl Shared {
    pub fn start(board: Board, judge: Judge, provers: Vec<Prover>, threads: usize) -> io::Result<Arc<Self>> {
        let (published, stopped) = (watch::Sender::new(()), AtomicBool::new(false));
        let shared = Arc::new(Self { board: Mutex::new(board), published, changed: Condvar::new(), stopped });
        let judging = pool::background("job-verdicts", threads).map_err(io::Error::other)?;
        shared.spawn(move |shared| shared.judge_jobs(&judge, &judging))?;
        for prover in provers {
            // In a shared pool, a thread that waits in one proof could take up the whole of another.
            let proving = pool::background("proving", threads).map_err(io::Error::other)?;
            shared.spawn(move |shared| shared.prove_bundles(&prover, &proving))?;
        }
        shared.spawn(Self::keep_deadlines)?;
        Ok(shared)
    }

    fn spawn(self: &Arc<Self>, work: impl FnOnce(&Self) + Send + 'static) -> io::Result<()> {
        let shared = self.clone();
        std::thread::Builder::new().name("jobs".into()).spawn(move || work(&shared)).map(drop)
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Board) -> T) -> T {
        let result = change(&mut self.board.lock());
        self.changed.notify_all();
        result
    }

    pub fn stop(&self) {
        self.change(|_| self.stopped.store(true, Ordering::Relaxed));
    }

    pub fn bundle(&self, feed: &Name, sequence: u64) -> Option<Arc<Bundle>> {
        self.board.lock().feed(feed)?.get(usize::try_from(sequence.checked_sub(1)?).ok()?).cloned()
    }

    /// Waits until the board has something to take, or the service stops.
    fn next<T>(&self, mut take: impl FnMut(&mut Board) -> Option<T>) -> Option<T> {
        let mut board = self.board.lock();
        while !self.stopped.load(Ordering::Relaxed) {
            if let Some(taken) = take(&mut board) {
                return Some(taken);
            }
            self.changed.wait(&mut board);
        }
        None
    }

    fn still_wanted(&self, mut attempts: impl Iterator<Item = Attempt>) -> ControlFlow<()> {
        let board = self.board.lock();
        let wanted = !self.stopped.load(Ordering::Relaxed) && attempts.all(|attempt| board.is_open(attempt));
        if wanted { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn judge_jobs(&self, judge: &Judge, pool: &ThreadPool) {
        while let Some((attempt, checks)) = self.next(Board::take_unjudged) {
            let verdicts =
                isolated(pool, || judge_watched(judge, &checks, &mut |_| self.still_wanted([attempt].into_iter())));
            if let Some(verdicts) = verdicts.transpose() {
                self.change(|board| board.judged(attempt, verdicts));
            }
        }
    }

    fn prove_bundles(&self, prover: &Prover, pool: &ThreadPool) {
        while let Some(members) = self.next(|board| board.seal(SystemTime::now())) {
            let checks: Vec<_> = members.iter().flat_map(Member::valid_checks).collect();
            let started = Instant::now();
            let attempts = || members.iter().map(|member| member.attempt);
            let error = match isolated(pool, || prover.prove_watched(&checks, &mut |_| self.still_wanted(attempts()))) {
                Ok(Ok(verified)) => {
                    let took = started.elapsed();
                    if let Some(bundle) = self.change(|board| board.publish(&members, verified, took)) {
                        self.published.send_replace(());
                        let (jobs, claims, bytes) = (members.len(), checks.len(), bundle.verified.proof().len());
                        tracing::info!(feed = %bundle.feed, bundle.sequence, jobs, claims, bytes, ?took, "published a bundle");
                    }
                    continue;
                }
                Ok(Err(ProveError::Stopped)) => {
                    self.change(|board| board.requeue(&members, false));
                    continue;
                }
                Ok(Err(error)) => error.to_string(),
                Err(panic) => panic,
            };
            tracing::error!(jobs = members.len(), error, "proving failed");
            self.change(|board| board.fail(&members, error));
        }
    }

    fn keep_deadlines(&self) {
        /// Deadlines follow the wall clock, which may be set forward during a wait.
        const LONGEST_WAIT: Duration = Duration::from_secs(1);
        let mut board = self.board.lock();
        while !self.stopped.load(Ordering::Relaxed) {
            let now = SystemTime::now();
            match board.expire(now).and_then(|next| next.duration_since(now).ok()) {
                Some(wait) => _ = self.changed.wait_for(&mut board, wait.min(LONGEST_WAIT)),
                None => self.changed.wait(&mut board),
            }
        }
    }
}

/// Runs work on a pool. A panic fails that work alone.
fn isolated<T: Send>(pool: &ThreadPool, work: impl FnOnce() -> T + Send) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(|| pool.install(work)))
        .map_err(|_| "the server failed on this job; see its log".to_owned())
}
