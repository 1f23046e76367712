//! The scheduler's decisions about jobs that have ended. A decision goes with the last job that has it.

use std::collections::HashMap;
use std::sync::Arc;

use super::checksums::{DECISIONS, JOBS};
use super::columns::Json;
use super::database::Store;
use super::error::{Result, required};
use super::sql::{Connection, Key};
use crate::jobs::record::{Attempt, Epilogue};
use crate::jobs::types::Name;
use crate::schedule::Decision;

/// Stores decisions, and returns the number of each job's. Adjacent jobs with the same decision share a row.
pub(super) fn insert(connection: Connection<'_>, epilogues: &[Epilogue]) -> Result<HashMap<Attempt, Key>> {
    let jobs = Vec::from_iter(epilogues.iter().filter_map(|job| Some((job.attempt, job.decision.as_ref()?))));
    let mut numbers = HashMap::new();
    for jobs in jobs.chunk_by(|(_, a), (_, b)| Arc::ptr_eq(a, b)) {
        let json = serde_json::to_string(jobs[0].1).expect("a decision has no map");
        let number = DECISIONS.insert(connection, "decision", &[&json])?;
        numbers.extend(jobs.iter().map(|&(attempt, _)| (attempt, number.clone())));
    }
    Ok(numbers)
}

pub(super) fn delete_if_unused(connection: Connection<'_>, number: i64) -> Result<()> {
    let delete = "DELETE FROM decisions WHERE number = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE decision = ?1)";
    connection.execute(delete, &[&number])
}

impl Store {
    pub fn decision(&self, client: &Name, id: &Name) -> Result<Option<Decision>> {
        self.read(|connection| {
            let number = JOBS.find(connection, "client = ? AND id = ?", &[client, id], |row| row.get("decision"))?;
            let Some(number): Option<i64> = number.flatten() else { return Ok(None) };
            let found = DECISIONS.find(connection, "number = ?", &[&number], |row| row.get("decision"));
            required(found, || format!("the decision on job {id} of client {client}")).map(|Json(decision)| decision)
        })
    }
}
