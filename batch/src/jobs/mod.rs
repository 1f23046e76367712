//! Proving jobs, and the feeds that carry their bundles. Both are held in memory.

mod board;
#[cfg(test)]
mod tests;
mod types;
mod workers;

use std::sync::Arc;
use std::time::SystemTime;

use proofhouse_prover::Prover;
use proofhouse_verifier::{Check, Engine, Judge, Refusal};
use tokio::sync::watch;

pub use self::types::{Bundle, Job, JobError, Name, Published, State, Submission};
use self::workers::Shared;
use crate::Limits;

/// Takes jobs, gives each check its verdict, and proves the valid ones in bundles.
pub struct Proving(Arc<Shared>);

/// Room among the waiting jobs for one that is still arriving. It is given back if the job never does.
pub struct Upload {
    shared: Arc<Shared>,
    bytes: u64,
}

/// A reader of one feed, at its own pace.
pub struct Subscription {
    shared: Arc<Shared>,
    feed: Name,
    next: u64,
    published: watch::Receiver<()>,
}

impl Proving {
    /// Starts the workers: one that judges, and one that proves on each of at least one engine. Each uses up to `threads`
    /// threads, at a low priority, and those that prove have equal shares of the memory for it.
    pub fn start(
        judge: Judge,
        engines: Vec<impl Engine + 'static>,
        threads: usize,
        limits: Limits,
    ) -> std::io::Result<Self> {
        let memory = limits.proving_bytes / engines.len() as u64;
        let provers: Vec<_> = engines.into_iter().map(|engine| Prover::new(engine, memory)).collect();
        Shared::start(board::Board::new(limits, provers[0].clone()), judge, provers, threads).map(Self)
    }

    /// Queues a job. The same id, feed and checks give the same job, queued again if it failed, expired or was cancelled.
    pub fn submit(&self, submission: Submission) -> Result<Job, JobError> {
        self.0.change(|board| board.submit(submission, SystemTime::now()))
    }

    /// Starts on a job that arrives in parts.
    pub fn upload(&self) -> Upload {
        Upload { shared: self.0.clone(), bytes: 0 }
    }

    /// The job now and at each change.
    pub fn watch(&self, id: &Name) -> Result<watch::Receiver<Job>, JobError> {
        self.0.board.lock().watch(id)
    }

    /// Withdraws a job, unless it has ended.
    pub fn cancel(&self, id: &Name) -> Result<Job, JobError> {
        self.0.change(|board| board.cancel(id))
    }

    /// The number of the feed's last bundle; 0 while there is none.
    pub fn latest(&self, feed: &Name) -> Result<u64, JobError> {
        self.0.board.lock().feed(feed).map(|bundles| bundles.len() as u64).ok_or_else(|| JobError::NoFeed(feed.clone()))
    }

    /// One bundle of a feed.
    pub fn bundle(&self, feed: &Name, sequence: u64) -> Result<Arc<Bundle>, JobError> {
        self.latest(feed)?;
        self.0.bundle(feed, sequence).ok_or_else(|| JobError::NoBundle { feed: feed.clone(), sequence })
    }

    /// Reads a feed from bundle `from`, or from its first for 0. `after` is empty, or the id of the bundle before that.
    pub fn subscribe(&self, feed: Name, from: u64, after: &[u8]) -> Result<Subscription, JobError> {
        let (sequence, next) = (from.max(1), self.latest(&feed).unwrap_or(0) + 1);
        if sequence > next {
            return Err(JobError::PastNext { sequence, next });
        }
        if !after.is_empty() && self.0.bundle(&feed, sequence - 1).is_none_or(|before| before.id != after) {
            return Err(JobError::Diverged { sequence });
        }
        Ok(Subscription { shared: self.0.clone(), feed, next: sequence, published: self.0.published.subscribe() })
    }
}

impl Drop for Proving {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl Upload {
    /// Takes room for one more part.
    pub fn hold(&mut self, checks: &[Result<Check, Refusal>]) -> Result<(), JobError> {
        let more = board::bytes(checks.iter().map(|check| check.as_ref().ok()));
        self.shared.board.lock().hold(self.bytes, more).map(|()| self.bytes += more)
    }

    /// As [`Proving::submit`], in the room that its parts took.
    pub fn submit(mut self, submission: Submission) -> Result<Job, JobError> {
        self.shared.change(|board| {
            board.release(std::mem::take(&mut self.bytes));
            board.submit(submission, SystemTime::now())
        })
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.shared.board.lock().release(self.bytes);
    }
}

impl Subscription {
    /// The next bundle, as soon as there is one.
    pub async fn next(&mut self) -> Arc<Bundle> {
        loop {
            if let Some(bundle) = self.shared.bundle(&self.feed, self.next) {
                self.next += 1;
                return bundle;
            }
            self.published.changed().await.expect("`shared` holds the sender");
        }
    }
}
