//! The schema and its migrations.

use rusqlite::Connection;
use rusqlite::types::{Value, ValueRef};

use super::checksums::{BUNDLES, TABLES};
use super::error::{Result, StoreError};
use super::sql;
use crate::jobs::codec::Codec;

/// Entry `n` turns version `n` into version `n + 1`. A released entry is never changed.
pub(super) const MIGRATIONS: &[&str] = &[VERSION_1, VERSION_2, VERSION_3, VERSION_4, VERSION_5, VERSION_6];

const VERSION_1: &str = "
    CREATE TABLE jobs (
        -- A job that is submitted again gets a new one, and none is ever used twice.
        attempt INTEGER PRIMARY KEY AUTOINCREMENT,
        client TEXT NOT NULL, id TEXT NOT NULL, feed TEXT NOT NULL, fingerprint BLOB NOT NULL,
        -- Times are microseconds since 1970.
        arrived INTEGER NOT NULL, deadline INTEGER, priority INTEGER NOT NULL, exclusive INTEGER NOT NULL,
        -- Its parts, until they are deleted; and how often work on it began and was never seen to end.
        evidence BLOB, interruptions INTEGER NOT NULL DEFAULT 0,
        bytes INTEGER NOT NULL, claims INTEGER NOT NULL, claim_bytes INTEGER NOT NULL, hashes INTEGER NOT NULL,
        rows INTEGER NOT NULL, cells INTEGER NOT NULL, hints INTEGER NOT NULL, judged INTEGER NOT NULL DEFAULT 0,
        ended INTEGER, outcome TEXT, error TEXT, sequence INTEGER, first_claim INTEGER,
        UNIQUE (client, id)
    ) STRICT;
    CREATE INDEX jobs_by_client ON jobs (client, attempt);
    CREATE INDEX jobs_by_end ON jobs (ended);
    CREATE INDEX jobs_by_evidence ON jobs (evidence) WHERE evidence IS NOT NULL;
    CREATE TABLE verdicts (attempt INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, verdicts BLOB NOT NULL) STRICT;
    CREATE TABLE parts (evidence BLOB NOT NULL, number INTEGER NOT NULL, checks BLOB NOT NULL, PRIMARY KEY (evidence, number)) STRICT;
    -- The number and id of the last bundle that was pruned, if any was.
    CREATE TABLE feeds (name TEXT PRIMARY KEY, latest INTEGER NOT NULL DEFAULT 0, pruned INTEGER NOT NULL DEFAULT 0, pruned_id BLOB) STRICT;
    CREATE TABLE bundles (
        number INTEGER PRIMARY KEY, feed TEXT NOT NULL, sequence INTEGER NOT NULL, id BLOB NOT NULL, published INTEGER NOT NULL,
        message BLOB NOT NULL, UNIQUE (feed, sequence)
    ) STRICT;
";

const VERSION_2: &str = "
    -- The hashes to prove, by the kinds of work that forecasts tell apart. Version 1 kept only their sum.
    ALTER TABLE jobs ADD COLUMN chain_work INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD COLUMN tree_work INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD COLUMN signature_work INTEGER NOT NULL DEFAULT 0;
    UPDATE jobs SET chain_work = max(1, rows) WHERE ended IS NULL;
    ALTER TABLE jobs ADD COLUMN gates INTEGER NOT NULL DEFAULT 0;
    -- In JSON. A decision goes with the last job that has it.
    CREATE TABLE decisions (number INTEGER PRIMARY KEY, decision TEXT NOT NULL) STRICT;
    ALTER TABLE jobs ADD COLUMN decision INTEGER;
    CREATE INDEX jobs_by_decision ON jobs (decision) WHERE decision IS NOT NULL;
    CREATE TRIGGER forget_decision AFTER DELETE ON jobs BEGIN
        DELETE FROM decisions WHERE number = old.decision AND NOT EXISTS (SELECT 1 FROM jobs WHERE decision = old.decision);
    END;
";

/// A checksum starts as zeros of its own length, so that SQLite sets it without writing the rest of its row again.
const VERSION_3: &str = "
    ALTER TABLE jobs ADD COLUMN private INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX jobs_by_bundle ON jobs (feed, sequence, client) WHERE sequence IS NOT NULL;
    -- BLAKE3 of its message.
    ALTER TABLE bundles ADD COLUMN digest BLOB NOT NULL DEFAULT x'';
    -- One row. A server with no clients files every job under the name `local`.
    CREATE TABLE access (number INTEGER PRIMARY KEY, restricted INTEGER NOT NULL) STRICT;
    INSERT INTO access VALUES (1, EXISTS (SELECT 1 FROM jobs WHERE client != 'local'));
    ALTER TABLE access ADD COLUMN checksum BLOB NOT NULL DEFAULT x'00000000000000000000000000000000';
    ALTER TABLE bundles ADD COLUMN checksum BLOB NOT NULL DEFAULT x'00000000000000000000000000000000';
    ALTER TABLE decisions ADD COLUMN checksum BLOB NOT NULL DEFAULT x'00000000000000000000000000000000';
    ALTER TABLE feeds ADD COLUMN checksum BLOB NOT NULL DEFAULT x'00000000000000000000000000000000';
    ALTER TABLE jobs ADD COLUMN checksum BLOB NOT NULL DEFAULT x'00000000000000000000000000000000';
    ALTER TABLE verdicts ADD COLUMN checksum BLOB NOT NULL DEFAULT x'00000000000000000000000000000000';
";

const VERSION_4: &str = "-- The tables of version 3, once every row has been given its checksum.";

/// A piece needs no checksum, as it is verified when it is read. The columns `rows`, `cells`, `gates` and `hints` are now 0.
const VERSION_5: &str = "
    CREATE TABLE pieces (
        attempt INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, level INTEGER NOT NULL, place INTEGER NOT NULL,
        proof BLOB NOT NULL, PRIMARY KEY (attempt, level, place)
    ) STRICT;
";

/// `servers` and `leases` have rows only where servers share the database.
const VERSION_6: &str = "
    DROP TRIGGER forget_decision;
    -- JSON, as are the costs.
    ALTER TABLE jobs ADD COLUMN history TEXT;
    CREATE TABLE forecasts (hardware TEXT PRIMARY KEY, costs TEXT NOT NULL) STRICT;
    DROP INDEX jobs_by_end;
    CREATE INDEX jobs_by_end ON jobs (ended) WHERE ended IS NOT NULL;
    CREATE INDEX jobs_unfinished ON jobs (attempt) WHERE ended IS NULL;
    CREATE INDEX jobs_to_retry ON jobs (ended, attempt) WHERE evidence IS NOT NULL AND ended IS NOT NULL;
    -- A server has a new number at each start. It is live until `expires`, and its `status` is JSON about its jobs.
    CREATE TABLE servers (
        number INTEGER PRIMARY KEY, expires INTEGER NOT NULL, has_workers INTEGER NOT NULL DEFAULT 0, status TEXT
    ) STRICT;
    CREATE TABLE leases (feed TEXT PRIMARY KEY, server INTEGER NOT NULL) STRICT;
";

/// The first version that PostgreSQL has. Every later migration must suit both databases.
pub(super) const SHARED_SINCE: u32 = 6;

/// The first version in which every row has its checksum.
pub(super) const WITH_CHECKSUMS: u32 = 4;

pub(super) fn version(connection: &Connection) -> Result<u32> {
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

/// Brings a database up to date. If that is interrupted, the next call goes on from where it was.
pub(super) fn upgrade(connection: &mut Connection, codec: &dyn Codec) -> Result<()> {
    if version(connection)? < WITH_CHECKSUMS {
        migrate(connection, &MIGRATIONS[..3])?;
        add_checksums(connection, codec)?;
    }
    migrate(connection, MIGRATIONS)
}

/// A new database in memory, of an earlier version or the latest.
pub(super) fn empty(version: u32) -> Result<Connection> {
    let mut connection = Connection::open_in_memory()?;
    migrate(&mut connection, &MIGRATIONS[..version as usize]).map(|()| connection)
}

/// Uses small transactions, because a single one would need a log as large as the database.
fn add_checksums(connection: &mut Connection, codec: &dyn Codec) -> Result<()> {
    for table in TABLES {
        let query = format!("SELECT {} FROM {} WHERE checksum = zeroblob(16)", table.key, table.name);
        let keys =
            connection.prepare(&query)?.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<Vec<Value>>>()?;
        let is_bundles = table.name == BUNDLES.name;
        for keys in keys.chunks(if is_bundles { 1 } else { 64 }) {
            let transaction = connection.transaction()?;
            for key in keys {
                if is_bundles {
                    add_digest(&transaction, key, codec)?;
                }
                table.set_checksum(sql::Connection::Sqlite(&transaction), &ValueRef::from(key))?;
            }
            transaction.commit()?;
        }
    }
    Ok(())
}

/// A bundle with no digest may be damaged already, so its proof is verified first. If that fails, it is never served.
fn add_digest(connection: &Connection, number: &Value, codec: &dyn Codec) -> Result<()> {
    let query = "SELECT feed, sequence, message FROM bundles WHERE number = ?";
    let (feed, sequence, message): (String, i64, Vec<u8>) =
        connection.query_one(query, [number], |row| row.try_into())?;
    if codec.verifies(&message) {
        connection
            .execute("UPDATE bundles SET digest = ? WHERE number = ?", (blake3::hash(&message).as_bytes(), number))?;
    } else {
        tracing::error!(feed, sequence, "a stored bundle is damaged");
    }
    Ok(())
}

/// Applies the pending migrations in one transaction.
fn migrate(connection: &mut Connection, migrations: &[&str]) -> Result<()> {
    let transaction = connection.transaction()?;
    let found = version(&transaction)?;
    let pending = migrations.get(found as usize..).ok_or(StoreError::Newer { found, known: migrations.len() })?;
    for (version, migration) in (found + 1..).zip(pending) {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", version)?;
    }
    Ok(transaction.commit()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_keeps_what_is_stored_and_a_failed_one_changes_nothing() {
        let mut connection = Connection::open_in_memory().unwrap();
        migrate(&mut connection, MIGRATIONS).unwrap();
        connection.execute("INSERT INTO feeds (name, latest) VALUES ('feed', 7)", []).unwrap();

        let next = [MIGRATIONS, &["ALTER TABLE feeds ADD COLUMN note TEXT DEFAULT 'new'"]].concat();
        assert!(migrate(&mut connection, &[&next[..], &["not SQL"]].concat()).is_err());
        migrate(&mut connection, MIGRATIONS).unwrap();
        for _ in 0..2 {
            migrate(&mut connection, &next).unwrap();
        }
        let row = connection.query_one("SELECT latest, note FROM feeds", [], |row| row.try_into());
        assert_eq!(row, Ok((7, "new".to_owned())));
        assert!(matches!(migrate(&mut connection, MIGRATIONS), Err(StoreError::Newer { .. })));
    }
}
