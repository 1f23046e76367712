//! Copies a data directory into PostgreSQL, in one transaction.

use std::path::Path;

use super::checksums::{self, TABLES};
use super::durability::Durability::Announced;
use super::error::{Result, StoreError};
use super::folder;
use super::postgres::{Postgres, PostgresConfig, copy_tables};
use super::sql::Connection;
use super::sqlite::Sqlite;
use crate::jobs::codec::Codec;

/// What has been copied.
#[derive(Debug)]
pub struct Migrated {
    /// The jobs, ended or not.
    pub jobs: u64,
    /// The bundles of all the feeds.
    pub bundles: u64,
}

/// Copies all that a data directory holds into a database that has no feeds. No server may be using the directory.
pub fn migrate(from: &Path, to: &PostgresConfig, codec: &dyn Codec) -> Result<Migrated> {
    // Opening a store would create one that is missing.
    drop(folder::open_database(from)?);
    // Under a server's name, other servers would end its long transaction.
    let (to, from) = (Postgres::open(to, "proofhouse migrate")?, Sqlite::open(from, codec)?);
    let migrated = from.read(|source| {
        // PostgreSQL would take a damaged row for a sound one.
        checksums::verify_structure(source, None)?;
        for table in TABLES {
            table.select_unverified(Connection::Sqlite(source), "true", &[], |row| table.verify(row))?;
        }
        to.write(Announced, |session| {
            let target = Connection::Postgres(session);
            let count =
                |table| Ok::<_, StoreError>(target.value(&format!("SELECT count(*) FROM {table}"), &[])?.unwrap_or(0));
            if count("feeds")? > 0 {
                return Err(StoreError::HasFeeds);
            }
            let was_restricted = target.value("DELETE FROM access RETURNING restricted", &[])? == Some(true);
            target.execute("DELETE FROM forecasts", &[])?;
            copy_tables(source, session)?;
            target.execute("UPDATE access SET restricted = greatest(restricted, ?)", &[&was_restricted])?;
            Ok(Migrated { jobs: count("jobs")?, bundles: count("bundles")? })
        })
    });
    from.close().and(migrated)
}
