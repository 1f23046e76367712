//! A job as it arrives, in one part or in many. Only the last part is in memory.

use std::sync::Arc;
use std::time::SystemTime;

use super::manager::JobManager;
use super::quotas::check_limit;
use super::record::{EvidenceId, JobRecord, JobSize};
use super::types::{Job, JobError, JobSpec, random_id};
use crate::limits::{Limits, Prechecked};

/// A job that is still arriving. Dropping it discards the job.
pub struct Upload {
    manager: Arc<JobManager>,
    spec: JobSpec,
    quota: u64,
    /// Whether the job is already queued or done. Its checks are then only compared with the stored ones, and not kept.
    is_repeat: bool,
    fingerprint: blake3::Hasher,
    evidence: EvidenceId,
    /// The size reserved so far.
    size: JobSize,
    checks: u64,
    /// The last part with its number. It is written with the job, so a job of one part takes one sync.
    last: Option<(u32, Vec<u8>)>,
}

impl Upload {
    pub(super) fn new(manager: Arc<JobManager>, spec: JobSpec, quota: u64) -> Result<Self, JobError> {
        let is_repeat =
            manager.store.find(&spec.client, &spec.id)?.is_some_and(|stored| !stored.job.state.can_be_retried());
        let evidence = random_id();
        manager.uploading.lock().insert(evidence);
        Ok(Self {
            manager,
            spec,
            quota,
            is_repeat,
            fingerprint: blake3::Hasher::new(),
            evidence,
            size: JobSize::default(),
            checks: 0,
            last: None,
        })
    }

    /// Adds a part, encoded by the [`Codec`](super::Codec). It fails as soon as the job exceeds a limit.
    pub fn add(&mut self, part: Vec<u8>) -> Result<(), JobError> {
        self.fingerprint.update(&part);
        if self.is_repeat || part.is_empty() {
            return Ok(());
        }
        let JobManager { codec, limits, active, store, .. } = &*self.manager;
        let prechecked: Vec<_> = codec.decode(&part).into_iter().map(|check| limits.precheck(check)).collect();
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

        let number = self.last.as_ref().map_or(0, |(number, _)| number + 1);
        if let Some((previous_number, previous)) = self.last.replace((number, part)) {
            store.add_part(self.evidence, previous_number, &previous)?;
        }
        Ok(())
    }

    /// Stores and queues the job, and returns once it is on disk.
    ///
    /// Repeating the id, feed and checks of an earlier job returns that job. If it ended unproved, it is queued again.
    pub fn finish(mut self, now: SystemTime) -> Result<Job, JobError> {
        if !self.is_repeat && self.checks == 0 {
            // An empty job must count against the quota too, or any number of them could wait.
            let size = JobSize { bytes: size_of::<JobRecord>() as u64, ..JobSize::default() };
            self.manager.active.lock().quotas.try_reserve(&self.spec.client, self.quota, self.size, size)?;
            self.size = size;
        }
        let manager = self.manager.clone();
        let fingerprint = self.fingerprint.finalize().into();
        manager.change(|active| {
            match manager.store.find(&self.spec.client, &self.spec.id)? {
                Some(stored) if (stored.fingerprint, &stored.job.feed) != (fingerprint, &self.spec.feed) => {
                    return Err(JobError::Conflict(stored.job.id));
                }
                Some(stored) if !stored.job.state.can_be_retried() => return Ok(active.current(stored.job)),
                _ if self.is_repeat => return Err(JobError::EndedMeanwhile(self.spec.id.clone())),
                _ => {}
            }
            let spec = self.spec.clone();
            let size = std::mem::take(&mut self.size);
            active.quotas.release(&spec.client, size.bytes);
            let record = JobRecord {
                spec,
                fingerprint,
                arrived: now,
                evidence: self.evidence,
                size,
                is_judged: false,
                interruptions: 0,
            };
            manager.queue(active, record, self.last.as_ref().map(|(number, part)| (*number, &part[..])))
        })
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.manager.uploading.lock().remove(&self.evidence);
        if self.size.bytes > 0 {
            self.manager.active.lock().quotas.release(&self.spec.client, self.size.bytes);
        }
    }
}
