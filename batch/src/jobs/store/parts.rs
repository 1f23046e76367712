//! The `parts` table, which holds jobs' evidence: their encoded checks, in the parts in which they arrived.

use std::time::SystemTime;

use proofhouse_verifier::Digest;
use rusqlite::{Connection, OptionalExtension};

use super::checksums::JOBS;
use super::columns::Time;
use super::database::Durability::Written;
use super::database::Store;
use super::error::{Result, StoreError};
use crate::jobs::record::{Attempt, EvidenceId};

pub(super) fn insert(connection: &Connection, evidence: EvidenceId, number: u32, checks: &[u8]) -> Result<()> {
    connection.prepare_cached("INSERT INTO parts VALUES (?, ?, ?)")?.execute((evidence, number, checks))?;
    Ok(())
}

pub(super) fn find(connection: &Connection, evidence: EvidenceId, number: u32) -> Result<Option<Vec<u8>>> {
    let mut query = connection.prepare_cached("SELECT checks FROM parts WHERE evidence = ? AND number = ?")?;
    Ok(query.query_one((evidence, number), |row| row.get(0)).optional()?)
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

    /// The evidence that has parts and no job.
    pub fn orphans(&self) -> Result<Vec<EvidenceId>> {
        self.read(|connection| {
            let query = "SELECT evidence FROM parts WHERE number = 0 AND evidence NOT IN (SELECT evidence FROM jobs WHERE evidence IS NOT NULL)";
            connection.prepare_cached(query)?.query_and_then([], |row| Ok(row.get(0)?))?.collect()
        })
    }

    /// Deletes evidence that no job has, a few parts at a time. Part 0 goes last, since [`Self::orphans`] looks for it.
    pub fn delete_parts(&self, evidence: EvidenceId) -> Result<()> {
        let delete = "DELETE FROM parts WHERE rowid IN (
            SELECT rowid FROM parts WHERE evidence = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE evidence = ?1) ORDER BY number DESC LIMIT 4)";
        while self.write(Written, |connection| Ok(connection.prepare_cached(delete)?.execute([evidence])?))? == 4 {}
        Ok(())
    }

    /// Detaches the evidence of jobs that ended unproved, except for the newest `max_bytes` that ended since `cutoff`.
    pub fn detach_evidence(&self, cutoff: SystemTime, max_bytes: u64) -> Result<()> {
        let query = "SELECT attempt FROM (
                SELECT attempt, ended, bytes, sum(iif(bytes > ?2, 0, bytes)) OVER (ORDER BY ended DESC, attempt DESC) AS newer
                FROM jobs INDEXED BY jobs_by_evidence WHERE evidence IS NOT NULL AND ended IS NOT NULL)
            WHERE ended < ?1 OR bytes > ?2 OR newer > ?2";
        let max_bytes = i64::try_from(max_bytes).unwrap_or(i64::MAX);
        self.write(Written, |connection| {
            let mut query = connection.prepare_cached(query)?;
            let attempts = query
                .query_map((Time(cutoff), max_bytes), |row| row.get(0))?
                .collect::<rusqlite::Result<Vec<Attempt>>>()?;
            attempts.iter().try_for_each(|attempt| JOBS.update(connection, attempt, "evidence = NULL", &[]))
        })
    }
}
