//! A job as it arrives, in one part or in many. Only the last part is in memory.

use std::sync::Arc;
use std::time::SystemTime;

use proofhouse_verifier::{Check, Verdict};

use super::desk::{Desk, current};
use super::entry::{Entry, Size};
use super::room::within;
use super::store::Evidence;
use super::types::random_id;
use super::{Job, JobError, Terms};
use crate::Limits;

/// A job that is still arriving. If it is dropped, it leaves nothing.
pub struct Upload {
    desk: Arc<Desk>,
    terms: Terms,
    quota: u64,
    /// Whether the job is already queued or done. Its checks are then only compared, and take no room.
    is_repeat: bool,
    fingerprint: blake3::Hasher,
    evidence: Evidence,
    /// What it holds room for.
    size: Size,
    checks: u64,
    /// The last part with its number. It is written with the job, so a job of one part takes one sync.
    last: Option<(u32, Vec<u8>)>,
}

impl Upload {
    pub(super) fn new(desk: Arc<Desk>, terms: Terms, quota: u64) -> Result<Self, JobError> {
        let is_repeat =
            desk.store.find(&terms.client, &terms.id)?.is_some_and(|stored| !stored.job.state.can_be_retried());
        let (evidence, size) = (random_id(), Size::default());
        desk.arriving.lock().insert(evidence);
        Ok(Self {
            desk,
            terms,
            quota,
            is_repeat,
            fingerprint: blake3::Hasher::new(),
            evidence,
            size,
            checks: 0,
            last: None,
        })
    }

    /// Takes some more checks, in the [`Codec`](super::Codec)'s form. Each limit is applied at once.
    pub fn add(&mut self, part: Vec<u8>) -> Result<(), JobError> {
        self.fingerprint.update(&part);
        if self.is_repeat || part.is_empty() {
            return Ok(());
        }
        let Desk { codec, limits, board, store, .. } = &*self.desk;
        let screened: Vec<_> = codec.decode(&part).into_iter().map(|check| limits.screen(check)).collect();
        self.checks += screened.len() as u64;
        within("max-message-bytes", Limits::VERDICT_BYTES * self.checks, limits.message_bytes)?;
        let in_memory = |screened: &Result<(Check, u64), Verdict>| {
            size_of_val(screened) as u64 + screened.as_ref().map_or(0, |(check, _)| check.bytes())
        };
        let bytes = screened.iter().map(in_memory).sum::<u64>().max(part.len() as u64);
        let more = screened
            .iter()
            .flatten()
            .fold(Size { bytes, ..Size::default() }, |size, check| size + self.desk.size(check));
        board.lock().room.hold(&self.terms.client, self.quota, self.size, more)?;
        self.size = self.size + more;

        let number = self.last.as_ref().map_or(0, |(number, _)| number + 1);
        let before = self.last.replace((number, part));
        Ok(before.map_or(Ok(()), |(number, part)| store.add_part(self.evidence, number, &part))?)
    }

    /// Returns once the job is on disk. The same id, feed and checks give the same job, queued again if it ended unproved.
    pub fn finish(mut self, now: SystemTime) -> Result<Job, JobError> {
        if !self.is_repeat && self.checks == 0 {
            // It takes room too, or any number could wait.
            let size = Size { bytes: size_of::<Entry>() as u64, ..Size::default() };
            self.desk.board.lock().room.hold(&self.terms.client, self.quota, self.size, size)?;
            self.size = size;
        }
        let (desk, fingerprint) = (self.desk.clone(), self.fingerprint.finalize().into());
        desk.change(|board| {
            match desk.store.find(&self.terms.client, &self.terms.id)? {
                Some(stored) if (stored.fingerprint, &stored.job.feed) != (fingerprint, &self.terms.feed) => {
                    return Err(JobError::Conflict(stored.job.id));
                }
                Some(stored) if !stored.job.state.can_be_retried() => return Ok(current(board, stored.job)),
                _ if self.is_repeat => return Err(JobError::EndedMeanwhile(self.terms.id.clone())),
                _ => {}
            }
            let (terms, size) = (self.terms.clone(), std::mem::take(&mut self.size));
            board.room.release(&terms.client, size.bytes);
            let entry = Entry {
                terms,
                fingerprint,
                arrived: now,
                evidence: self.evidence,
                size,
                is_judged: false,
                interruptions: 0,
            };
            desk.queue(board, entry, self.last.as_ref().map(|(number, part)| (*number, &part[..])))
        })
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.desk.arriving.lock().remove(&self.evidence);
        if self.size.bytes > 0 {
            self.desk.board.lock().room.release(&self.terms.client, self.size.bytes);
        }
    }
}
