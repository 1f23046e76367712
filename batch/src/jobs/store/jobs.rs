//! Jobs and their evidence.

use std::sync::Arc;
use std::time::SystemTime;

use proofhouse_verifier::{Digest, Verdict};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::Durability::{Synced, Written};
use super::checksums::{JOBS, VERDICTS, shown};
use super::columns::{self, Time, Verdicts};
use super::{Result, Store, StoreError, decisions, feeds, required};
use crate::jobs::entry::{Attempt, Entry, Size};
use crate::jobs::{Job, Name, State};
use crate::schedule::{Decision, Kind};

/// What the parts of one job's checks are filed under.
pub type Evidence = [u8; 16];

/// A job as it is stored.
pub struct Stored {
    pub job: Job,
    pub fingerprint: Digest,
    /// As long as it has its evidence.
    pub entry: Option<Entry>,
}

/// Those of a row of `jobs`, which are none before it is judged.
fn verdicts(connection: &Connection, job: &Row<'_>) -> Result<Arc<[Verdict]>> {
    if !job.get("judged")? {
        return Ok(Arc::default());
    }
    let found = VERDICTS.find(connection, "attempt = ?", [job.get_ref("attempt")?], |row| Ok(row.get("verdicts")?));
    let what = || format!("the list of verdicts of job {} of client {}", shown(job, "id"), shown(job, "client"));
    required(found, what).map(|Verdicts(verdicts)| verdicts)
}

fn add_part(connection: &Connection, evidence: Evidence, number: u32, checks: &[u8]) -> Result<()> {
    connection.prepare_cached("INSERT INTO parts VALUES (?, ?, ?)")?.execute((evidence, number, checks))?;
    Ok(())
}

pub(super) fn part(connection: &Connection, evidence: Evidence, number: u32) -> Result<Option<Vec<u8>>> {
    let mut query = connection.prepare_cached("SELECT checks FROM parts WHERE evidence = ? AND number = ?")?;
    Ok(query.query_one((evidence, number), |row| row.get(0)).optional()?)
}

/// The parts, and then an error that names `what` unless they were all of the checks with this fingerprint.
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

/// A job that is done has no more use for its evidence.
pub(super) fn end(connection: &Connection, attempt: Attempt, state: &State, now: SystemTime) -> Result<()> {
    let ((outcome, error), published) = (columns::outcome(state), state.published());
    JOBS.update(
        connection,
        &attempt,
        "ended = ?1, outcome = ?2, error = ?3, sequence = ?4, first_claim = ?5, evidence = iif(?2 = 'done', NULL, evidence)",
        params![Time(now), outcome, error, published.map(|at| at.sequence), published.map(|at| at.first_claim)],
    )
}

/// A job's entry and its verdicts if it has any, or what of them is damaged.
type Unfinished = Result<(Entry, Arc<[Verdict]>)>;

impl Store {
    /// Keeps a part of a job that is still arriving.
    pub fn add_part(&self, evidence: Evidence, number: u32, checks: &[u8]) -> Result<()> {
        self.spare(checks.len())?;
        self.write(Written, |connection| add_part(connection, evidence, number, checks))
    }

    /// Keeps a job, with its last part if that is not yet kept, in place of any other of its name.
    pub fn insert(&self, entry: &Entry, last_part: Option<(u32, &[u8])>) -> Result<Attempt> {
        self.spare(last_part.map_or(0, |(_, checks)| checks.len()))?;
        let Entry { terms, fingerprint, arrived, evidence, size, .. } = entry;
        self.write(Synced, |connection| {
            last_part.map(|(number, checks)| add_part(connection, *evidence, number, checks)).transpose()?;
            feeds::create(connection, &terms.feed)?;
            connection
                .prepare_cached("DELETE FROM jobs WHERE client = ? AND id = ?")?
                .execute([&terms.client, &terms.id])?;
            let mut insert = connection.prepare_cached(
                "INSERT INTO jobs (client, id, feed, fingerprint, arrived, deadline, priority, exclusive, private,
                     evidence, bytes, claims, claim_bytes, hashes, rows, cells, gates, hints)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?;
            let attempt = insert.insert(params![
                terms.client,
                terms.id,
                terms.feed,
                fingerprint,
                Time(*arrived),
                terms.deadline.map(Time),
                terms.priority,
                terms.exclusive,
                terms.private,
                evidence,
                size.bytes,
                size.claims,
                size.claim_bytes,
                size.hashes,
                size.load.rows,
                size.load.cells,
                size.load.gates,
                size.load.hints,
            ])?;
            JOBS.set_checksum(connection, &attempt).map(|()| attempt)
        })
    }

    /// Counts work on these jobs as interrupted until it is seen to end, or takes that back.
    pub fn count_interruption(&self, attempts: impl IntoIterator<Item = Attempt>, more: i32) -> Result<()> {
        self.write(Written, |connection| {
            let assignment = "interruptions = max(0, interruptions + ?)";
            attempts.into_iter().try_for_each(|attempt| JOBS.update(connection, &attempt, assignment, &[&more]))
        })
    }

    /// Keeps a job's verdicts, and the size of its valid checks. With none, it is done.
    pub fn judge(&self, attempt: Attempt, verdicts: Arc<[Verdict]>, size: Size, now: SystemTime) -> Result<()> {
        self.write(if size.claims == 0 { Synced } else { Written }, |connection| {
            let mut insert = connection.prepare_cached("INSERT INTO verdicts (attempt, verdicts) VALUES (?, ?)")?;
            insert.execute((attempt, Verdicts(verdicts)))?;
            VERDICTS.set_checksum(connection, &attempt)?;
            let Size { claims, claim_bytes, hashes, work, load, .. } = size;
            let [chains, trees, signatures] = [Kind::Chains, Kind::Trees, Kind::Signatures].map(|kind| work.hashes(kind));
            JOBS.update(
                connection,
                &attempt,
                "judged = 1, interruptions = 0, claims = ?, claim_bytes = ?, hashes = ?, rows = ?, cells = ?, gates = ?,
                     hints = ?, chain_work = ?, tree_work = ?, signature_work = ?",
                params![claims, claim_bytes, hashes, load.rows, load.cells, load.gates, load.hints, chains, trees, signatures],
            )?;
            if size.claims == 0 { end(connection, attempt, &State::Done(None), now) } else { Ok(()) }
        })
    }

    pub fn end(
        &self,
        attempts: &[Attempt],
        state: &State,
        why: &[(Attempt, Arc<Decision>)],
        now: SystemTime,
    ) -> Result<()> {
        self.write(Synced, |connection| {
            attempts.iter().try_for_each(|&attempt| end(connection, attempt, state, now))?;
            decisions::keep(connection, why)
        })
    }

    pub fn find(&self, client: &Name, id: &Name) -> Result<Option<Stored>> {
        self.read(|connection| {
            JOBS.find(connection, "client = ? AND id = ?", [client, id], |row| {
                let job = Job { verdicts: verdicts(connection, row)?, ..columns::job(row)? };
                let entry = row.get::<_, Option<Evidence>>("evidence")?.map(|_| columns::entry(row)).transpose()?;
                Ok(Stored { job, fingerprint: row.get("fingerprint")?, entry })
            })
        })
    }

    /// The jobs that have not ended.
    pub fn unfinished(&self) -> Result<Vec<(Attempt, Unfinished)>> {
        self.read(|connection| {
            JOBS.select_unverified(connection, "ended IS NULL", [], |row| {
                let job = JOBS.verify(row).and_then(|()| Ok((columns::entry(row)?, verdicts(connection, row)?)));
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

    /// A job's parts, each read only when it is wanted. Damage shows at the end, so until then rely on none.
    pub fn parts(&self, evidence: Evidence, fingerprint: Digest) -> impl Iterator<Item = Result<Vec<u8>>> {
        let parts =
            (0..).map_while(move |number| self.read(|connection| part(connection, evidence, number)).transpose());
        verified(parts, fingerprint, "the stored copy of the job's checks".into())
    }

    /// The evidence that has parts and no job.
    pub fn orphans(&self) -> Result<Vec<Evidence>> {
        self.read(|connection| {
            let query = "SELECT evidence FROM parts WHERE number = 0 AND evidence NOT IN (SELECT evidence FROM jobs WHERE evidence IS NOT NULL)";
            connection.prepare_cached(query)?.query_and_then([], |row| Ok(row.get(0)?))?.collect()
        })
    }

    /// Deletes evidence that no job has, a little at a time and its first part last, so that an orphan stays one.
    pub fn delete_parts(&self, evidence: Evidence) -> Result<()> {
        let delete = "DELETE FROM parts WHERE rowid IN (
            SELECT rowid FROM parts WHERE evidence = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE evidence = ?1) ORDER BY number DESC LIMIT 4)";
        while self.write(Written, |connection| Ok(connection.prepare_cached(delete)?.execute([evidence])?))? == 4 {}
        Ok(())
    }

    /// Takes the evidence from jobs that ended unproved before `cutoff`, and from the oldest beyond `most_bytes` in all.
    pub fn disown_evidence(&self, cutoff: SystemTime, most_bytes: u64) -> Result<()> {
        let query = "SELECT attempt FROM (
                SELECT attempt, ended, bytes, sum(iif(bytes > ?2, 0, bytes)) OVER (ORDER BY ended DESC, attempt DESC) AS newer
                FROM jobs INDEXED BY jobs_by_evidence WHERE evidence IS NOT NULL AND ended IS NOT NULL)
            WHERE ended < ?1 OR bytes > ?2 OR newer > ?2";
        let most_bytes = i64::try_from(most_bytes).unwrap_or(i64::MAX);
        self.write(Written, |connection| {
            let mut query = connection.prepare_cached(query)?;
            let attempts = query
                .query_map((Time(cutoff), most_bytes), |row| row.get(0))?
                .collect::<rusqlite::Result<Vec<Attempt>>>()?;
            attempts.iter().try_for_each(|attempt| JOBS.update(connection, attempt, "evidence = NULL", &[]))
        })
    }
}
