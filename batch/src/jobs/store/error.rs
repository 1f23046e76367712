//! The store's errors.

use std::io;

use rusqlite::ErrorCode;
use thiserror::Error;

use super::file_names::DATABASE;

pub(super) type Result<T> = std::result::Result<T, StoreError>;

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

/// For a row that must exist because another refers to it. If it is missing or damaged, the error calls it `what`.
pub(super) fn required<T>(found: Result<Option<T>>, what: impl FnOnce() -> String) -> Result<T> {
    match found {
        Ok(None) | Err(StoreError::Damaged(_)) => Err(StoreError::Damaged(what())),
        Ok(Some(found)) => Ok(found),
        Err(error) => Err(error),
    }
}
