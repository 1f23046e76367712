//! The API for jobs and feeds.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use proofhouse_verifier::{Judge, Verdict};

use super::codec::Codec;
use super::dispatch::{self, WorkerRegistry, WorkerSource};
use super::manager::JobManager;
use super::runtime::JobRuntime;
use super::store::{Location, StoreError, Usage};
use super::subscription::Subscription;
use super::types::{Bundle, Explanation, Feed, Job, JobError, JobSpec, Name, Overview, State};
use super::upload::Upload;
use super::watch::JobWatch;
use super::{judging, maintenance, sharing};
use crate::limits::Limits;
use crate::metrics::Metrics;
use crate::pool;

pub(crate) struct Settings<'a> {
    pub location: Location<'a>,
    /// How long bundles and ended jobs are kept. `None` keeps them forever.
    pub retention: Option<Duration>,
    pub codec: &'static dyn Codec,
    pub limits: Limits,
    /// The most memory that a leaf may take.
    pub leaf_bytes: u64,
    pub judge: Judge,
    /// The number of low-priority threads that judge jobs.
    pub threads: usize,
    pub metrics: Metrics,
}

/// Which jobs to list. What is left out matches any.
#[derive(Clone, Debug, Default)]
pub struct JobFilter {
    /// Their client.
    pub client: Option<Name>,
    /// Their feed.
    pub feed: Option<Name>,
    /// The [names](State::name) of their states.
    pub states: Vec<String>,
}

/// The most jobs that are looked at for one page of a filtered list, and in one read.
const MAX_SCANNED_JOBS: u32 = 20_000;
const SCANNED_AT_ONCE: u32 = 500;

/// Takes jobs, gives each check its verdict, and proves the valid ones in bundles.
pub struct JobService {
    runtime: Arc<JobRuntime>,
    /// The threads that run until the service stops.
    threads: Vec<JoinHandle<()>>,
}

impl JobService {
    /// Opens the store, and resumes the jobs that had not ended.
    pub(crate) fn start(settings: Settings<'_>, workers: WorkerSource) -> Result<Self, StoreError> {
        let Settings { location, retention, codec, limits, leaf_bytes, judge, threads, metrics } = settings;
        let manager = JobManager::open(location, codec, limits, leaf_bytes, metrics, SystemTime::now())?;
        let registry = WorkerRegistry::new(workers, manager.store.forecasts(), &mut manager.active.lock());
        let runtime = Arc::new(JobRuntime::new(manager));
        let pool = pool::background("job-verdicts", threads).map_err(io::Error::other)?;
        let mut threads = vec![
            runtime.spawn(move |runtime| pool.install(|| judging::run(&runtime, &judge)))?,
            runtime.spawn(|runtime| dispatch::run(&runtime, registry))?,
            runtime.spawn(|runtime| maintenance::expire_jobs(&runtime))?,
            runtime.spawn(move |runtime| maintenance::clean_up(&runtime, retention))?,
        ];
        if runtime.manager.store.is_shared() {
            runtime.manager.store.renew_leases()?;
            runtime.manager.survey()?;
            threads.push(runtime.spawn(|runtime| sharing::renew_leases(&runtime))?);
            threads.push(runtime.spawn(|runtime| sharing::follow_peers(&runtime))?);
        }
        Ok(Self { runtime, threads })
    }

    fn manager(&self) -> &JobManager {
        &self.runtime.manager
    }

    /// Why a job submitted now would not be proved. Empty if it would be.
    pub(crate) fn unready_reasons(&self) -> Vec<&'static str> {
        let mut reasons = Vec::new();
        if self.runtime.is_stopped() || self.threads.iter().any(JoinHandle::is_finished) {
            reasons.push("work on jobs has stopped");
        }
        match &self.manager().store {
            store if store.is_writable() => {}
            store if store.is_shared() => reasons.push("the database cannot be reached or written"),
            _ => reasons.push("the data directory is full or cannot be written"),
        }
        if self.manager().active.lock().scheduler.worker_count() == 0 {
            reasons.push("there is no worker");
        }
        reasons
    }

    /// A snapshot of the active jobs and the workers.
    pub fn overview(&self) -> Overview {
        self.manager().active.lock().overview(SystemTime::now())
    }

    /// The kind of machine of each worker, by its name.
    pub fn hardware(&self) -> HashMap<Arc<str>, String> {
        self.manager().active.lock().hardware.clone()
    }

    /// How full the data directory is, if there is one and it answers.
    pub fn usage(&self) -> Option<Usage> {
        self.manager().store.usage().ok().flatten()
    }

    pub(crate) fn set_limits(&self, limits: Limits) {
        self.manager().set_limits(limits);
    }

    /// Stops all work. Unfinished jobs are resumed at the next start, or by another server.
    pub fn stop(&self) {
        self.runtime.stop();
        if self.manager().store.is_shared() {
            // Otherwise they run out.
            _ = self.manager().store.give_up_leases();
        }
    }

    /// Stops all work and closes the store, leaving a data directory's database as a single file. Every later call fails.
    pub fn close(&self) -> Result<(), StoreError> {
        self.stop();
        self.manager().store.close()
    }

    /// Whether [`Self::restrict`] has ever been called on this store.
    pub fn is_restricted(&self) -> Result<bool, StoreError> {
        self.manager().store.is_restricted()
    }

    /// Records permanently that this store is only for known clients.
    pub fn restrict(&self) -> Result<(), StoreError> {
        self.manager().store.restrict()
    }

    /// Starts receiving a job, whose client may have at most `quota` bytes of jobs waiting.
    pub fn upload(&self, spec: JobSpec, quota: u64) -> Result<Upload, JobError> {
        Upload::new(self.runtime.manager.clone(), spec, quota)
    }

    /// Runs calls that may wait for the database, such as those of this type, from an async task.
    pub async fn blocking<T>(&self, work: impl FnOnce(&Self) -> T) -> T {
        self.runtime.blocking(|| work(self)).await
    }

    /// A job as it is now.
    pub fn job(&self, client: &Name, id: &Name) -> Result<Job, JobError> {
        Ok(self.manager().watch(client, id)?.0)
    }

    /// The job now and at each change.
    pub fn watch(&self, client: &Name, id: &Name) -> Result<JobWatch, JobError> {
        JobWatch::new(self.runtime.clone(), client, id)
    }

    /// One verdict for each of a job's checks, or none if it has not been judged.
    pub fn verdicts(&self, job: &Job) -> Result<Vec<Verdict>, JobError> {
        Ok(if job.verdict_bytes == 0 { Vec::new() } else { self.manager().store.verdicts(job.attempt)? })
    }

    /// Why a job is where it is.
    pub fn explain(&self, client: &Name, id: &Name) -> Result<Explanation, JobError> {
        self.manager().explain(client, id)
    }

    /// Cancels a job, unless it has ended.
    pub fn cancel(&self, client: &Name, id: &Name) -> Result<Job, JobError> {
        self.manager().cancel(client, id, SystemTime::now())
    }

    /// Queues a job again, with no deadline, if it failed, expired or was cancelled. Any other job is left unchanged.
    pub fn retry(&self, client: &Name, id: &Name, quota: u64) -> Result<Job, JobError> {
        self.manager().retry(client, id, quota, SystemTime::now())
    }

    /// Up to `count` jobs, newest first and without verdicts, and the start of the next page. A page that is not the last may be
    /// short, or empty.
    pub fn list(&self, filter: &JobFilter, page: Option<i64>, count: u32) -> Result<(Vec<Job>, Option<i64>), JobError> {
        let has_state =
            |state: &State| filter.states.is_empty() || filter.states.iter().any(|name| name == state.name());
        let step = if filter.feed.is_some() || !filter.states.is_empty() { SCANNED_AT_ONCE } else { count };
        let (mut jobs, mut before) = (Vec::new(), page.unwrap_or(i64::MAX));
        for _ in 0..MAX_SCANNED_JOBS / SCANNED_AT_ONCE {
            let rows = self.manager().store.list(filter.client.as_ref(), before, step)?;
            let (is_last, active) = (rows.len() < step as usize, self.manager().active.lock());
            for (attempt, job) in rows {
                let job = active.current(job).without_verdicts();
                before = attempt;
                jobs.extend(
                    (has_state(&job.state) && filter.feed.as_ref().is_none_or(|feed| *feed == job.feed)).then_some(job),
                );
                if jobs.len() == count as usize {
                    return Ok((jobs, Some(before)));
                }
            }
            if is_last {
                return Ok((jobs, None));
            }
        }
        Ok((jobs, Some(before)))
    }

    /// Up to `count` feeds whose names follow `after`. One whose record is damaged has no range.
    pub fn feeds(&self, after: &str, count: u32) -> Result<Vec<(Name, Option<Feed>)>, JobError> {
        Ok(self.manager().store.feeds(after, count)?)
    }

    /// The range of a feed's bundles. A feed exists once it has had a job.
    pub fn feed(&self, feed: &Name) -> Result<Feed, JobError> {
        self.manager().store.feed(feed)?.ok_or_else(|| JobError::NoFeed(feed.clone()))
    }

    /// One bundle of a feed.
    pub fn bundle(&self, feed: &Name, sequence: u64) -> Result<Bundle, JobError> {
        self.feed(feed)?;
        self.manager().bundle(feed, sequence)?.ok_or_else(|| JobError::NoBundle { feed: feed.clone(), sequence })
    }

    /// The length of a bundle's message, or 0 if it is not stored.
    pub fn bundle_bytes(&self, feed: &Name, sequence: u64) -> Result<u64, JobError> {
        Ok(self.manager().store.bundle_bytes(feed, sequence)?.unwrap_or(0))
    }

    /// Whether a bundle proves jobs of this client and of no other.
    pub fn is_own_bundle(&self, client: &Name, feed: &Name, sequence: u64) -> Result<bool, JobError> {
        Ok(self.manager().store.sole_client(feed, sequence)?.as_ref() == Some(client))
    }

    /// Reads a feed from bundle `from`, or from its oldest bundle if `from` is 0.
    ///
    /// Unless `after` is empty, it must be the id of the bundle before that one.
    pub fn subscribe(&self, feed: Name, from: u64, after: &[u8]) -> Result<Subscription, JobError> {
        Subscription::new(self.runtime.clone(), feed, from, after)
    }
}

impl Drop for JobService {
    fn drop(&mut self) {
        // The drivers block, which they may not do on an async thread.
        std::thread::scope(|scope| _ = scope.spawn(|| self.close()).join());
    }
}
