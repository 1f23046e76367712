//! The names of the files in a data directory.

pub(super) const DATABASE: &str = "proofhouse.sqlite";
/// SQLite's write-ahead log, which has the latest changes until a checkpoint moves them into the database.
pub(super) const LOG: &str = "proofhouse.sqlite-wal";
/// A new database, until it is complete.
pub(super) const NEW_DRAFT: &str = "proofhouse.sqlite.new";
/// A backup, until it is complete.
pub(super) const BACKUP_DRAFT: &str = "proofhouse.sqlite.unfinished-backup";
