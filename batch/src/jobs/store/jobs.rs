//! The `jobs` and `verdicts` tables.

use std::sync::Arc;
use std::time::SystemTime;

use proofhouse_verifier::{Digest, Verdict};
use rusqlite::{Connection, Row, params};

use super::checksums::{JOBS, VERDICTS, printable};
use super::columns::{self, Time, Verdicts};
use super::database::Durability::{Synced, Written};
use super::database::Store;
use super::error::{Result, required};
use super::{decisions, feeds, parts, pieces};
use crate::jobs::record::{Attempt, EvidenceId, JobRecord, JobSize};
use crate::jobs::types::{Job, Name, State};
use crate::schedule::{Decision, Kind};

/// A job as it is stored.
pub struct StoredJob {
    pub job: Job,
    pub fingerprint: Digest,
    /// `None` once its evidence has been deleted.
    pub record: Option<JobRecord>,
}

/// The verdicts for a row of `jobs`. There are none until it is judged.
fn verdicts(connection: &Connection, job: &Row<'_>) -> Result<Arc<[Verdict]>> {
    if !job.get("judged")? {
        return Ok(Arc::default());
    }
    let found = VERDICTS.find(connection, "attempt = ?", [job.get_ref("attempt")?], |row| Ok(row.get("verdicts")?));
    let what =
        || format!("the list of verdicts of job {} of client {}", printable(job, "id"), printable(job, "client"));
    required(found, what).map(|Verdicts(verdicts)| verdicts)
}

/// Records a job's end. A job that is done gives up its evidence.
pub(super) fn end(connection: &Connection, attempt: Attempt, state: &State, now: SystemTime) -> Result<()> {
    let (outcome, error) = columns::outcome(state);
    let published = state.published();
    pieces::delete_all(connection, attempt)?;
    JOBS.update(
        connection,
        &attempt,
        "ended = ?1, outcome = ?2, error = ?3, sequence = ?4, first_claim = ?5, evidence = iif(?2 = 'done', NULL, evidence)",
        params![Time(now), outcome, error, published.map(|at| at.sequence), published.map(|at| at.first_claim)],
    )
}

/// A job's record and its verdicts so far, or the damage that was found in them.
type Unfinished = Result<(JobRecord, Arc<[Verdict]>)>;

impl Store {
    /// Stores a job, and its last part if that is not stored yet. It replaces any job with the same client and id.
    pub fn insert(&self, record: &JobRecord, last_part: Option<(u32, &[u8])>) -> Result<Attempt> {
        self.check_space(last_part.map_or(0, |(_, checks)| checks.len()))?;
        let JobRecord { spec, fingerprint, arrived, evidence, size, .. } = record;
        self.write(Synced, |connection| {
            if let Some((number, checks)) = last_part {
                parts::insert(connection, *evidence, number, checks)?;
            }
            feeds::create(connection, &spec.feed)?;
            connection
                .prepare_cached("DELETE FROM jobs WHERE client = ? AND id = ?")?
                .execute([&spec.client, &spec.id])?;
            let mut insert = connection.prepare_cached(
                "INSERT INTO jobs (client, id, feed, fingerprint, arrived, deadline, priority, exclusive, private,
                     evidence, bytes, claims, claim_bytes, hashes, rows, cells, gates, hints)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, 0, 0)",
            )?;
            let attempt = insert.insert(params![
                spec.client,
                spec.id,
                spec.feed,
                fingerprint,
                Time(*arrived),
                spec.deadline.map(Time),
                spec.priority,
                spec.exclusive,
                spec.private,
                evidence,
                size.bytes,
                size.claims,
                size.claim_bytes,
                size.hashes,
            ])?;
            JOBS.set_checksum(connection, &attempt)?;
            Ok(attempt)
        })
    }

    /// Adds `more` to each job's count of interruptions: 1 before work on it starts, and -1 when that work ends.
    pub fn count_interruption(&self, attempts: impl IntoIterator<Item = Attempt>, more: i32) -> Result<()> {
        self.write(Written, |connection| {
            let assignment = "interruptions = max(0, interruptions + ?)";
            attempts.into_iter().try_for_each(|attempt| JOBS.update(connection, &attempt, assignment, &[&more]))
        })
    }

    /// Stores a job's verdicts and the size of its valid checks. A job with no valid check is done.
    pub fn judge(&self, attempt: Attempt, verdicts: Arc<[Verdict]>, size: JobSize, now: SystemTime) -> Result<()> {
        self.write(if size.claims == 0 { Synced } else { Written }, |connection| {
            let mut insert = connection.prepare_cached("INSERT INTO verdicts (attempt, verdicts) VALUES (?, ?)")?;
            insert.execute((attempt, Verdicts(verdicts)))?;
            VERDICTS.set_checksum(connection, &attempt)?;
            let JobSize { claims, claim_bytes, hashes, work, .. } = size;
            let [chains, trees, signatures] =
                [Kind::Chains, Kind::Trees, Kind::Signatures].map(|kind| work.hashes(kind));
            JOBS.update(
                connection,
                &attempt,
                "judged = 1, interruptions = 0, claims = ?, claim_bytes = ?, hashes = ?,
                     chain_work = ?, tree_work = ?, signature_work = ?",
                params![claims, claim_bytes, hashes, chains, trees, signatures],
            )?;
            if size.claims == 0 { end(connection, attempt, &State::Done(None), now) } else { Ok(()) }
        })
    }

    pub fn end(
        &self,
        attempts: &[Attempt],
        state: &State,
        decisions: &[(Attempt, Arc<Decision>)],
        now: SystemTime,
    ) -> Result<()> {
        self.write(Synced, |connection| {
            for &attempt in attempts {
                end(connection, attempt, state, now)?;
            }
            decisions::insert(connection, decisions)
        })
    }

    pub fn find(&self, client: &Name, id: &Name) -> Result<Option<StoredJob>> {
        self.read(|connection| {
            JOBS.find(connection, "client = ? AND id = ?", [client, id], |row| {
                let job = Job { verdicts: verdicts(connection, row)?, ..columns::job(row)? };
                let record = row.get::<_, Option<EvidenceId>>("evidence")?.map(|_| columns::record(row)).transpose()?;
                Ok(StoredJob { job, fingerprint: row.get("fingerprint")?, record })
            })
        })
    }

    /// The jobs that have not ended.
    pub fn unfinished(&self) -> Result<Vec<(Attempt, Unfinished)>> {
        self.read(|connection| {
            JOBS.select_unverified(connection, "ended IS NULL", [], |row| {
                let job = JOBS.verify(row).and_then(|()| Ok((columns::record(row)?, verdicts(connection, row)?)));
                Ok((row.get("attempt")?, job))
            })
        })
    }

    /// One client's jobs or everyone's, newest first, from the one before `before`.
    pub fn list(&self, client: Option<&Name>, before: Attempt, count: u32) -> Result<Vec<(Attempt, Job)>> {
        let condition = match client {
            Some(_) => "client = ?1 AND attempt < ?2 ORDER BY attempt DESC LIMIT ?3",
            None => "attempt < ?2 ORDER BY attempt DESC LIMIT ?3",
        };
        self.read(|connection| {
            JOBS.select_unverified(connection, condition, (client, before, count), |row| {
                let job = match JOBS.verify(row) {
                    Ok(()) => columns::job(row)?,
                    Err(damage) => columns::damaged_job(row, &damage),
                };
                Ok((row.get("attempt")?, job))
            })
        })
    }
}
