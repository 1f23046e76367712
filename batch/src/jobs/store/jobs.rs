//! The `jobs` and `verdicts` tables.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::time::SystemTime;

use proofhouse_verifier::{Digest, Verdict};

use super::checksums::{JOBS, VERDICTS};
use super::columns::{self, Verdicts};
use super::database::Store;
use super::durability::Durability::{Synced, Written};
use super::error::{Result, StoreError, required};
use super::sql::{Connection, Key, Row, Values};
use super::{decisions, parts, pieces};
use crate::jobs::record::{Attempt, Epilogue, EvidenceId, JobRecord, JobSize};
use crate::jobs::types::{Job, Name, State};
use crate::schedule::Kind;

/// A job as it is stored.
pub(in crate::jobs) struct StoredJob {
    pub job: Job,
    pub fingerprint: Digest,
    /// `None` once its evidence has been deleted.
    pub record: Option<JobRecord>,
}

/// Where a new job's checks are.
#[derive(Clone, Copy)]
pub(in crate::jobs) enum Evidence<'a> {
    /// So many parts are stored, and this one follows them unless it is empty.
    Uploaded(u32, &'a [u8]),
    /// The job that it replaces has them.
    Kept,
}

/// A job's record and the length of its verdicts, or the damage that was found in them.
type Unfinished = Result<(JobRecord, u64)>;

fn describe_verdicts(job: &Job) -> String {
    format!("the list of verdicts of job {} of client {}", job.id, job.client)
}

/// A row of `jobs`, with the length of its verdicts.
fn job(connection: Connection<'_>, row: Row<'_>) -> Result<Job> {
    let job = columns::job(row)?;
    if !row.get::<bool>("judged")? {
        return Ok(job);
    }
    let query = "SELECT CAST(length(verdicts) AS BIGINT) FROM verdicts WHERE attempt = ?";
    Ok(Job { verdict_bytes: required(connection.value(query, &[&job.attempt]), || describe_verdicts(&job))?, ..job })
}

/// Each job's decision, by its row, and its history in JSON.
#[derive(Default)]
pub(super) struct StoredEpilogues {
    decisions: HashMap<Attempt, Key>,
    histories: HashMap<Attempt, String>,
}

impl StoredEpilogues {
    pub fn insert(connection: Connection<'_>, epilogues: &[Epilogue]) -> Result<Self> {
        let json = |job: &Epilogue| (job.attempt, serde_json::to_string(&job.history).expect("its keys are text"));
        Ok(Self {
            decisions: decisions::insert(connection, epilogues)?,
            histories: epilogues.iter().map(json).collect(),
        })
    }
}

/// Records the end of some jobs. One that is done gives up its evidence.
pub(super) fn end(
    connection: Connection<'_>,
    jobs: impl IntoIterator<Item = (Attempt, State)>,
    StoredEpilogues { decisions, mut histories }: StoredEpilogues,
    now: SystemTime,
) -> Result<()> {
    for (attempt, state) in jobs {
        let ((outcome, error), published) = (columns::outcome(&state), state.published());
        let (sequence, first_claim) = published.map(|at| (at.sequence, at.first_claim)).unzip();
        let decision = decisions.get(&attempt).map(|key| key.wait(connection)).transpose()?;
        let evidence = if state.can_be_retried() { "evidence" } else { "NULL" };
        JOBS.update(
            connection,
            &attempt,
            &format!(
                "ended = ?, outcome = ?, error = ?, sequence = ?, first_claim = ?, decision = ?, history = ?, evidence = {evidence}"
            ),
            &[&now, &outcome, &error, &sequence, &first_claim, &decision, &histories.remove(&attempt)],
        )?;
    }
    pieces::delete_ended(connection)
}

/// Deletes the jobs that `condition` selects, and returns how many.
pub(super) fn delete(connection: Connection<'_>, condition: &str, values: Values<'_>) -> Result<usize> {
    let delete = format!("DELETE FROM jobs WHERE {condition} RETURNING CAST(decision AS BIGINT)");
    let decisions: Vec<Option<i64>> = connection.column(&delete, values)?;
    decisions.iter().flatten().try_for_each(|&number| decisions::delete_if_unused(connection, number))?;
    Ok(decisions.len())
}

/// Ranges that cover these attempts and few others.
pub(in crate::jobs) fn ranges(attempts: impl IntoIterator<Item = Attempt>) -> Vec<RangeInclusive<Attempt>> {
    let mut attempts = Vec::from_iter(attempts);
    attempts.sort_unstable();
    attempts.chunk_by(|a, b| b - a <= 64).map(|near| near[0]..=near[near.len() - 1]).collect()
}

impl Store {
    /// Stores a job in place of the one with its client and id, which the caller found to be `replaced`. Returns its attempt,
    /// and whether this server schedules it.
    pub fn insert(
        &self,
        record: &JobRecord,
        replaced: Option<Attempt>,
        checks: Evidence<'_>,
    ) -> Result<(Attempt, bool)> {
        let JobRecord { spec, fingerprint, arrived, evidence, size, .. } = record;
        self.check_space(if let Evidence::Uploaded(_, last) = checks { last.len() } else { 0 })?;
        let (attempt, is_held) = self.write(Synced, |connection| {
            let is_held = self.take_feed(connection, &spec.feed)?;
            let was_replaced = match (replaced, checks) {
                (None, _) => true,
                (Some(attempt), Evidence::Uploaded(..)) => delete(connection, "attempt = ?", &[&attempt])? == 1,
                (Some(attempt), Evidence::Kept) => {
                    delete(connection, "attempt = ? AND evidence = ?", &[&attempt, evidence])? == 1
                }
            };
            if !was_replaced {
                return Err(StoreError::Stale);
            }
            if let Evidence::Uploaded(stored, last) = checks {
                parts::complete(connection, *evidence, stored, last)?;
            }
            // If a job of that client and id has been stored meanwhile, this is stale too.
            let attempt = JOBS.insert(
                connection,
                "client, id, feed, fingerprint, arrived, deadline, priority, exclusive, private,
                     evidence, bytes, claims, claim_bytes, hashes, rows, cells, hints",
                &[
                    &spec.client,
                    &spec.id,
                    &spec.feed,
                    fingerprint,
                    arrived,
                    &spec.deadline,
                    &spec.priority,
                    &spec.exclusive,
                    &spec.private,
                    evidence,
                    &size.bytes,
                    &size.claims,
                    &size.claim_bytes,
                    &size.hashes,
                    &0,
                    &0,
                    &0,
                ],
            )?;
            Ok((attempt, is_held))
        })?;
        Ok((attempt.get(), is_held))
    }

    /// Fails as stale unless none of these jobs has ended, and this server holds their feeds. It guards every write that
    /// follows from scheduling.
    pub(super) fn fence(&self, connection: Connection<'_>, attempts: impl IntoIterator<Item = Attempt>) -> Result<()> {
        let (attempts, mut held) = (Vec::from_iter(attempts), Vec::new());
        for range in ranges(attempts.iter().copied()) {
            held.extend(self.held_in(connection, range)?);
        }
        if attempts.iter().all(|attempt| held.binary_search(attempt).is_ok()) { Ok(()) } else { Err(StoreError::Stale) }
    }

    fn held_in(&self, connection: Connection<'_>, range: RangeInclusive<Attempt>) -> Result<Vec<Attempt>> {
        let query = format!("SELECT attempt FROM jobs WHERE {} ORDER BY attempt", self.held_condition());
        connection.column(&query, &[range.start(), range.end()])
    }

    /// The jobs that this server is to schedule, in order.
    pub fn held(&self) -> Result<Vec<Attempt>> {
        self.read(|connection| self.held_in(connection, 0..=Attempt::MAX))
    }

    /// Those of them in a range, with their records.
    pub fn unfinished(&self, range: RangeInclusive<Attempt>) -> Result<Vec<(Attempt, Unfinished)>> {
        self.read_snapshot(|connection| {
            let condition = format!("{} ORDER BY attempt", self.held_condition());
            JOBS.select_unverified(connection, &condition, &[range.start(), range.end()], |row| {
                let read = || Ok((columns::record(row)?, job(connection, row)?.verdict_bytes));
                Ok((row.get("attempt")?, JOBS.verify(row).and_then(|()| read())))
            })
        })
    }

    /// Adds `more` to each job's count of interruptions: 1 before work on it starts, and -1 when that work ends.
    pub fn count_interruption(&self, attempts: impl IntoIterator<Item = Attempt>, more: i32) -> Result<()> {
        self.write(Written, |connection| {
            let assignment = "interruptions = CASE WHEN interruptions + ?1 > 0 THEN interruptions + ?1 ELSE 0 END";
            attempts.into_iter().try_for_each(|attempt| JOBS.update(connection, &attempt, assignment, &[&more]))
        })
    }

    /// Stores a job's encoded verdicts and the size of its valid checks. A job with no valid check is done.
    pub fn judge(&self, attempt: Attempt, verdicts: &[u8], size: JobSize, now: SystemTime) -> Result<()> {
        // A server outlives a crash of PostgreSQL, and would then publish a job that has lost its verdicts.
        self.write(if size.claims == 0 || self.is_shared() { Synced } else { Written }, |connection| {
            self.fence(connection, [attempt])?;
            VERDICTS.insert(connection, "attempt, verdicts", &[&attempt, &verdicts])?;
            let JobSize { claims, claim_bytes, hashes, work, .. } = size;
            let [chains, trees, signatures] =
                [Kind::Chains, Kind::Trees, Kind::Signatures].map(|kind| work.hashes(kind));
            JOBS.update(
                connection,
                &attempt,
                "judged = 1, interruptions = 0, claims = ?, claim_bytes = ?, hashes = ?,
                     chain_work = ?, tree_work = ?, signature_work = ?",
                &[&claims, &claim_bytes, &hashes, &chains, &trees, &signatures],
            )?;
            if size.claims == 0 {
                end(connection, [(attempt, State::Done(None))], Default::default(), now)
            } else {
                Ok(())
            }
        })
    }

    /// Ends jobs that this server schedules.
    pub fn end(&self, attempts: &[Attempt], state: &State, epilogues: &[Epilogue], now: SystemTime) -> Result<()> {
        self.write(Synced, |connection| {
            self.fence(connection, attempts.iter().copied())?;
            let epilogues = StoredEpilogues::insert(connection, epilogues)?;
            end(connection, attempts.iter().map(|&attempt| (attempt, state.clone())), epilogues, now)
        })
    }

    /// Cancels a job, whichever server schedules it. It is stale if the job has ended.
    pub fn cancel(&self, job: &Job, now: SystemTime) -> Result<()> {
        self.write(Synced, |connection| {
            let query = "SELECT attempt FROM jobs WHERE attempt = ? AND ended IS NULL";
            let attempt = connection.value(query, &[&job.attempt])?.ok_or(StoreError::Stale)?;
            // A client that cancels a job does not ask why it waited.
            let epilogue = Epilogue { attempt, decision: None, history: job.details.history.clone() };
            end(connection, [(attempt, State::Cancelled)], StoredEpilogues::insert(connection, &[epilogue])?, now)
        })
    }

    pub fn find(&self, client: &Name, id: &Name) -> Result<Option<StoredJob>> {
        self.read(|connection| {
            JOBS.find(connection, "client = ? AND id = ?", &[client, id], |row| {
                let record = row.get::<Option<EvidenceId>>("evidence")?.map(|_| columns::record(row)).transpose()?;
                Ok(StoredJob { job: job(connection, row)?, fingerprint: row.get("fingerprint")?, record })
            })
        })
    }

    /// A job's verdicts. It has none until it is judged, or once it has been replaced or deleted.
    pub fn verdicts(&self, attempt: Attempt) -> Result<Vec<Verdict>> {
        let found = self.read(|connection| {
            JOBS.find(connection, "attempt = ? AND judged = 1", &[&attempt], |row| {
                let job = columns::job(row)?;
                let found = VERDICTS.find(connection, "attempt = ?", &[&attempt], |row| row.get("verdicts"));
                required(found, || describe_verdicts(&job))
            })
        });
        Ok(found?.map(|Verdicts(verdicts)| verdicts).unwrap_or_default())
    }

    /// One client's jobs or everyone's, newest first, from the one before `before`.
    pub fn list(&self, client: Option<&Name>, before: Attempt, count: u32) -> Result<Vec<(Attempt, Job)>> {
        let (condition, values): (_, Values<'_>) = match client {
            Some(client) => ("client = ? AND attempt < ? ORDER BY attempt DESC LIMIT ?", &[client, &before, &count]),
            None => ("attempt < ? ORDER BY attempt DESC LIMIT ?", &[&before, &count]),
        };
        self.read(|connection| {
            JOBS.select_unverified(connection, condition, values, |row| {
                let job = match JOBS.verify(row) {
                    Ok(()) => columns::job(row)?,
                    Err(damage) => columns::damaged_job(row, &damage),
                };
                Ok((row.get("attempt")?, job))
            })
        })
    }
}
