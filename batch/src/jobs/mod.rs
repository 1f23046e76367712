//! Durable proving jobs, and the feeds that carry their bundles.
//!
//! ```text
//! Upload ─► store ─► judged ─► sealed into a bundle ─► proved on a Bench ─► published: one transaction ─► Subscription
//! ```
//!
//! Every call here but [`Subscription::next`] may wait for the disk.

mod bench;
mod board;
mod desk;
mod dispatch;
mod entry;
mod room;
mod store;
#[cfg(test)]
mod tests;
mod types;
mod upload;
mod workers;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use proofhouse_prover::Prover;
use proofhouse_verifier::{Check, Claim, Judge, Refusal, VerifiedBundle};
use tokio::sync::watch;

pub(crate) use self::bench::guess;
pub use self::bench::{Bench, LocalBench, Progress, Setback, Wanted};
use self::desk::{Desk, current};
pub use self::dispatch::Benches;
pub use self::store::{Backup, StoreError, back_up};
pub use self::types::{Bundle, Feed, Job, JobError, Name, Overview, Published, State, Terms};
pub use self::upload::Upload;
use self::workers::Workers;
use crate::Limits;
use crate::metrics::Metrics;
use crate::schedule::Decision;

/// How checks and bundles are written, in the data directory and between machines.
pub trait Codec: Send + Sync {
    /// A part of a job. Two parts joined must be the part that has the checks of both.
    fn encode(&self, checks: &[Check]) -> Vec<u8>;

    /// Each check of a part, or why it cannot be read. The part may have been damaged.
    fn decode(&self, part: &[u8]) -> Vec<Result<Check, Refusal>>;

    /// A bundle's claims and proof.
    fn bundle(&self, bundle: &VerifiedBundle) -> Vec<u8>;

    /// Whether these bytes are such a bundle, with a proof that holds.
    fn verifies(&self, bundle: &[u8]) -> bool;

    /// What one claim takes of a bundle.
    fn claim_bytes(&self, claim: &Claim) -> u64;
}

/// How to keep and judge jobs.
pub struct Settings<'a> {
    /// The data directory, which is made if need be.
    pub folder: &'a Path,
    /// How long bundles and ended jobs are kept, if not for good.
    pub retention: Option<Duration>,
    /// The form of what is stored.
    pub codec: &'static dyn Codec,
    /// What is taken on.
    pub limits: Limits,
    /// One like those of the benches, to foresee the lengths of proofs.
    pub prover: Prover,
    /// What gives checks their verdicts.
    pub judge: Judge,
    /// The threads that it does that on, at a low priority.
    pub threads: usize,
    /// Where what happens is counted.
    pub metrics: Metrics,
}

/// Takes jobs, gives each check its verdict, and proves the valid ones in bundles.
pub struct Proving(Arc<Workers>);

/// A reader of one feed, at its own pace.
pub struct Subscription {
    workers: Arc<Workers>,
    feed: Name,
    next: u64,
    published: watch::Receiver<()>,
}

impl Proving {
    /// Opens the data directory, and takes up the jobs that had not ended.
    pub fn start(settings: Settings<'_>, benches: Benches) -> Result<Self, StoreError> {
        let Settings { folder, retention, codec, limits, prover, judge, threads, metrics } = settings;
        let desk = Desk::open(folder, codec, limits, prover, metrics, SystemTime::now())?;
        Ok(Self(Workers::start(desk, judge, threads, retention, benches)?))
    }

    /// Why a job that came now would not be proved. With no cause, it would.
    pub fn hindrances(&self) -> Vec<&'static str> {
        let causes = [
            (!self.0.are_running(), "work on jobs has stopped"),
            (!self.0.desk.store.is_writable(), "the data directory is full or cannot be written"),
            (self.0.desk.board.lock().scheduler.workers() == 0, "there is no worker"),
        ];
        causes.into_iter().filter_map(|(holds, cause)| holds.then_some(cause)).collect()
    }

    /// The open jobs and the workers.
    pub fn overview(&self) -> Overview {
        self.0.desk.board.lock().overview(SystemTime::now())
    }

    /// Stops all work. Whatever was under way is taken up again at the next start.
    pub fn stop(&self) {
        self.0.stop();
    }

    /// Stops all work and closes the data directory, whose database is then one file. Every later call fails.
    pub fn close(&self) -> Result<(), StoreError> {
        self.stop();
        self.0.desk.store.close()
    }

    /// Whether [`Self::restrict`] has ever been called on this data.
    pub fn is_restricted(&self) -> Result<bool, StoreError> {
        self.0.desk.store.is_restricted()
    }

    /// Records, for good, that this data is only for known clients.
    pub fn restrict(&self) -> Result<(), StoreError> {
        self.0.desk.store.restrict()
    }

    /// Starts on a job, whose client may have at most `quota` bytes of jobs waiting.
    pub fn upload(&self, terms: Terms, quota: u64) -> Result<Upload, JobError> {
        Upload::new(self.0.desk.clone(), terms, quota)
    }

    /// The job now and at each change.
    pub fn watch(&self, client: &Name, id: &Name) -> Result<watch::Receiver<Job>, JobError> {
        self.0.desk.watch(client, id)
    }

    /// A job without its verdicts, and the decision that sealed it or else the last that passed it over.
    pub fn explain(&self, client: &Name, id: &Name) -> Result<(Job, Option<Arc<Decision>>), JobError> {
        self.0.desk.explain(client, id)
    }

    /// Withdraws a job, unless it has ended.
    pub fn cancel(&self, client: &Name, id: &Name) -> Result<Job, JobError> {
        self.0.desk.cancel(client, id, SystemTime::now())
    }

    /// Queues a job that failed, expired or was cancelled again, with no deadline. Any other stays as it is.
    pub fn retry(&self, client: &Name, id: &Name, quota: u64) -> Result<Job, JobError> {
        self.0.desk.retry(client, id, quota, SystemTime::now())
    }

    /// A page of one client's jobs or of everyone's, newest first and with no verdicts; and where the next page starts.
    pub fn list(
        &self,
        client: Option<&Name>,
        page: Option<i64>,
        count: u32,
    ) -> Result<(Vec<Job>, Option<i64>), JobError> {
        let board = self.0.desk.board.lock();
        let rows = self.0.desk.store.list(client, page.unwrap_or(i64::MAX), count)?;
        let next = rows.last().filter(|_| rows.len() == count as usize).map(|&(attempt, _)| attempt);
        Ok((rows.into_iter().map(|(_, job)| Job { verdicts: Arc::default(), ..current(&board, job) }).collect(), next))
    }

    /// A feed that has had a job.
    pub fn feed(&self, feed: &Name) -> Result<Feed, JobError> {
        self.0.desk.store.feed(feed)?.ok_or_else(|| JobError::NoFeed(feed.clone()))
    }

    /// One bundle of a feed.
    pub fn bundle(&self, feed: &Name, sequence: u64) -> Result<Bundle, JobError> {
        self.feed(feed)?;
        stored(&self.0.desk, feed, sequence)?.ok_or_else(|| JobError::NoBundle { feed: feed.clone(), sequence })
    }

    /// Whether a bundle proves jobs of this client and of no other.
    pub fn is_own_bundle(&self, client: &Name, feed: &Name, sequence: u64) -> Result<bool, JobError> {
        Ok(self.0.desk.store.sole_client(feed, sequence)?.as_ref() == Some(client))
    }

    /// Reads a feed from bundle `from`, or from its oldest for 0. `after` is empty, or the id of the bundle before that.
    pub fn subscribe(&self, feed: Name, from: u64, after: &[u8]) -> Result<Subscription, JobError> {
        let Desk { store, published, .. } = &*self.0.desk;
        let (published, Feed { pruned, latest }) = (published.subscribe(), store.feed(&feed)?.unwrap_or_default());
        let sequence = if from == 0 { pruned + 1 } else { from };
        if sequence > latest + 1 {
            return Err(JobError::PastNext { sequence, next: latest + 1 });
        }
        if sequence <= pruned {
            return Err(JobError::Pruned { sequence, oldest: pruned + 1 });
        }
        if !after.is_empty() && store.bundle_id(&feed, sequence - 1)?.is_none_or(|before| before != after) {
            return Err(JobError::Diverged { sequence });
        }
        Ok(Subscription { workers: self.0.clone(), feed, next: sequence, published })
    }
}

/// A bundle, unless it is still to come.
fn stored(desk: &Desk, feed: &Name, sequence: u64) -> Result<Option<Bundle>, JobError> {
    if !(1..=desk.store.feed(feed)?.unwrap_or_default().latest).contains(&sequence) {
        return Ok(None);
    }
    match desk.store.bundle(feed, sequence)? {
        None => Err(JobError::Pruned { sequence, oldest: desk.store.feed(feed)?.unwrap_or_default().pruned + 1 }),
        bundle => Ok(bundle),
    }
}

impl Drop for Proving {
    fn drop(&mut self) {
        _ = self.close();
    }
}

impl Subscription {
    /// The next bundle, as soon as there is one. It needs Tokio's runtime of several threads.
    pub async fn next(&mut self) -> Result<Bundle, JobError> {
        while !self.workers.is_stopped() {
            if let Some(bundle) = tokio::task::block_in_place(|| stored(&self.workers.desk, &self.feed, self.next))? {
                self.next += 1;
                return Ok(bundle);
            }
            self.published.changed().await.expect("`workers` holds the sender");
        }
        Err(JobError::Stopping)
    }
}
