//! Jobs and their evidence.

use std::sync::Arc;
use std::time::SystemTime;

use proofhouse_verifier::{Digest, Verdict};
use rusqlite::{Connection, OptionalExtension, params};

use super::Durability::{Synced, Written};
use super::columns::{self, Time, Verdicts};
use super::{Store, StoreError, decisions};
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

fn verdicts(connection: &Connection, attempt: Attempt) -> rusqlite::Result<Arc<[Verdict]>> {
    let mut query = connection.prepare_cached("SELECT verdicts FROM verdicts WHERE attempt = ?")?;
    Ok(query.query_one([attempt], |row| row.get(0)).optional()?.map(|Verdicts(verdicts)| verdicts).unwrap_or_default())
}

fn add_part(connection: &Connection, evidence: Evidence, number: u32, checks: &[u8]) -> rusqlite::Result<()> {
    connection.prepare_cached("INSERT INTO parts VALUES (?, ?, ?)")?.execute((evidence, number, checks)).map(drop)
}

/// A job that is done has no more use for its evidence.
pub(super) fn end(connection: &Connection, attempt: Attempt, state: &State, now: SystemTime) -> rusqlite::Result<()> {
    let ((outcome, error), published) = (columns::outcome(state), state.published());
    let mut update = connection.prepare_cached(
        "UPDATE jobs SET ended = ?2, outcome = ?3, error = ?4, sequence = ?5, first_claim = ?6,
             evidence = iif(?3 = 'done', NULL, evidence) WHERE attempt = ?1",
    )?;
    update
        .execute((
            attempt,
            Time(now),
            outcome,
            error,
            published.map(|at| at.sequence),
            published.map(|at| at.first_claim),
        ))
        .map(drop)
}

type Unfinished = (Attempt, Entry, Arc<[Verdict]>);

impl Store {
    /// Keeps a part of a job that is still arriving.
    pub fn add_part(&self, evidence: Evidence, number: u32, checks: &[u8]) -> Result<(), StoreError> {
        self.spare(checks.len())?;
        self.write(Written, |connection| add_part(connection, evidence, number, checks))
    }

    /// Keeps a job, with its last part if that is not yet kept, in place of any other of its name.
    pub fn insert(&self, entry: &Entry, last_part: Option<(u32, &[u8])>) -> Result<Attempt, StoreError> {
        self.spare(last_part.map_or(0, |(_, checks)| checks.len()))?;
        let Entry { terms, fingerprint, arrived, evidence, size, .. } = entry;
        self.write(Synced, |connection| {
            last_part.map(|(number, checks)| add_part(connection, *evidence, number, checks)).transpose()?;
            connection.prepare_cached("INSERT OR IGNORE INTO feeds (name) VALUES (?)")?.execute([&terms.feed])?;
            connection
                .prepare_cached("DELETE FROM jobs WHERE client = ? AND id = ?")?
                .execute([&terms.client, &terms.id])?;
            let mut insert = connection.prepare_cached(
                "INSERT INTO jobs (client, id, feed, fingerprint, arrived, deadline, priority, exclusive, evidence,
                     bytes, claims, claim_bytes, hashes, rows, cells, gates, hints)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )?;
            insert.insert(params![
                terms.client,
                terms.id,
                terms.feed,
                fingerprint,
                Time(*arrived),
                terms.deadline.map(Time),
                terms.priority,
                terms.exclusive,
                evidence,
                size.bytes,
                size.claims,
                size.claim_bytes,
                size.hashes,
                size.load.rows,
                size.load.cells,
                size.load.gates,
                size.load.hints,
            ])
        })
    }

    /// Counts work on these jobs as interrupted until it is seen to end, or takes that back.
    pub fn count_interruption(&self, attempts: impl IntoIterator<Item = Attempt>, more: i32) -> Result<(), StoreError> {
        self.write(Written, |connection| {
            let mut update = connection
                .prepare_cached("UPDATE jobs SET interruptions = max(0, interruptions + ?) WHERE attempt = ?")?;
            attempts.into_iter().try_for_each(|attempt| update.execute((more, attempt)).map(drop))
        })
    }

    /// Keeps a job's verdicts, and the size of its valid checks. With none, it is done.
    pub fn judge(
        &self,
        attempt: Attempt,
        verdicts: Arc<[Verdict]>,
        size: Size,
        now: SystemTime,
    ) -> Result<(), StoreError> {
        self.write(if size.claims == 0 { Synced } else { Written }, |connection| {
            connection.prepare_cached("INSERT INTO verdicts VALUES (?, ?)")?.execute((attempt, Verdicts(verdicts)))?;
            let mut update = connection.prepare_cached(
                "UPDATE jobs SET judged = 1, interruptions = 0, claims = ?, claim_bytes = ?, hashes = ?, rows = ?, cells = ?, gates = ?,
                     hints = ?, chain_work = ?, tree_work = ?, signature_work = ? WHERE attempt = ?",
            )?;
            let Size { claims, claim_bytes, hashes, work, load, .. } = size;
            let [chains, trees, signatures] = [Kind::Chains, Kind::Trees, Kind::Signatures].map(|kind| work.hashes(kind));
            update.execute((claims, claim_bytes, hashes, load.rows, load.cells, load.gates, load.hints, chains, trees, signatures, attempt))?;
            if size.claims == 0 { end(connection, attempt, &State::Done(None), now) } else { Ok(()) }
        })
    }

    pub fn end(
        &self,
        attempts: &[Attempt],
        state: &State,
        why: &[(Attempt, Arc<Decision>)],
        now: SystemTime,
    ) -> Result<(), StoreError> {
        self.write(Synced, |connection| {
            attempts.iter().try_for_each(|&attempt| end(connection, attempt, state, now))?;
            decisions::keep(connection, why)
        })
    }

    pub fn find(&self, client: &Name, id: &Name) -> Result<Option<Stored>, StoreError> {
        self.read(|connection| {
            let stored = |row: &rusqlite::Row<'_>| {
                let job = Job { verdicts: verdicts(connection, row.get("attempt")?)?, ..columns::job(row)? };
                let entry = row.get::<_, Option<Evidence>>("evidence")?.map(|_| columns::entry(row)).transpose()?;
                Ok(Stored { job, fingerprint: row.get("fingerprint")?, entry })
            };
            connection
                .prepare_cached("SELECT * FROM jobs WHERE client = ? AND id = ?")?
                .query_one([client, id], stored)
                .optional()
        })
    }

    /// The jobs that have not ended, with their verdicts if they have any.
    pub fn unfinished(&self) -> Result<Vec<Unfinished>, StoreError> {
        self.read(|connection| {
            let open = |row: &rusqlite::Row<'_>| {
                Ok((row.get("attempt")?, columns::entry(row)?, verdicts(connection, row.get("attempt")?)?))
            };
            connection.prepare("SELECT * FROM jobs WHERE ended IS NULL")?.query_map([], open)?.collect()
        })
    }

    /// One client's jobs or everyone's, newest first, from the one before `before`.
    pub fn list(&self, client: Option<&Name>, before: Attempt, count: u32) -> Result<Vec<(Attempt, Job)>, StoreError> {
        self.read(|connection| {
            let mut query = connection.prepare_cached(match client {
                Some(_) => "SELECT * FROM jobs WHERE client = ?1 AND attempt < ?2 ORDER BY attempt DESC LIMIT ?3",
                None => "SELECT * FROM jobs WHERE attempt < ?2 ORDER BY attempt DESC LIMIT ?3",
            })?;
            query.query_map((client, before, count), |row| Ok((row.get("attempt")?, columns::job(row)?)))?.collect()
        })
    }

    /// A job's parts, each read only when it is wanted.
    pub fn parts(&self, evidence: Evidence) -> impl Iterator<Item = Result<Vec<u8>, StoreError>> {
        let part = move |connection: &Connection, number: u32| {
            let mut query = connection.prepare_cached("SELECT checks FROM parts WHERE evidence = ? AND number = ?")?;
            query.query_one((evidence, number), |row| row.get(0)).optional()
        };
        (0..).map_while(move |number| self.read(|connection| part(connection, number)).transpose())
    }

    /// The evidence that has parts and no job.
    pub fn orphans(&self) -> Result<Vec<Evidence>, StoreError> {
        self.read(|connection| {
            let query = "SELECT evidence FROM parts WHERE number = 0 AND evidence NOT IN (SELECT evidence FROM jobs WHERE evidence IS NOT NULL)";
            connection.prepare_cached(query)?.query_map([], |row| row.get(0))?.collect()
        })
    }

    /// Deletes evidence that no job has, a little at a time and its first part last, so that an orphan stays one.
    pub fn delete_parts(&self, evidence: Evidence) -> Result<(), StoreError> {
        let delete = "DELETE FROM parts WHERE rowid IN (
            SELECT rowid FROM parts WHERE evidence = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE evidence = ?1) ORDER BY number DESC LIMIT 4)";
        while self.write(Written, |connection| connection.prepare_cached(delete)?.execute([evidence]))? == 4 {}
        Ok(())
    }

    /// Takes the evidence from jobs that ended unproved before `cutoff`, and from the oldest beyond `most_bytes` in all.
    pub fn disown_evidence(&self, cutoff: SystemTime, most_bytes: u64) -> Result<(), StoreError> {
        let update = "UPDATE jobs SET evidence = NULL WHERE attempt IN (
            SELECT attempt FROM (
                SELECT attempt, ended, bytes, sum(iif(bytes > ?2, 0, bytes)) OVER (ORDER BY ended DESC, attempt DESC) AS newer
                FROM jobs INDEXED BY jobs_by_evidence WHERE evidence IS NOT NULL AND ended IS NOT NULL)
            WHERE ended < ?1 OR bytes > ?2 OR newer > ?2)";
        let most_bytes = i64::try_from(most_bytes).unwrap_or(i64::MAX);
        self.write(Written, |connection| {
            connection.prepare_cached(update)?.execute((Time(cutoff), most_bytes)).map(drop)
        })
    }
}
