//! Makes every change to a job: first in the store, and only then in memory, where callers see it.
//!
//! It has no clock. Callers pass in the time.

use std::collections::HashSet;
use std::path::Path;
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
use super::store::{Store, StoreError};
use super::types::{Bundle, Job, JobError, Name, Published, State};
use crate::Limits;
use crate::metrics::Metrics;
use crate::schedule::Decision;

/// After this many crashes during work on a job, it gets a bundle of its own, in case it is their cause.
const CRASHES_TO_ISOLATE: u32 = 2;
/// After this many crashes the job fails, so that it cannot keep the service down.
const CRASHES_TO_FAIL: u32 = 10;

/// How long a job that ended unproved keeps its evidence, so that it can be retried.
const RETRY_WINDOW: Duration = Duration::from_secs(24 * 3600);

pub(super) struct JobManager {
    pub store: Arc<Store>,
    pub codec: &'static dyn Codec,
    pub limits: Limits,
    /// The most memory that a leaf may take.
    pub leaf_bytes: u64,
    pub metrics: Metrics,
    /// The evidence of uploads in progress. It has no job yet, but must not be deleted.
    pub uploading: Mutex<HashSet<EvidenceId>>,
    /// Signals a new bundle on any feed.
    pub published: watch::Sender<()>,
    /// Locked during every write about a job, so that writes cannot race.
    pub active: Mutex<ActiveJobs>,
    /// Signals a change to `active`.
    pub changed: Condvar,
}

impl JobManager {
    /// Opens the store and queues the jobs that had not ended.
    pub fn open(
        folder: &Path,
        codec: &'static dyn Codec,
        limits: Limits,
        leaf_bytes: u64,
        metrics: Metrics,
        now: SystemTime,
    ) -> Result<Self, StoreError> {
        let store = Store::open(folder, codec)?;
        let mut active = ActiveJobs::new(Quotas::new(limits, leaf_bytes), metrics.clone());
        for (attempt, job) in store.unfinished()? {
            let (mut record, verdicts) = match job {
                Err(error @ StoreError::Damaged(_)) => {
                    tracing::error!(%error, "a job cannot be resumed");
                    store.end(&[attempt], &State::Failed(error.to_string()), &[], now)?;
                    continue;
                }
                job => job?,
            };
            if record.interruptions >= CRASHES_TO_FAIL {
                tracing::error!(client = %record.spec.client, job = %record.spec.id, "failing a job, because the server keeps crashing on it");
                let reason = format!("the server died {CRASHES_TO_FAIL} times while working on this job");
                store.end(&[attempt], &State::Failed(reason), &[], now)?;
                continue;
            }
            record.spec.exclusive |= record.interruptions >= CRASHES_TO_ISOLATE;
            active.add(attempt, record, verdicts, now);
        }
        Ok(Self {
            store: store.into(),
            codec,
            limits,
            leaf_bytes,
            metrics,
            uploading: Mutex::default(),
            published: watch::Sender::default(),
            active: active.into(),
            changed: Condvar::new(),
        })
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
    pub fn queue(
        &self,
        active: &mut ActiveJobs,
        record: JobRecord,
        last_part: Option<(u32, &[u8])>,
    ) -> Result<Job, JobError> {
        let attempt = self.store.insert(&record, last_part)?;
        let now = record.arrived;
        let job = active.add(attempt, record, Arc::default(), now);
        // The job is stored, so this call must succeed. If expiring fails, the deadline thread tries again.
        _ = self.expire(active, now);
        Ok(job.borrow().clone())
    }

    pub fn watch(&self, client: &Name, id: &Name) -> Result<watch::Receiver<Job>, JobError> {
        let active = self.active.lock();
        if let Some(changes) = active.find(client, id).and_then(|attempt| active.watch(attempt)) {
            return Ok(changes);
        }
        let stored = self.store.find(client, id)?.ok_or_else(|| JobError::NoJob(id.clone()))?;
        Ok(watch::channel(stored.job).1)
    }

    /// A job, with the decision that put it in a bundle or else the last decision that left it waiting.
    pub fn explain(&self, client: &Name, id: &Name) -> Result<(Job, Option<Arc<Decision>>), JobError> {
        let active = self.active.lock();
        let stored = self.store.find(client, id)?.ok_or_else(|| JobError::NoJob(id.clone()))?;
        let decision = match active.find(client, id) {
            Some(attempt) => active.decision(attempt),
            None => self.store.decision(client, id)?.map(Arc::new),
        };
        Ok((active.current(stored.job).without_verdicts(), decision))
    }

    pub fn cancel(&self, client: &Name, id: &Name, now: SystemTime) -> Result<Job, JobError> {
        let job = self.watch(client, id)?;
        self.change(|active| {
            let attempt = active.find(client, id);
            self.end(active, attempt.as_slice(), &State::Cancelled, now)
        })?;
        Ok(job.borrow().clone())
    }

    /// Queues a job again, with no deadline, if it ended unproved. Any other job is left unchanged.
    pub fn retry(&self, client: &Name, id: &Name, quota: u64, now: SystemTime) -> Result<Job, JobError> {
        self.change(|active| {
            let stored = self.store.find(client, id)?.ok_or_else(|| JobError::NoJob(id.clone()))?;
            if !stored.job.state.can_be_retried() {
                return Ok(active.current(stored.job));
            }
            let mut record = stored.record.ok_or_else(|| JobError::EvidenceGone(id.clone()))?;
            record.arrived = now;
            record.spec.deadline = None;
            record.is_judged = false;
            active.quotas.check(client, quota, JobSize::default(), record.size)?;
            self.queue(active, record, None)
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
        // A client that cancels a job does not ask why it waited.
        let decisions =
            if *state == State::Cancelled { Vec::new() } else { decisions_for(active, ending.iter().copied()) };
        self.store.end(&ending, state, &decisions, now)?;
        for attempt in ending {
            active.end(attempt, state.clone(), now);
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
        verdicts: &Arc<[Verdict]>,
        valid: JobSize,
        now: SystemTime,
    ) -> Result<(), StoreError> {
        self.change(|active| {
            if active.contains(attempt) {
                self.store.judge(attempt, verdicts.clone(), valid, now)?;
                active.judged(attempt, verdicts.clone(), valid, now);
            }
            Ok(())
        })
    }

    /// The valid checks of a bundle's jobs, in order.
    pub fn load(&self, members: &[BundleMember]) -> Result<Vec<Check>, StoreError> {
        let mut checks = Vec::new();
        for member in members {
            let mut verdicts = member.verdicts.iter();
            for part in self.store.parts(member.evidence, member.fingerprint) {
                let judged = self.codec.decode(&part?).into_iter().zip(verdicts.by_ref());
                checks.extend(judged.filter(|(_, verdict)| **verdict == Verdict::Valid).flat_map(|(check, _)| check));
            }
        }
        Ok(checks)
    }

    /// Checks that a bundle can be sent. The limit may have been higher when its jobs were accepted.
    pub fn check_message_size(&self, message: &[u8]) -> Result<(), JobError> {
        check_limit("max-message-bytes", BUNDLE_FRAMING + message.len() as u64, self.limits.message_bytes)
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
            let decisions = decisions_for(active, members.iter().map(|member| member.attempt));
            let sequence = self.store.publish(&members[0].feed, message, &first_claims, &decisions, now)?;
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
        let kept_bytes = self.limits.waiting_job_bytes / 4;
        self.excluding_retries(|| self.store.detach_evidence(before(RETRY_WINDOW), kept_bytes))?;
        // Orphans are deleted even if pruning fails.
        let pruned = retention.map_or(Ok(()), |retention| self.prune(before(retention)));
        let mut orphans = self.store.orphans()?;
        // An upload is listed from before its first part is written until after its job is.
        orphans.retain(|evidence| !self.uploading.lock().contains(evidence));
        for evidence in orphans {
            self.store.delete_parts(evidence)?;
        }
        pruned
    }

    fn prune(&self, cutoff: SystemTime) -> Result<(), StoreError> {
        while self.excluding_retries(|| self.store.prune(cutoff))? {}
        Ok(())
    }

    /// A retry reads a job's evidence id and writes it back under this lock. It must not be deleted in between.
    fn excluding_retries<T>(&self, write: impl FnOnce() -> T) -> T {
        let _guard = self.active.lock();
        write()
    }
}

fn decisions_for(active: &ActiveJobs, attempts: impl Iterator<Item = Attempt>) -> Vec<(Attempt, Arc<Decision>)> {
    attempts.filter_map(|attempt| Some((attempt, active.decision(attempt)?))).collect()
}
