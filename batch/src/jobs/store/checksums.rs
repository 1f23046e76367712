//! Every row is read and changed through its [`Table`], which keeps and checks its checksum.
//!
//! Two large values are covered by a digest that such a row holds: a bundle's message by its `digest`, and a job's parts
//! by its `fingerprint`.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, Row, ToSql, params_from_iter};

use super::error::{Result, StoreError};

pub(super) struct Table {
    pub name: &'static str,
    pub key: &'static str,
    /// The checksum column and the columns that it covers.
    columns: &'static str,
    /// Names a row in an error.
    describe: fn(&Row<'_>) -> String,
}

pub(super) const JOBS: Table = Table {
    name: "jobs",
    key: "attempt",
    columns: "*",
    describe: |row| format!("the record of job {} of client {}", printable(row, "id"), printable(row, "client")),
};
pub(super) const VERDICTS: Table = Table {
    name: "verdicts",
    key: "attempt",
    columns: "*",
    describe: |row| format!("row {} of the table of verdicts", printable(row, "attempt")),
};
pub(super) const DECISIONS: Table = Table {
    name: "decisions",
    key: "number",
    columns: "*",
    describe: |row| format!("row {} of the table of decisions", printable(row, "number")),
};
pub(super) const FEEDS: Table = Table {
    name: "feeds",
    key: "name",
    columns: "*",
    describe: |row| format!("the record of feed {}", printable(row, "name")),
};
pub(super) const BUNDLES: Table = Table {
    name: "bundles",
    key: "number",
    columns: "number, feed, sequence, id, published, digest, checksum",
    describe: |row| format!("the record of bundle {} of feed {}", printable(row, "sequence"), printable(row, "feed")),
};
pub(super) const ACCESS: Table =
    Table { name: "access", key: "number", columns: "*", describe: |_| "the record of who may call".into() };

pub(super) const TABLES: [Table; 6] = [JOBS, VERDICTS, DECISIONS, FEEDS, BUNDLES, ACCESS];

/// A column's value, escaped and shortened for a log, since it may itself be damaged.
pub(super) fn printable(row: &Row<'_>, column: &str) -> String {
    match row.get_ref(column) {
        Ok(ValueRef::Integer(number)) => number.to_string(),
        Ok(ValueRef::Text(text)) => text[..text.len().min(128)].escape_ascii().to_string(),
        _ => "?".into(),
    }
}

/// A truncated BLAKE3 hash of each column's name, type, length and value. NULLs are skipped, so a migration can add a
/// column without changing any checksum.
fn checksum(row: &Row<'_>) -> Result<[u8; 16]> {
    let mut hasher = blake3::Hasher::new();
    for (index, column) in row.as_ref().column_names().enumerate() {
        let (kind, bytes) = match row.get_ref(index)? {
            _ if column == "checksum" => continue,
            ValueRef::Null => continue,
            ValueRef::Integer(number) => (b'i', &number.to_le_bytes()[..]),
            ValueRef::Real(number) => (b'r', &number.to_le_bytes()[..]),
            ValueRef::Text(text) => (b't', text),
            ValueRef::Blob(blob) => (b'b', blob),
        };
        hasher.update(column.as_bytes()).update(&[0, kind]).update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
    }
    Ok(hasher.finalize().as_bytes().as_chunks().0[0])
}

impl Table {
    pub fn verify(&self, row: &Row<'_>) -> Result<()> {
        let is_intact = row.get_ref("checksum")? == ValueRef::Blob(&checksum(row)?);
        if is_intact { Ok(()) } else { Err(StoreError::Damaged((self.describe)(row))) }
    }

    /// Reads the rows that `condition` selects. `read` must call [`Self::verify`] itself, and so can skip a damaged row.
    pub fn select_unverified<T>(
        &self,
        connection: &Connection,
        condition: &str,
        values: impl Params,
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let query = format!("SELECT {} FROM {} WHERE {condition}", self.columns, self.name);
        connection.prepare_cached(&query)?.query_and_then(values, read)?.collect()
    }

    /// The one row that `condition` selects, if there is one.
    pub fn find<T>(
        &self,
        connection: &Connection,
        condition: &str,
        values: impl Params,
        mut read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let verified = |row: &Row<'_>| self.verify(row).and_then(|()| read(row));
        Ok(self.select_unverified(connection, condition, values, verified)?.pop())
    }

    /// Sets the checksum of a row that has just been written.
    pub fn set_checksum(&self, connection: &Connection, key: &dyn ToSql) -> Result<()> {
        let condition = format!("{} = ?", self.key);
        let checksum = self.select_unverified(connection, &condition, [key], checksum)?.pop();
        let update = format!("UPDATE {} SET checksum = ? WHERE {condition}", self.name);
        connection.prepare_cached(&update)?.execute((checksum, key))?;
        Ok(())
    }

    /// Changes one row. A damaged row is changed too, so that it blocks nothing, but its checksum stays wrong.
    pub fn update(
        &self,
        connection: &Connection,
        key: &dyn ToSql,
        assignments: &str,
        values: &[&dyn ToSql],
    ) -> Result<()> {
        let condition = format!("{} = ?", self.key);
        let was_intact = self.select_unverified(connection, &condition, [key], |row| Ok(self.verify(row).is_ok()))?;
        let update = format!("UPDATE {} SET {assignments} WHERE {condition}", self.name);
        connection.prepare_cached(&update)?.execute(params_from_iter(values.iter().chain([&key])))?;
        if was_intact == [true] { self.set_checksum(connection, key) } else { Ok(()) }
    }
}

/// Runs SQLite's integrity check on one table or on all. A damaged page or index could hide a row.
pub(super) fn verify_structure(connection: &Connection, table: Option<&Table>) -> Result<()> {
    // rusqlite would panic at a column's name that is not UTF-8.
    connection
        .query_one("SELECT group_concat(sql) FROM sqlite_schema", [], |row| row.get::<_, String>(0))
        .map_err(|error| StoreError::Corrupt(format!("its schema cannot be read: {error}")))?;
    let pragma = format!("PRAGMA integrity_check({})", table.map_or("1", |table| table.name));
    match connection.query_row(&pragma, [], |row| row.get::<_, String>(0))? {
        finding if finding == "ok" => Ok(()),
        finding => Err(StoreError::Corrupt(finding.replace('\n', " "))),
    }
}
