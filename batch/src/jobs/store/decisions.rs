//! The scheduler's decisions about jobs that have ended.

use std::sync::Arc;

use rusqlite::Connection;

use super::checksums::{DECISIONS, JOBS};
use super::columns::Json;
use super::database::Store;
use super::error::{Result, required};
use crate::jobs::record::Attempt;
use crate::jobs::types::Name;
use crate::schedule::Decision;

/// Stores each job's decision. Adjacent jobs with the same decision share a row.
pub(super) fn insert(connection: &Connection, jobs: &[(Attempt, Arc<Decision>)]) -> Result<()> {
    let mut insert = connection.prepare_cached("INSERT INTO decisions (decision) VALUES (?)")?;
    for jobs in jobs.chunk_by(|(_, a), (_, b)| Arc::ptr_eq(a, b)) {
        let number = insert.insert([Json(&*jobs[0].1)])?;
        DECISIONS.set_checksum(connection, &number)?;
        for (attempt, _) in jobs {
            JOBS.update(connection, attempt, "decision = ?", &[&number])?;
        }
    }
    Ok(())
}

impl Store {
    pub fn decision(&self, client: &Name, id: &Name) -> Result<Option<Decision>> {
        self.read(|connection| {
            let number =
                JOBS.find(connection, "client = ? AND id = ?", [client, id], |row| Ok(row.get("decision")?))?;
            let Some(number): Option<i64> = number.flatten() else { return Ok(None) };
            let found = DECISIONS.find(connection, "number = ?", [number], |row| Ok(row.get("decision")?));
            required(found, || format!("the decision on job {id} of client {client}")).map(|Json(decision)| decision)
        })
    }
}
