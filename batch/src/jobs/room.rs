//! The room that jobs take, within the limits.

use std::collections::HashMap;

use proofhouse_prover::Prover;

use super::entry::Size;
use super::{JobError, Name};
use crate::Limits;

/// What a bundle takes besides claims and proof: its feed, sequence and id, and their framing.
pub(super) const BUNDLE_FRAMING: u64 = 256;

pub(super) struct Room {
    limits: Limits,
    prover: Prover,
    /// The bytes of the open jobs and of those that are still arriving, in all and for each client.
    pub held: u64,
    held_by: HashMap<Name, u64>,
    /// The bytes of the jobs that are being proved, which are in memory.
    pub loaded: u64,
}

impl Room {
    pub fn new(limits: Limits, prover: Prover) -> Self {
        Self { limits, prover, held: 0, held_by: HashMap::new(), loaded: 0 }
    }

    /// Takes room for more of a job that already has some, within its client's quota.
    pub fn hold(&mut self, client: &Name, quota: u64, had: Size, more: Size) -> Result<(), JobError> {
        self.fits_a_bundle(had + more)?;
        let own = self.held_by.get(client).copied().unwrap_or(0);
        for (limit, held, allowed) in
            [("max-waiting-job-bytes", self.held, self.limits.waiting_job_bytes), ("the client's quota", own, quota)]
        {
            within(limit, had.bytes + more.bytes, allowed)?;
            if held + more.bytes > allowed {
                return Err(JobError::Full { limit, allowed });
            }
        }
        self.take(client, more.bytes);
        Ok(())
    }

    /// The same, whatever the limits are.
    pub fn take(&mut self, client: &Name, bytes: u64) {
        self.held += bytes;
        *self.held_by.entry(client.clone()).or_default() += bytes;
    }

    pub fn release(&mut self, client: &Name, bytes: u64) {
        self.held -= bytes;
        self.held_by.entry(client.clone()).and_modify(|held| *held -= bytes);
    }

    /// Whether a job may be added to a bundle of this size. All the bundles that are being proved together hold no more
    /// checks than one job may. But a job that was taken under higher limits still gets its turn, alone.
    pub fn admits(&self, bundle: Size, job: Size) -> bool {
        let fits_in_memory = self.loaded + bundle.bytes + job.bytes <= self.limits.job_bytes;
        match bundle.claims {
            0 => fits_in_memory || self.loaded == 0,
            _ => fits_in_memory && self.fits_a_bundle(bundle + job).is_ok(),
        }
    }

    fn fits_a_bundle(&self, size: Size) -> Result<(), JobError> {
        within("max-job-bytes", size.bytes, self.limits.job_bytes)?;
        within("max-job-hashes", size.hashes, self.limits.job_hashes)?;
        let bytes = BUNDLE_FRAMING + size.claim_bytes + self.prover.proof_bytes(size.load)?;
        within("max-message-bytes", bytes, self.limits.message_bytes)
    }
}

pub(super) fn within(limit: &'static str, needed: u64, allowed: u64) -> Result<(), JobError> {
    if needed <= allowed { Ok(()) } else { Err(JobError::TooLarge { limit, needed, allowed }) }
}
