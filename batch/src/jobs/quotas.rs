//! Accounts for the bytes that jobs occupy, and enforces the limits on jobs and bundles.

use std::collections::HashMap;

use proofhouse_prover::{FIXED_BYTES, MAX_PROOF_BYTES, ProveError};

use super::record::JobSize;
use super::types::{JobError, Name};
use crate::Limits;

/// The most bytes that a bundle's message needs besides its claims and proof: feed, sequence, id and framing.
pub(super) const BUNDLE_FRAMING: u64 = 256;

pub(super) struct Quotas {
    pub limits: Limits,
    leaf_bytes: u64,
    /// The bytes of active jobs and of uploads, in total and for each client.
    pub reserved: u64,
    reserved_by: HashMap<Name, u64>,
    /// How many jobs are active.
    pub jobs: u64,
    /// What other servers' jobs take, as last seen.
    pub elsewhere: Usage,
    /// The bytes of the jobs that are being proved, which are in memory.
    pub proving_bytes: u64,
}

#[derive(Default)]
pub(super) struct Usage {
    jobs: u64,
    bytes: u64,
    bytes_by: HashMap<Name, u64>,
}

impl Usage {
    pub fn add(&mut self, client: &Name, jobs: u64, bytes: u64) {
        (self.jobs, self.bytes) = (self.jobs + jobs, self.bytes + bytes);
        *self.bytes_by.entry(client.clone()).or_default() += bytes;
    }
}

impl Quotas {
    pub fn new(limits: Limits, leaf_bytes: u64) -> Self {
        Self {
            limits,
            leaf_bytes,
            reserved: 0,
            reserved_by: HashMap::new(),
            jobs: 0,
            elsewhere: Usage::default(),
            proving_bytes: 0,
        }
    }

    /// Checks that a job of size `reserved_size`, whose bytes are already reserved, may grow by `more`.
    pub fn check(&self, client: &Name, quota: u64, reserved_size: JobSize, more: JobSize) -> Result<(), JobError> {
        self.fits_a_bundle(reserved_size + more)?;
        if self.jobs + self.elsewhere.jobs >= self.limits.waiting_jobs {
            return Err(JobError::Full { limit: "max-waiting-jobs", allowed: self.limits.waiting_jobs });
        }
        let own = [&self.reserved_by, &self.elsewhere.bytes_by].iter().filter_map(|bytes| bytes.get(client)).sum();
        for (limit, reserved, allowed) in [
            ("max-waiting-job-bytes", self.reserved + self.elsewhere.bytes, self.limits.waiting_job_bytes),
            ("half of max-data-bytes", self.reserved, self.limits.data_bytes / 2),
            ("the client's quota", own, quota),
        ] {
            check_limit(limit, reserved_size.bytes + more.bytes, allowed)?;
            if reserved + more.bytes > allowed {
                return Err(JobError::Full { limit, allowed });
            }
        }
        Ok(())
    }

    /// Reserves `more` if [`Self::check`] allows it.
    pub fn try_reserve(
        &mut self,
        client: &Name,
        quota: u64,
        reserved_size: JobSize,
        more: JobSize,
    ) -> Result<(), JobError> {
        self.check(client, quota, reserved_size, more)?;
        self.reserve(client, more.bytes);
        Ok(())
    }

    /// Reserves bytes regardless of the limits.
    pub fn reserve(&mut self, client: &Name, bytes: u64) {
        self.reserved += bytes;
        *self.reserved_by.entry(client.clone()).or_default() += bytes;
    }

    pub fn release(&mut self, client: &Name, bytes: u64) {
        self.reserved -= bytes;
        self.reserved_by.entry(client.clone()).and_modify(|reserved| *reserved -= bytes);
    }

    /// Whether a job may be added to a bundle of this size.
    ///
    /// `max-job-bytes` also bounds the total of all bundles that are being proved. A larger job, accepted when the limit
    /// was higher, is admitted when nothing else is being proved.
    pub fn admits(&self, bundle: JobSize, job: JobSize) -> bool {
        let fits_in_memory = self.proving_bytes + bundle.bytes + job.bytes <= self.limits.job_bytes;
        match bundle.claims {
            0 => fits_in_memory || self.proving_bytes == 0,
            _ => fits_in_memory && self.fits_a_bundle(bundle + job).is_ok(),
        }
    }

    fn fits_a_bundle(&self, size: JobSize) -> Result<(), JobError> {
        check_limit("max-job-bytes", size.bytes, self.limits.job_bytes)?;
        check_limit("max-job-hashes", size.hashes, self.limits.job_hashes)?;
        if self.leaf_bytes <= FIXED_BYTES {
            return Err(ProveError::Memory { needed: FIXED_BYTES + 1, limit: self.leaf_bytes }.into());
        }
        let bytes = BUNDLE_FRAMING + size.claim_bytes + MAX_PROOF_BYTES;
        check_limit("max-message-bytes", bytes, self.limits.message_bytes)
    }
}

pub(super) fn check_limit(limit: &'static str, needed: u64, allowed: u64) -> Result<(), JobError> {
    if needed <= allowed { Ok(()) } else { Err(JobError::TooLarge { limit, needed, allowed }) }
}
