//! Room on the disk: the reserve that new jobs leave, and giving back what deleted rows took.
//!
//! With `auto_vacuum`, a commit leaves no page free, and the next checkpoint shortens the file. A database that was made
//! without it keeps its free pages until it has been rewritten.

use std::time::Duration;

use rusqlite::Connection;

use super::folder::BUSY_TIMEOUT;
use super::{Result, Store, StoreError, locked};

/// New jobs leave this much of the disk free, so that those already taken can still be published.
const RESERVE: u64 = 256 << 20;

/// What [`Store::give_back_space`] remembers between calls.
#[derive(Default)]
pub(super) struct Upkeep {
    /// The rows that had been changed by the last call.
    changes: u64,
    /// The size of the data at the last try at a rewrite.
    tried_at: Option<u64>,
}

fn pragma(connection: &Connection, name: &str) -> Result<u64> {
    Ok(connection.pragma_query_value(None, name, |row| row.get(0))?)
}

fn free_bytes(connection: &Connection) -> Result<u64> {
    Ok(pragma(connection, "freelist_count")? * pragma(connection, "page_size")?)
}

/// Moves the log into the database and empties it. Returns whether a reader kept it from finishing.
pub(super) fn checkpoint(writer: &Connection) -> Result<bool> {
    Ok(writer.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?)
}

impl Store {
    /// Refuses this many more bytes of evidence if they, and their copy in the log, would eat into the reserve.
    pub(super) fn spare(&self, bytes: usize) -> Result<()> {
        let lacking = (RESERVE + 2 * bytes as u64).saturating_sub(fs4::available_space(&self.folder.path)?);
        if lacking == 0 || lacking <= self.read(free_bytes)? { Ok(()) } else { Err(StoreError::Full) }
    }

    /// Call it every so often. While rows change, SQLite makes its own checkpoints; this makes the last.
    pub fn give_back_space(&self) -> Result<()> {
        let (writer, mut upkeep) = (locked(&self.writer)?, self.upkeep.lock());
        let is_idle = std::mem::replace(&mut upkeep.changes, writer.total_changes()) == writer.total_changes();
        if self.turn_on_auto_vacuum(&writer, &mut upkeep)? || is_idle {
            // A backup may read for minutes, and no write must wait for it.
            writer.busy_timeout(Duration::ZERO)?;
            let made = checkpoint(&writer);
            writer.busy_timeout(BUSY_TIMEOUT)?;
            made?;
        }
        Ok(())
    }

    /// Returns whether it tried. It takes a rewrite, which needs room for a temporary copy of the data and one in the log.
    fn turn_on_auto_vacuum(&self, writer: &Connection, upkeep: &mut Upkeep) -> Result<bool> {
        if pragma(writer, "auto_vacuum")? != 0 {
            return Ok(false);
        }
        let bytes = pragma(writer, "page_count")? * pragma(writer, "page_size")? - free_bytes(writer)?;
        let would_fail_again = upkeep.tried_at.is_some_and(|tried_at| bytes > tried_at / 2);
        if would_fail_again || fs4::available_space(&self.folder.path)? < 2 * bytes {
            return Ok(false);
        }
        upkeep.tried_at = Some(bytes);
        tracing::info!(bytes, "rewriting the database once, so that it shrinks when rows are deleted");
        if let Err(error) = writer.execute_batch("PRAGMA auto_vacuum = FULL; VACUUM") {
            tracing::warn!(%error, "cannot rewrite the database, so its free pages are only reused for now");
        }
        Ok(true)
    }
}
