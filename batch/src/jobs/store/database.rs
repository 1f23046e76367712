//! The store, on either database, and its transactions. The other files add each table's queries to [`Store`].

use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::durability::Durability;
use super::error::{Result, StoreError};
use super::postgres::{Postgres, PostgresConfig};
use super::space::Usage;
use super::sql::Connection;
use super::sqlite::Sqlite;
use crate::jobs::codec::Codec;

/// A failure counts as recent for this long, which is longer than the pause between two retries.
const RECENT_FAILURE: Duration = Duration::from_secs(5);

/// Where jobs and feeds are kept.
#[derive(Clone, Copy)]
pub enum Location<'a> {
    /// In a data directory, which is created if necessary. Only one server can use it.
    Folder(&'a Path),
    /// In PostgreSQL, which any number of servers can share.
    Postgres(&'a PostgresConfig),
}

pub(in crate::jobs) struct Store {
    pub(super) database: Database,
    last_failure: Mutex<Option<Instant>>,
}

pub(super) enum Database {
    Sqlite(Box<Sqlite>),
    Postgres(Box<Postgres>),
}

impl Store {
    pub fn open(location: Location<'_>, codec: &dyn Codec) -> Result<Self> {
        let database = match location {
            Location::Folder(folder) => Database::Sqlite(Sqlite::open(folder, codec)?.into()),
            Location::Postgres(config) => Database::Postgres(Postgres::open(config, "proofhouse")?.into()),
        };
        Ok(Self { database, last_failure: Mutex::default() })
    }

    /// Whether other servers may change it.
    pub fn is_shared(&self) -> bool {
        matches!(self.database, Database::Postgres(_))
    }

    /// Threads that still hold the store then get errors.
    pub fn close(&self) -> Result<()> {
        match &self.database {
            Database::Sqlite(database) => database.close(),
            Database::Postgres(database) => {
                database.close();
                Ok(())
            }
        }
    }

    /// Makes a change in one transaction. No other change, of any server, runs at the same time.
    pub(super) fn write<T>(
        &self,
        durability: Durability,
        change: impl FnOnce(Connection<'_>) -> Result<T>,
    ) -> Result<T> {
        let written = match &self.database {
            Database::Sqlite(database) => database.write(durability, |own| change(Connection::Sqlite(own))),
            Database::Postgres(database) => database.write(durability, |own| change(Connection::Postgres(own))),
        };
        // These are about one job, and do not stop other writes.
        written.map_err(|error| match error {
            StoreError::Damaged(_) | StoreError::Stale | StoreError::UploadLost => error,
            _ => self.failed(error),
        })
    }

    fn failed(&self, error: StoreError) -> StoreError {
        *self.last_failure.lock() = Some(Instant::now());
        error
    }

    /// Runs `query`, which must fail as damaged if a row that another refers to is missing.
    pub(super) fn read<T>(&self, query: impl Fn(Connection<'_>) -> Result<T>) -> Result<T> {
        // A snapshot takes two more round trips, and matters only if a change falls between two of the query's statements.
        if let Database::Postgres(database) = &self.database {
            match database.session().and_then(|session| query(Connection::Postgres(&session))) {
                Err(StoreError::Damaged(_)) => {}
                Err(error) if error.is_outage() => return Err(self.failed(error)),
                found => return found,
            }
        }
        self.read_snapshot(query)
    }

    /// Runs `query` on one consistent snapshot.
    pub(super) fn read_snapshot<T>(&self, query: impl FnOnce(Connection<'_>) -> Result<T>) -> Result<T> {
        match &self.database {
            Database::Sqlite(database) => database.read(|own| query(Connection::Sqlite(own))),
            Database::Postgres(database) => database.read(|own| query(Connection::Postgres(own))),
        }
    }

    /// Fails if storing this many more bytes of evidence would use the reserve of a data directory's disk.
    pub(super) fn check_space(&self, bytes: usize) -> Result<()> {
        if let Database::Sqlite(database) = &self.database { database.check_space(bytes) } else { Ok(()) }
    }

    /// `None` on PostgreSQL.
    pub fn usage(&self) -> Result<Option<Usage>> {
        if let Database::Sqlite(database) = &self.database { database.usage().map(Some) } else { Ok(None) }
    }

    /// Returns the space of deleted rows to a data directory's file system. Call it periodically.
    pub fn reclaim_space(&self) -> Result<()> {
        if let Database::Sqlite(database) = &self.database { database.reclaim_space() } else { Ok(()) }
    }

    /// Whether there is space for a job, and the database has not failed recently.
    pub fn is_writable(&self) -> bool {
        self.check_space(0).is_ok() && self.last_failure.lock().is_none_or(|failed| failed.elapsed() > RECENT_FAILURE)
    }

    /// Makes a data directory's disk seem full, or not.
    #[cfg(test)]
    pub fn simulate_full_disk(&self, is_full: bool) {
        let Database::Sqlite(database) = &self.database else { panic!("it is not a data directory") };
        database.simulate_full_disk(is_full);
    }
}
