//! Makes every change to a job: first in the store, and only then in memory, where callers see it.
//!
//! It has no clock. Callers pass in the time.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::{Condvar, Mutex, MutexGuard};
use proofhouse_prover::MEMBER_BYTES;
use proofhouse_verifier::{Check, Digest, Verdict};
use tokio::sync::watch;

use super::active::ActiveJobs;
use super::codec::Codec;
use super::quotas::{BUNDLE_FRAMING, Quotas, check_limit};
use super::record::{Attempt, BundleMember, EvidenceId, JobRecord, JobSize, work};
use super::store::{Evidence, Location, Store, StoreError, StoredJob, encode_verdicts};
use super::types::{Bundle, Explanation, Job, JobError, JobSpec, Name, Published, State};
use crate::Limits;
use crate::metrics::Metrics;

/// After this many crashes during work on a job, it gets a bundle of its own, in case it is their cause.
const CRASHES_TO_ISOLATE: u32 = 2;
/// After this many crashes the job fails, so that it cannot keep the service down.
const CRASHES_TO_FAIL: u32 = 10;

/// How long a job that ended unproved keeps its evidence, so that it can be retried.
const RETRY_WINDOW: Duration = Duration::from_secs(24 * 3600);
/// However little room there is, subscribers get this long to fetch a bundle.
const LEAST_RETENTION: Duration = Duration::from_secs(600);

pub(super) struct JobManager {
    pub store: Arc<Store>,
    pub codec: &'static dyn Codec,
    limits: Mutex<Limits>,
    /// The most memory that a leaf may take.
    pub leaf_bytes: u64,
    pub metrics: Metrics,
    /// The evidence of uploads in progress. It has no job yet, but must not be deleted.
    pub uploading: Mutex<HashSet<EvidenceId>>,
    /// Signals a new bundle on any feed.
    pub published: watch::Sender<()>,
    /// Signals that a job that is not active here may have changed.
    pub changed_elsewhere: watch::Sender<()>,
    /// Locked during every write about a job, so that this server's writes cannot race.
    pub active: Mutex<ActiveJobs>,
    /// Signals a change to `active`.
    pub changed: Condvar,
}

impl JobManager {
    /// Opens the store and queues the jobs that had not ended.
    pub fn open(
        location: Location<'_>,
        codec: &'static dyn Codec,
        limits: Limits,
        leaf_bytes: u64,
        metrics: Metrics,
        now: SystemTime,
    ) -> Result<Self, StoreError> {
        let manager = Self {
            store: Store::open(location, codec)?.into(),
            codec,
            limits: limits.into(),
            leaf_bytes,
            active: ActiveJobs::new(Quotas::new(limits, leaf_bytes), metrics.clone()).into(),
            metrics,
            uploading: Mutex::default(),
            published: watch::Sender::default(),
            changed_elsewhere: watch::Sender::default(),
            changed: Condvar::new(),
        };
        manager.change(|active| manager.reload(active, 0..=Attempt::MAX, now))?;
        Ok(manager)
    }

    /// Makes the active jobs in a range those that the store says this server is to schedule.
    pub fn reload(
        &self,
        active: &mut ActiveJobs,
        range: RangeInclusive<Attempt>,
        now: SystemTime,
    ) -> Result<(), StoreError> {
        let stored = self.store.unfinished(range.clone())?;
        let is_gone = |attempt: &Attempt| stored.binary_search_by_key(attempt, |&(attempt, _)| attempt).is_err();
        Vec::from_iter(active.attempts(range).filter(is_gone)).into_iter().for_each(|attempt| active.forget(attempt));
        for (attempt, job) in stored {
            let failure = match job {
                _ if !active.can_add(attempt) => continue,
                Ok((record, _)) if record.interruptions >= CRASHES_TO_FAIL => {
                    tracing::error!(client = %record.spec.client, job = %record.spec.id, "failing a job, because the server keeps crashing on it");
                    format!("the server died {CRASHES_TO_FAIL} times while working on this job")
                }
                Ok((mut record, verdict_bytes)) => {
                    record.spec.exclusive |= record.interruptions >= CRASHES_TO_ISOLATE;
                    active.add(attempt, record, verdict_bytes, now);
                    continue;
                }
                Err(error @ StoreError::Damaged(_)) => {
                    tracing::error!(%error, "a job cannot be resumed");
                    error.to_string()
                }
                Err(error) => return Err(error),
            };
            self.store.end(&[attempt], &State::Failed(failure), &[], now)?;
        }
        Ok(())
    }

    pub fn limits(&self) -> Limits {
        *self.limits.lock()
    }

    /// Jobs that have been accepted stay.
    pub fn set_limits(&self, limits: Limits) {
        *self.limits.lock() = limits;
        self.change(|active| active.quotas.limits = limits);
    }

    /// Changes the active jobs under their lock, and then wakes the threads that wait for work.
    pub fn change<T>(&self, change: impl FnOnce(&mut MutexGuard<'_, ActiveJobs>) -> T) -> T {
        let result = change(&mut self.active.lock());
        self.changed.notify_all();
        result
    }

    /// What a check that passed the precheck adds to a job's size, apart from its bytes. `batches` is as for [`work`].
    pub fn size(&self, (check, hashes): &(Check, u64), batches: &mut HashSet<Digest>) -> JobSize {
        let claim_bytes = check.claim().map_or(0, |claim| self.codec.claim_bytes(&claim));
        // The proof lists each member of a batch.
        let claim_bytes = claim_bytes + if matches!(check, Check::Transaction(_)) { MEMBER_BYTES } else { 0 };
        JobSize { bytes: 0, claims: 1, claim_bytes, hashes: *hashes, work: work(check, *hashes, batches) }
    }

    /// Stores a job and queues it. The caller must have checked the quotas while holding the same lock.
    ///
    /// `None` if another server has changed the job of that name, which the caller found to be `replaced`.
    pub fn queue(
        &self,
        active: &mut ActiveJobs,
        record: &JobRecord,
        replaced: Option<Attempt>,
        checks: Evidence<'_>,
    ) -> Result<Option<Job>, JobError> {
        let stored = unless_stale(active, [], self.store.insert(record, replaced, checks))?;
        let Some((attempt, is_held)) = stored else { return Ok(None) };
        let JobRecord { spec: JobSpec { client, id, .. }, arrived: now, size, .. } = record;
        if !is_held {
            active.quotas.elsewhere.add(client, 1, size.bytes);
            active.find(client, id).into_iter().for_each(|replaced| active.forget(replaced));
            return Ok(Some(record.queued(attempt)));
        }
        let job = active.add(attempt, record.clone(), 0, *now);
        // The job is stored, so this call must succeed. If expiring fails, the deadline thread tries again.
        _ = self.expire(active, *now);
        Ok(Some(job.borrow().clone()))
    }

    fn stored(&self, client: &Name, id: &Name) -> Result<StoredJob, JobError> {
        self.store.find(client, id)?.ok_or_else(|| JobError::NoJob(id.clone()))
    }

    /// A job, and its changes if it is active here.
    pub fn watch(&self, client: &Name, id: &Name) -> Result<(Job, Option<watch::Receiver<Job>>), JobError> {
        // A shared store is slow to read, and its watchers look again by themselves if the job ends in between.
        let early = self.store.is_shared().then(|| self.stored(client, id)).transpose()?;
        let active = self.active.lock();
        let stored = early.map_or_else(|| self.stored(client, id), Ok)?.job;
        let changes = active.watch(stored.attempt).filter(|_| !stored.state.has_ended());
        Ok((active.current(stored), changes))
    }

    pub fn explain(&self, client: &Name, id: &Name) -> Result<Explanation, JobError> {
        let active = self.active.lock();
        let job = active.current(self.stored(client, id)?.job).without_verdicts();
        if !job.state.has_ended() {
            return Ok(active.explain(job));
        }
        Ok(Explanation { job, decision: self.store.decision(client, id)?.map(Arc::new), wait: None })
    }

    pub fn cancel(&self, client: &Name, id: &Name, now: SystemTime) -> Result<Job, JobError> {
        self.change(|active| {
            loop {
                let mut job = active.current(self.stored(client, id)?.job);
                if job.state.has_ended() {
                    return Ok(job);
                }
                if unless_stale(active, [job.attempt], self.store.cancel(&job, now))?.is_some() {
                    active.end(job.attempt, State::Cancelled, now);
                    self.changed_elsewhere.send_replace(());
                    tracing::info!(%client, job = %id, feed = %job.feed, "a job was cancelled");
                    job.enter(State::Cancelled);
                    job.details.ended = Some(now);
                    return Ok(job);
                }
            }
        })
    }

    /// Queues a job again, with no deadline, if it ended unproved. Any other job is left unchanged.
    pub fn retry(&self, client: &Name, id: &Name, quota: u64, now: SystemTime) -> Result<Job, JobError> {
        self.change(|active| {
            loop {
                let StoredJob { job, record, .. } = self.stored(client, id)?;
                if !job.state.can_be_retried() {
                    return Ok(active.current(job));
                }
                let mut record = record.ok_or_else(|| JobError::EvidenceGone(id.clone()))?;
                (record.arrived, record.spec.deadline, record.is_judged) = (now, None, false);
                active.quotas.check(client, quota, JobSize::default(), record.size)?;
                if let Some(job) = self.queue(active, &record, Some(job.attempt), Evidence::Kept)? {
                    return Ok(job);
                }
            }
        })
    }

    fn end(
        &self,
        active: &mut ActiveJobs,
        attempts: &[Attempt],
        state: &State,
        now: SystemTime,
    ) -> Result<(), StoreError> {
        let ending: Vec<_> = attempts.iter().copied().filter(|&attempt| active.contains(attempt)).collect();
        if ending.is_empty() {
            return Ok(());
        }
        let epilogues = active.epilogues(ending.iter().copied());
        if unless_stale(active, ending.iter().copied(), self.store.end(&ending, state, &epilogues, now))?.is_some() {
            ending.into_iter().for_each(|attempt| active.end(attempt, state.clone(), now));
        }
        Ok(())
    }

    pub fn expire(&self, active: &mut ActiveJobs, now: SystemTime) -> Result<(), StoreError> {
        self.end(active, &active.overdue(now), &State::Expired, now)
    }

    pub fn fail(&self, attempt: Attempt, error: &str, now: SystemTime) -> Result<(), StoreError> {
        self.change(|active| self.end(active, &[attempt], &State::Failed(error.into()), now))
    }

    /// Records a job's verdicts and the size of its valid checks, unless the job has ended meanwhile.
    pub fn judged(
        &self,
        attempt: Attempt,
        verdicts: &[Verdict],
        valid: JobSize,
        now: SystemTime,
    ) -> Result<(), StoreError> {
        let verdicts = encode_verdicts(verdicts);
        self.change(|active| {
            if active.contains(attempt)
                && unless_stale(active, [attempt], self.store.judge(attempt, &verdicts, valid, now))?.is_some()
            {
                active.judged(attempt, verdicts.len() as u64, valid, now);
            }
            Ok(())
        })
    }

    /// The valid checks of a bundle's jobs, in order.
    pub fn load(&self, members: &[BundleMember]) -> Result<Vec<Check>, StoreError> {
        let mut checks = Vec::new();
        for member in members {
            let mut verdicts = self.store.verdicts(member.attempt)?.into_iter();
            for part in self.store.parts(member.evidence, member.fingerprint) {
                let judged = self.codec.decode(&part?).into_iter().zip(verdicts.by_ref());
                checks.extend(judged.filter(|(_, verdict)| *verdict == Verdict::Valid).flat_map(|(check, _)| check));
            }
        }
        Ok(checks)
    }

    /// Checks that a bundle can be sent. The limit may have been higher when its jobs were accepted.
    pub fn check_message_size(&self, message: &[u8]) -> Result<(), JobError> {
        check_limit("max-message-bytes", BUNDLE_FRAMING + message.len() as u64, self.limits().message_bytes)
    }

    /// Publishes a bundle and ends its jobs, unless one was cancelled meanwhile: a job is in at most one bundle.
    pub fn publish(
        &self,
        members: &[BundleMember],
        message: &[u8],
        now: SystemTime,
    ) -> Result<Option<u64>, StoreError> {
        let mut claims = 0;
        let mut first_claims = Vec::new();
        for member in members {
            first_claims.push((member.attempt, claims));
            claims += member.size.claims;
        }
        self.change(|active| {
            if !members.iter().all(|member| active.contains(member.attempt)) {
                return Ok(None);
            }
            let epilogues = active.epilogues(members.iter().map(|member| member.attempt));
            let published = self.store.publish(&members[0].feed, message, &first_claims, &epilogues, now);
            let attempts = members.iter().map(|member| member.attempt);
            let Some(sequence) = unless_stale(active, attempts, published)? else { return Ok(None) };
            for (attempt, first_claim) in first_claims {
                active.end(attempt, State::Done(Some(Published { sequence, first_claim })), now);
            }
            self.published.send_replace(());
            Ok(Some(sequence))
        })
    }

    /// A bundle, or `None` if it has not been published yet.
    pub fn bundle(&self, feed: &Name, sequence: u64) -> Result<Option<Bundle>, JobError> {
        let range = || self.store.feed(feed).map(Option::unwrap_or_default);
        if !(1..=range()?.latest).contains(&sequence) {
            return Ok(None);
        }
        match self.store.bundle(feed, sequence)? {
            None => Err(JobError::Pruned { sequence, oldest: range()?.pruned + 1 }),
            bundle => Ok(bundle),
        }
    }

    /// Deletes what is no longer needed, in steps so small that no other write waits long.
    pub fn clean_up(&self, retention: Option<Duration>, now: SystemTime) -> Result<(), StoreError> {
        let before = |span: Duration| now.checked_sub(span).unwrap_or(SystemTime::UNIX_EPOCH);
        let limits = self.limits();
        let kept_bytes = limits.room_for_waiting_jobs() / 4;
        self.store.detach_evidence(before(RETRY_WINDOW), kept_bytes)?;
        // Orphans are deleted even if pruning fails.
        let pruned = retention.map_or(Ok(()), |retention| self.prune(before(retention)));
        let pruned = pruned.and(self.prune_to(limits.data_bytes / 10 * 9, before(LEAST_RETENTION)));
        let mut orphans = self.store.orphans()?;
        // An upload is listed from before its first part is written until after its job is.
        orphans.retain(|evidence| !self.uploading.lock().contains(evidence));
        for evidence in orphans {
            self.store.delete_parts(evidence)?;
        }
        pruned
    }

    fn prune_to(&self, bytes: u64, cutoff: SystemTime) -> Result<(), StoreError> {
        while self.store.usage()?.is_some_and(|usage| usage.data_bytes > bytes) && self.store.prune(cutoff)? {}
        Ok(())
    }

    fn prune(&self, cutoff: SystemTime) -> Result<(), StoreError> {
        while self.store.prune(cutoff)? {}
        Ok(())
    }
}

/// `None` if a write found that another server has changed or taken one of these jobs. They are then forgotten, and any that
/// is still this server's is soon loaded again.
fn unless_stale<T>(
    active: &mut ActiveJobs,
    attempts: impl IntoIterator<Item = Attempt>,
    written: Result<T, StoreError>,
) -> Result<Option<T>, StoreError> {
    if let Err(StoreError::Stale) = written {
        attempts.into_iter().for_each(|attempt| active.forget(attempt));
        return Ok(None);
    }
    written.map(Some)
}
