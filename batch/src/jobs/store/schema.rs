//! The tables, and the way from each version of them to the next.

use rusqlite::Connection;

use super::StoreError;

/// Entry `n` turns version `n` into version `n + 1`. A released entry is never changed.
pub(super) const MIGRATIONS: &[&str] = &[VERSION_1, VERSION_2];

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

/// Brings the tables up to date, wholly or not at all.
pub(super) fn migrate(connection: &mut Connection, migrations: &[&str]) -> Result<(), StoreError> {
    let transaction = connection.transaction()?;
    let found: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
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
