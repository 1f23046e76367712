//! PostgreSQL's tables. They start as a copy of an empty SQLite database's, and then take the same migrations.

use std::pin::pin;

use tokio_postgres::binary_copy::BinaryCopyInWriter;

use super::session::Session;
use super::value::Value;
use crate::jobs::store::error::{Result, StoreError};
use crate::jobs::store::schema::{self, MIGRATIONS, SHARED_SINCE};
use crate::jobs::store::sql::Connection;

/// SQLite's words and PostgreSQL's, in the order in which they are replaced.
const DIALECT: [(&str, &str); 6] = [
    ("INTEGER PRIMARY KEY AUTOINCREMENT", "BIGSERIAL PRIMARY KEY"),
    ("number INTEGER PRIMARY KEY", "number BIGSERIAL PRIMARY KEY"),
    ("INTEGER", "BIGINT"),
    ("BLOB", "BYTEA"),
    (" x'", " '\\x"),
    (") STRICT", ")"),
];

/// Signatures and proofs do not compress, and PostgreSQL would spend longer trying than writing.
const STORAGE: &str =
    "ALTER TABLE parts ALTER checks SET STORAGE EXTERNAL; ALTER TABLE pieces ALTER proof SET STORAGE EXTERNAL;
    ALTER TABLE bundles ALTER message SET STORAGE EXTERNAL";

fn run_translated(session: &Session, statements: &str) -> Result<()> {
    let translated = DIALECT.iter().fold(statements.to_owned(), |text, (sqlite, own)| text.replace(sqlite, own));
    session.run_batch(&translated)
}

/// Makes the tables, or brings them up to date.
pub(super) fn upgrade(session: &Session) -> Result<()> {
    let connection = Connection::Postgres(session);
    let exists = |query| Ok::<_, StoreError>(connection.value(query, &[])? == Some(true));
    // An administrator may have made the schema for a user who cannot.
    if !exists("SELECT count(*) FROM pg_namespace WHERE nspname = 'proofhouse'")? {
        session.run_batch("CREATE SCHEMA proofhouse")?;
    }
    if !exists("SELECT count(to_regclass('schema_version'))")? {
        let empty = schema::empty(SHARED_SINCE)?;
        let query = "SELECT sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite%' ORDER BY rowid";
        for statement in Connection::Sqlite(&empty).column::<String>(query, &[])? {
            run_translated(session, &statement)?;
        }
        let version = format!("CREATE TABLE schema_version AS SELECT CAST({SHARED_SINCE} AS BIGINT) AS version");
        session.run_batch(&format!("{STORAGE}; {version}"))?;
        copy_tables(&empty, session)?;
    }
    let (found, known) = (connection.value("SELECT version FROM schema_version", &[])?.unwrap_or(0), MIGRATIONS.len());
    for migration in MIGRATIONS.get(found as usize..).ok_or(StoreError::Newer { found, known })? {
        run_translated(session, migration)?;
    }
    connection.execute("UPDATE schema_version SET version = ?", &[&known])
}

/// Adds every row of a SQLite database of the same version. Its numbers are never given out again.
pub(crate) fn copy_tables(from: &rusqlite::Connection, to: &Session) -> Result<()> {
    let from = Connection::Sqlite(from);
    // In the order of their making, so a row comes after the one that it refers to.
    let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid";
    for table in from.column::<String>(tables, &[])? {
        let columns = to.run(async |client| client.prepare(&format!("SELECT * FROM {table}")).await)?;
        let (names, kinds): (Vec<_>, Vec<_>) =
            columns.columns().iter().map(|it| (it.name(), it.type_().clone())).unzip();
        let sink = to.run(async |client| client.copy_in(&format!("COPY {table} FROM STDIN BINARY")).await)?;
        let mut writer = pin!(BinaryCopyInWriter::new(sink, &kinds));
        from.query(&format!("SELECT {} FROM {table}", names.join(", ")), &[], |row| {
            let values = (0..names.len()).map(|index| row.at(index).map(Value)).collect::<Result<Vec<_>>>()?;
            to.run(async |_| writer.as_mut().write_raw(values).await)
        })?;
        to.run(async |_| writer.finish().await)?;
    }
    for (sequence, last) in [
        ("jobs_attempt_seq", "SELECT max(seq) FROM sqlite_sequence"),
        ("bundles_number_seq", "SELECT max(number) FROM bundles"),
        ("decisions_number_seq", "SELECT max(number) FROM decisions"),
    ] {
        if let Some(last) = from.value::<Option<i64>>(last, &[])?.flatten() {
            to.run_batch(&format!("SELECT setval('{sequence}', {last})"))?;
        }
    }
    Ok(())
}
