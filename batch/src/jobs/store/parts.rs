//! The `parts` table, which holds jobs' evidence: their encoded checks, in the parts in which they arrived.

use std::time::SystemTime;

use proofhouse_verifier::Digest;

use super::checksums::JOBS;
use super::columns::Time;
use super::database::Store;
use super::durability::Durability::Written;
use super::error::{Result, StoreError};
use super::sql::{Connection, ToColumn};
use crate::jobs::record::{Attempt, EvidenceId};

/// The most rows that one read of a long scan takes, so that other reads get their turns.
const PAGE_ROWS: usize = 512;

fn insert(connection: Connection<'_>, evidence: EvidenceId, number: u32, checks: &[u8]) -> Result<()> {
    connection.execute("INSERT INTO parts VALUES (?, ?, ?)", &[&evidence, &number, &checks])
}

/// Adds an upload's last part to the `stored` ones. Those are not synced, and other servers delete them if theirs falls silent.
pub(super) fn complete(connection: Connection<'_>, evidence: EvidenceId, stored: u32, last: &[u8]) -> Result<()> {
    let count = "SELECT count(*) FROM parts WHERE evidence = ?";
    if stored > 0 && connection.value(count, &[&evidence])? != Some(stored) {
        return Err(StoreError::UploadLost);
    }
    if last.is_empty() { Ok(()) } else { insert(connection, evidence, stored, last) }
}

pub(super) fn find(connection: Connection<'_>, evidence: EvidenceId, number: u32) -> Result<Option<Vec<u8>>> {
    connection.value("SELECT checks FROM parts WHERE evidence = ? AND number = ?", &[&evidence, &number])
}

/// Yields `parts`, and then an error that names `what` if they do not hash to `fingerprint`.
pub(super) fn verified(
    parts: impl Iterator<Item = Result<Vec<u8>>>,
    fingerprint: Digest,
    what: String,
) -> impl Iterator<Item = Result<Vec<u8>>> {
    let mut hasher = blake3::Hasher::new();
    parts.map(Some).chain([None]).filter_map(move |part| match part {
        Some(part) => Some(part.inspect(|part| _ = hasher.update(part))),
        None => (hasher.finalize() != fingerprint).then(|| Err(StoreError::Damaged(what.clone()))),
    })
}

impl Store {
    /// Stores a part of a job that is still arriving.
    pub fn add_part(&self, evidence: EvidenceId, number: u32, checks: &[u8]) -> Result<()> {
        self.check_space(checks.len())?;
        self.write(Written, |connection| insert(connection, evidence, number, checks))
    }

    /// Reads a job's parts lazily. The fingerprint is checked after the last, so trust none until the iterator ends.
    pub fn parts(&self, evidence: EvidenceId, fingerprint: Digest) -> impl Iterator<Item = Result<Vec<u8>>> {
        let parts =
            (0..).map_while(move |number| self.read(|connection| find(connection, evidence, number)).transpose());
        verified(parts, fingerprint, "the stored copy of the job's checks".into())
    }

    /// The evidence that has parts and no job, unless another live server may be uploading it.
    pub fn orphans(&self) -> Result<Vec<EvidenceId>> {
        let query = "SELECT evidence, (SELECT count(*) FROM jobs WHERE jobs.evidence = page.evidence) AS jobs
            FROM (SELECT DISTINCT evidence FROM parts WHERE evidence > ? ORDER BY evidence LIMIT ?) AS page ORDER BY evidence";
        let (mut orphans, mut after) = (Vec::new(), Vec::new());
        loop {
            let page: Vec<(EvidenceId, u32)> = self.read(|connection| {
                connection.query(query, &[&after, &PAGE_ROWS], |row| Ok((row.get("evidence")?, row.get("jobs")?)))
            })?;
            orphans.extend(page.iter().filter(|(_, jobs)| *jobs == 0).map(|&(evidence, _)| evidence));
            match page.get(PAGE_ROWS - 1) {
                Some((last, _)) => after = last.into(),
                None => return self.without_peers_evidence(orphans),
            }
        }
    }

    /// Deletes evidence that no job has, a few parts at a time.
    pub fn delete_parts(&self, evidence: EvidenceId) -> Result<()> {
        let delete = "DELETE FROM parts WHERE evidence = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE evidence = ?1)
            AND number IN (SELECT number FROM parts WHERE evidence = ?1 ORDER BY number DESC LIMIT 4)";
        while self.write(Written, |connection| connection.count_changes(delete, &[&evidence]))? == 4 {}
        Ok(())
    }

    /// Detaches the evidence of jobs that ended unproved, except for the newest `max_bytes` that ended since `cutoff`.
    pub fn detach_evidence(&self, cutoff: SystemTime, max_bytes: u64) -> Result<()> {
        let query = "SELECT attempt, ended, bytes FROM jobs WHERE evidence IS NOT NULL AND ended IS NOT NULL
            AND (ended, attempt) < (?, ?) ORDER BY ended DESC, attempt DESC LIMIT ?";
        let (mut newer_bytes, mut last) = (0_u64, Some((None, Attempt::MAX)));
        while let Some((ended, attempt)) = last {
            let page: Vec<(Time, Attempt, u64)> = self.read(|connection| {
                let ended: &dyn ToColumn = ended.as_ref().map_or(&i64::MAX, |ended: &SystemTime| ended);
                connection.query(query, &[ended, &attempt, &PAGE_ROWS], |row| {
                    Ok((row.get("ended")?, row.get("attempt")?, row.get("bytes")?))
                })
            })?;
            last = page.get(PAGE_ROWS - 1).map(|&(Time(ended), attempt, _)| (Some(ended), attempt));
            let mut detached = Vec::new();
            for (Time(ended), attempt, bytes) in page {
                newer_bytes = newer_bytes.saturating_add(if bytes > max_bytes { 0 } else { bytes });
                detached.extend((ended < cutoff || bytes.max(newer_bytes) > max_bytes).then_some(attempt));
            }
            for attempts in detached.chunks(64) {
                self.write(Written, |connection| {
                    attempts.iter().try_for_each(|attempt| JOBS.update(connection, attempt, "evidence = NULL", &[]))
                })?;
            }
        }
        Ok(())
    }
}
