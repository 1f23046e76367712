//! Disk space: the reserve that new jobs must leave, and reclaiming the space of deleted rows.
//!
//! With `auto_vacuum`, a commit leaves no page free, and the next checkpoint shortens the file. A database that was made
//! without it keeps its free pages until it has been rewritten.

use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;

use super::error::Result;
use super::folder::BUSY_TIMEOUT;

/// New jobs leave this much of the disk free, so that those already taken can still be published.
const RESERVE: u64 = 256 << 20;

/// Returns the space of deleted rows to the file system.
#[derive(Default)]
pub(super) struct SpaceReclaimer {
    /// The writer's count of changed rows at the last run.
    changes: u64,
    /// The size of the data when a rewrite was last tried.
    tried_at: Option<u64>,
}

fn pragma(connection: &Connection, name: &str) -> Result<u64> {
    Ok(connection.pragma_query_value(None, name, |row| row.get(0))?)
}

/// The bytes of the database's unused pages.
pub(super) fn free_bytes(connection: &Connection) -> Result<u64> {
    Ok(pragma(connection, "freelist_count")? * pragma(connection, "page_size")?)
}

/// How full a data directory is.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// The database's pages that are in use.
    pub data_bytes: u64,
    /// What its disk has free.
    pub disk_free_bytes: u64,
}

pub(super) fn usage(connection: &Connection, folder: &Path) -> Result<Usage> {
    Ok(Usage { data_bytes: used_bytes(connection)?, disk_free_bytes: fs4::available_space(folder)? })
}

fn used_bytes(connection: &Connection) -> Result<u64> {
    Ok(pragma(connection, "page_count")? * pragma(connection, "page_size")? - free_bytes(connection)?)
}

/// Moves the log into the database and empties it. Returns whether a reader kept it from finishing.
pub(super) fn checkpoint(writer: &Connection) -> Result<bool> {
    Ok(writer.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?)
}

/// How many bytes the disk lacks to hold the reserve, `bytes` more of evidence, and their copy in the log.
pub(super) fn shortfall(folder: &Path, bytes: usize) -> Result<u64> {
    Ok((RESERVE + 2 * bytes as u64).saturating_sub(fs4::available_space(folder)?))
}

impl SpaceReclaimer {
    /// SQLite checkpoints by itself while rows keep changing. This makes the last checkpoint once they have stopped.
    pub fn run(&mut self, writer: &Connection, folder: &Path) -> Result<()> {
        let is_idle = self.changes == writer.total_changes();
        self.changes = writer.total_changes();
        if self.turn_on_auto_vacuum(writer, folder)? || is_idle {
            // A backup may read for minutes, and no write must wait for it.
            writer.busy_timeout(Duration::ZERO)?;
            let result = checkpoint(writer);
            writer.busy_timeout(BUSY_TIMEOUT)?;
            result?;
        }
        Ok(())
    }

    /// Rewrites the database, which needs space for two more copies of the data. Returns whether it tried.
    fn turn_on_auto_vacuum(&mut self, writer: &Connection, folder: &Path) -> Result<bool> {
        if pragma(writer, "auto_vacuum")? != 0 {
            return Ok(false);
        }
        let bytes = used_bytes(writer)?;
        let would_fail_again = self.tried_at.is_some_and(|tried_at| bytes > tried_at / 2);
        if would_fail_again || fs4::available_space(folder)? < 2 * bytes {
            return Ok(false);
        }
        self.tried_at = Some(bytes);
        tracing::info!(bytes, "rewriting the database once, so that it shrinks when rows are deleted");
        if let Err(error) = writer.execute_batch("PRAGMA auto_vacuum = FULL; VACUUM") {
            tracing::warn!(%error, "cannot rewrite the database, so its free pages are only reused for now");
        }
        Ok(true)
    }
}
