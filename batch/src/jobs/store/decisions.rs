//! Why ended jobs were sealed, or passed over.

use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension};

use super::columns::Json;
use super::{Store, StoreError};
use crate::jobs::Name;
use crate::jobs::entry::Attempt;
use crate::schedule::Decision;

/// Keeps each job's decision. Jobs that stand together and have the same one share a row.
pub(super) fn keep(connection: &Connection, jobs: &[(Attempt, Arc<Decision>)]) -> rusqlite::Result<()> {
    let mut insert = connection.prepare_cached("INSERT INTO decisions (decision) VALUES (?)")?;
    let mut update = connection.prepare_cached("UPDATE jobs SET decision = ? WHERE attempt = ?")?;
    for jobs in jobs.chunk_by(|(_, a), (_, b)| Arc::ptr_eq(a, b)) {
        let number = insert.insert([Json(&*jobs[0].1)])?;
        jobs.iter().try_for_each(|(attempt, _)| update.execute((number, attempt)).map(drop))?;
    }
    Ok(())
}

impl Store {
    pub fn decision(&self, client: &Name, id: &Name) -> Result<Option<Decision>, StoreError> {
        let query =
            "SELECT decisions.decision FROM jobs JOIN decisions ON number = jobs.decision WHERE client = ? AND id = ?";
        let found = self
            .read(|connection| connection.prepare_cached(query)?.query_one([client, id], |row| row.get(0)).optional());
        Ok(found?.map(|Json(decision)| decision))
    }
}
