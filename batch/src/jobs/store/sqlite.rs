//! A data directory's database: opening and closing it, and its transactions.

use std::path::Path;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rusqlite::{Connection, OpenFlags};

use super::checksums::{self, FEEDS, JOBS};
use super::durability::Durability;
use super::error::{Result, StoreError};
use super::file_names::{BACKUP_DRAFT, DATABASE, LOG, NEW_DRAFT};
use super::folder::{self, Folder};
use super::{schema, space};
use crate::jobs::codec::Codec;

pub(super) struct Sqlite {
    /// A separate connection, so that reads never wait for a sync. It is closed first: only the writer can checkpoint.
    reader: Mutex<Option<Connection>>,
    writer: Mutex<Option<Connection>>,
    reclaimer: Mutex<space::SpaceReclaimer>,
    folder: Folder,
}

fn locked(connection: &Mutex<Option<Connection>>) -> Result<MappedMutexGuard<'_, Connection>> {
    MutexGuard::try_map(connection.lock(), Option::as_mut).map_err(|_| StoreError::Closed)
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

impl Sqlite {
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
        // Every other row is reached from these two tables, so its loss shows when it is looked up.
        for table in [&JOBS, &FEEDS] {
            checksums::verify_structure(&writer, Some(table))?;
        }
        if (schema::version(&writer)? as usize) < schema::MIGRATIONS.len() {
            tracing::info!("upgrading the data directory, which reads all of it; this may be interrupted");
            folder.make_private();
        }
        schema::upgrade(&mut writer, codec)?;
        let reader = folder::connect(&folder.path.join(DATABASE), OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let store =
            Self { reader: Some(reader).into(), writer: Some(writer).into(), reclaimer: Mutex::default(), folder };
        // Do any pending rewrite now, before calls could be blocked by it. If it fails, the next cleanup logs the error.
        _ = store.reclaim_space();
        Ok(store)
    }

    /// Checkpoints the log into the database file, and closes it. Threads that still hold the store then get errors.
    pub fn close(&self) -> Result<()> {
        drop(self.reader.lock().take());
        let Some(writer) = self.writer.lock().take() else { return Ok(()) };
        if space::checkpoint(&writer)? {
            tracing::warn!("{LOG} holds changes until the backup or other program that reads the database ends");
        }
        Ok(())
    }

    /// Makes a change in one transaction.
    pub fn write<T>(&self, durability: Durability, change: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let mut writer = locked(&self.writer)?;
        writer.pragma_update(None, "synchronous", if durability == Durability::Written { "NORMAL" } else { "FULL" })?;
        let transaction = writer.transaction()?;
        let result = change(&transaction)?;
        transaction.commit()?;
        Ok(result)
    }

    /// Fails if storing this many more bytes of evidence would use the disk's reserve.
    pub fn check_space(&self, bytes: usize) -> Result<()> {
        let shortfall = space::shortfall(&self.folder.path, bytes)?;
        if shortfall == 0 || shortfall <= self.read(space::free_bytes)? { Ok(()) } else { Err(StoreError::Full) }
    }

    pub fn usage(&self) -> Result<space::Usage> {
        self.read(|connection| space::usage(connection, &self.folder.path))
    }

    /// Returns the space of deleted rows to the file system. Call it periodically.
    pub fn reclaim_space(&self) -> Result<()> {
        let writer = locked(&self.writer)?;
        self.reclaimer.lock().run(&writer, &self.folder.path)
    }

    /// Runs `query` on one consistent snapshot.
    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        query(&*locked(&self.reader)?.transaction()?)
    }

    /// Makes the disk seem full, or not.
    #[cfg(test)]
    pub fn simulate_full_disk(&self, is_full: bool) {
        let pages = if is_full { 1 } else { 1 << 30 };
        locked(&self.writer).unwrap().pragma_update(None, "max_page_count", pages).unwrap();
    }
}
