//! The store's errors.

use std::error::Error as _;
use std::io;

use rusqlite::ErrorCode;
use thiserror::Error;
use tokio_postgres::error::SqlState;

use super::file_names::DATABASE;

pub(super) type Result<T> = std::result::Result<T, StoreError>;

/// SQLite names no constraint but in its message.
const SAME_JOB: &str = "UNIQUE constraint failed: jobs.client, jobs.id";

/// Why the database cannot be used.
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
    #[error("the database already has feeds, which are never overwritten")]
    HasFeeds,
    #[error("another server has changed the job meanwhile")]
    Stale,
    #[error("part of the upload was lost, so it must be sent again")]
    UploadLost,
    #[error("it has been closed")]
    Closed,
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("SQLite reports: {0}")]
    Database(rusqlite::Error),
    #[error("PostgreSQL: {0}")]
    Postgres(String),
}

impl StoreError {
    /// Whether it says nothing about any job, and may pass by itself.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.as_db_error() {
            Some(error) if *error.code() == SqlState::DISK_FULL => Self::Full,
            Some(error) if [SqlState::DATA_CORRUPTED, SqlState::INDEX_CORRUPTED].contains(error.code()) => {
                Self::Damaged(format!("a page of PostgreSQL's ({})", error.message()))
            }
            // Another server has stored the same job, or judged it.
            Some(error) if matches!(error.constraint(), Some("jobs_client_id_key" | "verdicts_pkey")) => Self::Stale,
            Some(error) => Self::Postgres(error.message().into()),
            None => Self::Postgres(error.source().map_or(error.to_string(), |cause| format!("{error}: {cause}"))),
        }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Corrupt(error.to_string()),
            _ if error.to_string() == SAME_JOB => Self::Stale,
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
