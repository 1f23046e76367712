//! Every row is read and changed through its [`Table`], which on SQLite keeps and checks its checksum. PostgreSQL has its own.
//!
//! On both, two large values are covered by a digest that such a row holds: a bundle's message by its `digest`, and a job's
//! parts by its `fingerprint`.

use rusqlite::types::ValueRef;

use super::error::{Result, StoreError};
use super::sql::{Connection, Key, Row, ToColumn, Values};

pub(super) struct Table {
    pub name: &'static str,
    pub key: &'static str,
    /// The checksum column and the columns that it covers.
    columns: &'static str,
    /// Names a row in an error.
    describe: fn(Row<'_>) -> String,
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
pub(super) fn printable(row: Row<'_>, column: &str) -> String {
    match row.get_ref(column) {
        Ok(ValueRef::Integer(number)) => number.to_string(),
        Ok(ValueRef::Text(text)) => text[..text.len().min(128)].escape_ascii().to_string(),
        _ => "?".into(),
    }
}

/// A truncated BLAKE3 hash of each column's name, type, length and value. NULLs are skipped, so a migration can add a
/// column without changing any checksum.
fn checksum(row: &rusqlite::Row<'_>) -> Result<[u8; 16]> {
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
    pub fn verify(&self, row: Row<'_>) -> Result<()> {
        match row {
            Row::Sqlite(own) if own.get_ref("checksum")? != ValueRef::Blob(&checksum(own)?) => {
                Err(StoreError::Damaged((self.describe)(row)))
            }
            _ => Ok(()),
        }
    }

    /// Reads the rows that `condition` selects. `read` must call [`Self::verify`] itself, and so can skip a damaged row.
    pub fn select_unverified<T>(
        &self,
        connection: Connection<'_>,
        condition: &str,
        values: Values<'_>,
        read: impl FnMut(Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        connection.query(&format!("SELECT {} FROM {} WHERE {condition}", self.columns, self.name), values, read)
    }

    /// The one row that `condition` selects, if there is one.
    pub fn find<T>(
        &self,
        connection: Connection<'_>,
        condition: &str,
        values: Values<'_>,
        mut read: impl FnMut(Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let verified = |row: Row<'_>| self.verify(row).and_then(|()| read(row));
        Ok(self.select_unverified(connection, condition, values, verified)?.pop())
    }

    /// Adds a row to a table whose keys are numbers.
    pub fn insert(&self, connection: Connection<'_>, columns: &str, values: Values<'_>) -> Result<Key> {
        let (Self { name, key, .. }, marks) = (self, vec!["?"; values.len()].join(", "));
        let key =
            connection.insert(&format!("INSERT INTO {name} ({columns}) VALUES ({marks}) RETURNING {key}"), values)?;
        if let Connection::Sqlite(_) = connection {
            self.set_checksum(connection, &key.wait(connection)?)?;
        }
        Ok(key)
    }

    /// Sets the checksum of a row that has just been written.
    pub fn set_checksum(&self, connection: Connection<'_>, key: &dyn ToColumn) -> Result<()> {
        let Connection::Sqlite(database) = connection else { return Ok(()) };
        let Self { name, columns, key: column, .. } = self;
        let mut select = database.prepare_cached(&format!("SELECT {columns} FROM {name} WHERE {column} = ?"))?;
        let checksum = select.query_and_then([key.to_column()], checksum)?.next().transpose()?;
        connection.execute(&format!("UPDATE {name} SET checksum = ? WHERE {column} = ?"), &[&checksum, key])
    }

    /// Changes one row. A damaged row is changed too, so that it blocks nothing, but its checksum stays wrong.
    pub fn update(
        &self,
        connection: Connection<'_>,
        key: &dyn ToColumn,
        assignments: &str,
        values: Values<'_>,
    ) -> Result<()> {
        let condition = format!("{} = ?", self.key);
        let was_intact = matches!(connection, Connection::Sqlite(_))
            && self.select_unverified(connection, &condition, &[key], |row| Ok(self.verify(row).is_ok()))? == [true];
        let update = format!("UPDATE {} SET {assignments} WHERE {condition}", self.name);
        connection.execute(&update, &[values, &[key]].concat())?;
        if was_intact { self.set_checksum(connection, key) } else { Ok(()) }
    }
}

/// Runs SQLite's integrity check on one table or on all. A damaged page or index could hide a row.
pub(super) fn verify_structure(connection: &rusqlite::Connection, table: Option<&Table>) -> Result<()> {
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
