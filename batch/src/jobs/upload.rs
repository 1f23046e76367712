//! A job as it arrives, in one part or in many. Each is stored as it comes.

use std::sync::Arc;
use std::time::SystemTime;

use tokio::task::block_in_place;

use super::active::ActiveJobs;
use super::manager::JobManager;
use super::quotas::check_limit;
use super::record::{EvidenceId, JobRecord, JobSize};
use super::store::{Evidence, StoreError};
use super::types::{Job, JobError, JobSpec};
use crate::limits::{Limits, Prechecked};

/// A job that is still arriving. Dropping it discards the job.
pub struct Upload {
    manager: Arc<JobManager>,
    spec: JobSpec,
    quota: u64,
    /// Whether no job had its id when it began.
    is_new: bool,
    /// Whether the job is already queued or done. Its checks are then only compared with the stored ones, and not kept.
    is_repeat: bool,
    fingerprint: blake3::Hasher,
    evidence: EvidenceId,
    /// The size reserved so far.
    size: JobSize,
    checks: u64,
    stored_parts: u32,
}

impl Upload {
    pub(super) fn new(manager: Arc<JobManager>, spec: JobSpec, quota: u64) -> Result<Self, JobError> {
        let stored = manager.store.find(&spec.client, &spec.id)?;
        let evidence = manager.store.new_evidence();
        manager.uploading.lock().insert(evidence);
        Ok(Self {
            manager,
            spec,
            quota,
            is_new: stored.is_none(),
            is_repeat: stored.is_some_and(|stored| !stored.job.state.can_be_retried()),
            fingerprint: blake3::Hasher::new(),
            evidence,
            size: JobSize::default(),
            checks: 0,
            stored_parts: 0,
        })
    }

    /// Adds a part, encoded by the [`Codec`](super::Codec). It fails as soon as the job exceeds a limit.
    pub fn add(&mut self, part: &[u8]) -> Result<(), JobError> {
        if self.admit(part)? {
            self.manager.store.add_part(self.evidence, self.stored_parts, part)?;
            self.stored_parts += 1;
        }
        Ok(())
    }

    /// Counts a part against the limits, and returns whether it is to be stored.
    fn admit(&mut self, part: &[u8]) -> Result<bool, JobError> {
        self.fingerprint.update(part);
        if self.is_repeat || part.is_empty() {
            return Ok(false);
        }
        let (JobManager { codec, active, store, .. }, limits) = (&*self.manager, self.manager.limits());
        if limits.data_bytes < u64::MAX && store.usage()?.is_some_and(|usage| usage.data_bytes >= limits.data_bytes) {
            return Err(JobError::Full { limit: "max-data-bytes", allowed: limits.data_bytes });
        }
        let prechecked: Vec<_> = codec.decode(part).into_iter().map(|check| limits.precheck(check)).collect();
        self.checks += prechecked.len() as u64;
        check_limit("max-message-bytes", Limits::VERDICT_BYTES * self.checks, limits.message_bytes)?;
        let in_memory = |prechecked: &Prechecked| {
            size_of_val(prechecked) as u64 + prechecked.as_ref().map_or(0, |(check, _)| check.bytes())
        };
        let bytes = prechecked.iter().map(in_memory).sum::<u64>().max(part.len() as u64);
        let more = prechecked.iter().flatten().fold(JobSize { bytes, ..JobSize::default() }, |size, check| {
            size + self.manager.size(check, &mut Default::default())
        });
        active.lock().quotas.try_reserve(&self.spec.client, self.quota, self.size, more)?;
        self.size = self.size + more;
        Ok(true)
    }

    /// Stores and queues the job with its last part, which may be empty. Returns once it is on disk.
    ///
    /// Repeating the id, feed and checks of an earlier job returns that job. If it ended unproved, it is queued again.
    pub fn finish(mut self, last: &[u8], now: SystemTime) -> Result<Job, JobError> {
        self.admit(last)?;
        if !self.is_repeat && self.checks == 0 {
            // An empty job must count against the quota too, or any number of them could wait.
            let size = JobSize { bytes: size_of::<JobRecord>() as u64, ..JobSize::default() };
            self.manager.active.lock().quotas.try_reserve(&self.spec.client, self.quota, self.size, size)?;
            self.size = size;
        }
        let (Self { manager, spec, evidence, size, .. }, fingerprint) = (&self, self.fingerprint.finalize().into());
        let (evidence, size) = (*evidence, *size);
        let record = JobRecord {
            spec: spec.clone(),
            fingerprint,
            arrived: now,
            evidence,
            size,
            is_judged: false,
            interruptions: 0,
        };
        let job = manager.change(|active| {
            let job = self.queue(active, &record, last);
            active.quotas.release(&spec.client, size.bytes);
            job
        });
        self.size = JobSize::default();
        job
    }

    fn queue(&self, active: &mut ActiveJobs, record: &JobRecord, last: &[u8]) -> Result<Job, JobError> {
        let JobSpec { client, id, feed, .. } = &self.spec;
        let checks = Evidence::Uploaded(self.stored_parts, last);
        // A new id is not looked up again, unless the store refuses the job: another upload may have stored it meanwhile.
        if self.is_new {
            match self.manager.queue(active, record, None, checks) {
                Ok(Some(job)) => return Ok(job),
                Ok(None) | Err(JobError::Store(StoreError::Full | StoreError::UploadLost)) => {}
                Err(error) => return Err(error),
            }
        }
        loop {
            let replaced = match self.manager.store.find(client, id)? {
                Some(stored) if (stored.fingerprint, &stored.job.feed) != (record.fingerprint, feed) => {
                    return Err(JobError::Conflict(stored.job.id));
                }
                Some(stored) if !stored.job.state.can_be_retried() => return Ok(active.current(stored.job)),
                _ if self.is_repeat => return Err(JobError::EndedMeanwhile(id.clone())),
                stored => stored.map(|stored| stored.job.attempt),
            };
            if let Some(job) = self.manager.queue(active, record, replaced, checks)? {
                return Ok(job);
            }
        }
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.manager.uploading.lock().remove(&self.evidence);
        if self.size.bytes > 0 {
            // The lock may be held across a write, and this may be a network thread.
            block_in_place(|| self.manager.active.lock().quotas.release(&self.spec.client, self.size.bytes));
        }
    }
}
