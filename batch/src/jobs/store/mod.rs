//! The data directory: one SQLite database, which is the only source of truth about jobs, bundles and feeds.
//!
//! Whatever a caller is told of is synced first. The rest is written without waiting, and is redone if power is lost.

mod columns;
mod decisions;
mod feeds;
mod jobs;
mod schema;

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction};
use thiserror::Error;

pub(super) use self::jobs::Evidence;

const DATABASE: &str = "proofhouse.sqlite";

/// New jobs leave this much of the disk free, so that those already taken can still be published.
const RESERVE: u64 = 256 << 20;

/// Longer than the pause between two tries at a write.
const LATELY: Duration = Duration::from_secs(5);

pub(super) struct Store {
    folder: PathBuf,
    /// Readers never wait for the writer's syncs. The writer is closed last, as only it can fold the log in.
    reader: Mutex<Connection>,
    writer: Mutex<Connection>,
    last_failed_write: Mutex<Option<Instant>>,
    /// The system lets go of it however the process ends.
    _lock: File,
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
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("SQLite reports: {0}")]
    Database(rusqlite::Error),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        if error.sqlite_error_code() == Some(ErrorCode::DiskFull) { Self::Full } else { Self::Database(error) }
    }
}

#[derive(Clone, Copy)]
enum Durability {
    /// It survives a loss of power, as does everything before it.
    Synced,
    /// It survives a crash of the process.
    Written,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let mut builder = DirBuilder::new();
        // Evidence holds providers' data.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)?;
        let lock = File::create(folder.join("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::InUse,
            TryLockError::Error(error) => error.into(),
        })?;

        // With no flag for URIs, a path is only a path.
        let open = |flags| Connection::open_with_flags(folder.join(DATABASE), flags | OpenFlags::SQLITE_OPEN_NO_MUTEX);
        let mut writer = open(OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        writer.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;
             PRAGMA journal_size_limit = 67108864",
        )?;
        schema::migrate(&mut writer, schema::MIGRATIONS)?;
        let reader = open(OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        Ok(Self {
            folder: folder.into(),
            reader: reader.into(),
            writer: writer.into(),
            last_failed_write: None.into(),
            _lock: lock,
        })
    }

    fn write<T>(
        &self,
        durability: Durability,
        change: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let mut writer = self.writer.lock();
        writer.pragma_update(
            None,
            "synchronous",
            match durability {
                Durability::Synced => "FULL",
                Durability::Written => "NORMAL",
            },
        )?;
        let written = writer.transaction().and_then(|transaction| {
            let result = change(&transaction)?;
            transaction.commit().map(|()| result)
        });
        Ok(written.inspect_err(|_| *self.last_failed_write.lock() = Some(Instant::now()))?)
    }

    /// Whether there is room for a job, and no write has failed lately.
    pub fn is_writable(&self) -> bool {
        self.spare(0).is_ok() && self.last_failed_write.lock().is_none_or(|failed| failed.elapsed() > LATELY)
    }

    /// Everything that `query` reads is of one moment.
    fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        Ok(query(&*self.reader.lock().transaction()?)?)
    }

    /// Refuses this many more bytes of evidence if they, and their copy in the log, would eat into the reserve.
    fn spare(&self, bytes: usize) -> Result<(), StoreError> {
        if fs4::available_space(&self.folder)? < RESERVE + 2 * bytes as u64 { Err(StoreError::Full) } else { Ok(()) }
    }

    /// Makes the disk seem full, or not.
    #[cfg(test)]
    pub fn fill(&self, is_full: bool) {
        self.writer.lock().pragma_update(None, "max_page_count", if is_full { 1 } else { 1 << 30 }).unwrap();
    }
}
