//! The data directory: one SQLite database, which is the only source of truth about jobs, bundles and feeds.
//!
//! Whatever a caller is told of is synced first. The rest is written without waiting, and is redone if power is lost.

mod access;
mod backup;
mod checksums;
mod columns;
mod decisions;
mod feeds;
mod folder;
mod jobs;
mod schema;
mod space;

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction};
use thiserror::Error;

pub use self::backup::{Backup, back_up};
use self::checksums::{FEEDS, JOBS};
use self::folder::{BACKUP_DRAFT, DATABASE, Folder, LOG, NEW_DRAFT};
pub(super) use self::jobs::Evidence;
use super::Codec;

type Result<T> = std::result::Result<T, StoreError>;

/// Longer than the pause between two tries at a write.
const LATELY: Duration = Duration::from_secs(5);

pub(super) struct Store {
    /// Readers never wait for the writer's syncs. The writer is closed last, as only it can fold the log in.
    reader: Mutex<Option<Connection>>,
    writer: Mutex<Option<Connection>>,
    last_failed_write: Mutex<Option<Instant>>,
    upkeep: Mutex<space::Upkeep>,
    folder: Folder,
}

/// Why the data directory cannot be used.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum StoreError {
    #[error("another server is using it")]
    InUse,
    #[error("it has schema version {found}, and this build knows only up to version {known}: run the newer Proofhouse")]
    Newer { found: u32, known: usize },
    #[error("its disk is full")]
    Full,
    #[error("{0} is damaged")]
    Damaged(String),
    #[error("{DATABASE} is damaged: {0}")]
    Corrupt(String),
    #[error("{DATABASE} {0}")]
    Incomplete(&'static str),
    #[error("the folder for the copy already has a database, which is never overwritten")]
    Occupied,
    #[error("it has been closed")]
    Closed,
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("SQLite reports: {0}")]
    Database(rusqlite::Error),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Corrupt(error.to_string()),
            _ => Self::Database(error),
        }
    }
}

#[derive(Clone, Copy)]
enum Durability {
    /// It survives a loss of power, as does everything before it.
    Synced,
    /// It survives a crash of the process.
    Written,
}

fn locked(connection: &Mutex<Option<Connection>>) -> Result<MappedMutexGuard<'_, Connection>> {
    MutexGuard::try_map(connection.lock(), Option::as_mut).map_err(|_| StoreError::Closed)
}

/// A row that another refers to, so that its absence is damage too. `what` names it as its reader knows it.
fn required<T>(found: Result<Option<T>>, what: impl FnOnce() -> String) -> Result<T> {
    match found {
        Ok(None) | Err(StoreError::Damaged(_)) => Err(StoreError::Damaged(what())),
        Ok(Some(found)) => Ok(found),
        Err(error) => Err(error),
    }
}

fn create(folder: &Folder, codec: &dyn Codec) -> Result<()> {
    if folder.has(BACKUP_DRAFT)? {
        return Err(StoreError::Incomplete("is not there, as the backup into this folder did not finish"));
    }
    if folder.has(LOG)? {
        return Err(StoreError::Incomplete("is not there, though its -wal file is"));
    }
    folder.create_database(NEW_DRAFT, |draft| {
        let mut connection = folder::connect(draft, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection
            .execute_batch("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")?;
        schema::upgrade(&mut connection, codec)
    })
}

impl Store {
    pub fn open(folder: &Path, codec: &dyn Codec) -> Result<Self> {
        let folder = Folder::lock(folder)?;
        if !folder.has(DATABASE)? {
            create(&folder, codec)?;
        }
        let mut writer = folder::open_database(&folder.path)?;
        writer.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;
             PRAGMA journal_size_limit = 67108864; PRAGMA cell_size_check = ON",
        )?;
        // Every other row is reached from one of these, and is missed if it is not found.
        [JOBS, FEEDS].iter().try_for_each(|table| checksums::verify_structure(&writer, Some(table)))?;
        if (schema::version(&writer)? as usize) < schema::MIGRATIONS.len() {
            tracing::info!("upgrading the data directory, which reads all of it; this may be interrupted");
            folder.make_private();
        }
        schema::upgrade(&mut writer, codec)?;
        let reader = folder::connect(&folder.path.join(DATABASE), OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let (last_failed_write, upkeep) = Default::default();
        let store =
            Self { reader: Some(reader).into(), writer: Some(writer).into(), last_failed_write, upkeep, folder };
        // A rewrite is best done before any call waits for it. If this fails, the next sweep says so.
        _ = store.give_back_space();
        Ok(store)
    }

    /// Leaves everything in the database's one file. Threads that still hold the store get errors from now on.
    pub fn close(&self) -> Result<()> {
        drop(self.reader.lock().take());
        let Some(writer) = self.writer.lock().take() else { return Ok(()) };
        if space::checkpoint(&writer)? {
            tracing::warn!("{LOG} holds changes until the backup or other program that reads the database ends");
        }
        Ok(())
    }

    fn write<T>(&self, durability: Durability, change: impl FnOnce(&Transaction<'_>) -> Result<T>) -> Result<T> {
        let mut writer = locked(&self.writer)?;
        writer.pragma_update(
            None,
            "synchronous",
            match durability {
                Durability::Synced => "FULL",
                Durability::Written => "NORMAL",
            },
        )?;
        let written = writer.transaction().map_err(StoreError::from).and_then(|transaction| {
            let result = change(&transaction)?;
            Ok(transaction.commit().map(|()| result)?)
        });
        // One damaged row does not stop other writes.
        if written.as_ref().is_err_and(|error| !matches!(error, StoreError::Damaged(_))) {
            *self.last_failed_write.lock() = Some(Instant::now());
        }
        written
    }

    /// Whether there is room for a job, and no write has failed lately.
    pub fn is_writable(&self) -> bool {
        self.spare(0).is_ok() && self.last_failed_write.lock().is_none_or(|failed| failed.elapsed() > LATELY)
    }

    /// Everything that `query` reads is of one moment.
    fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        query(&*locked(&self.reader)?.transaction()?)
    }

    /// Makes the disk seem full, or not.
    #[cfg(test)]
    pub fn fill(&self, is_full: bool) {
        let pages = if is_full { 1 } else { 1 << 30 };
        locked(&self.writer).unwrap().pragma_update(None, "max_page_count", pages).unwrap();
    }
}
