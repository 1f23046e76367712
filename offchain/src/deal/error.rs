//! What can go wrong with a deal's file or its index.

use std::io;
use std::path::PathBuf;

use proofhouse_ledger::Rejection;
use thiserror::Error;

/// Why a deal cannot be added or answered. The messages leave it to the caller to name the deal and its file.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum DealError {
    #[error("the file cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("it is not a regular file")]
    NotAFile,
    #[error("the file has {found} bytes, and had {expected} when it was added")]
    Resized { expected: u64, found: u64 },
    #[error("the file has changed, in the 4,096 bytes from byte {offset}")]
    Changed { offset: u64 },
    #[error("the file was written to while it was being hashed")]
    WrittenWhileHashed,
    #[error("the file was truncated while it was being read")]
    Truncated,
    #[error("its index cannot be read: {0}")]
    UnreadableIndex(io::Error),
    #[error("its index {} is damaged", .0.display())]
    DamagedIndex(PathBuf),
    #[error("its index has format version {found}, and this build knows only version {known}")]
    UnknownVersion { found: u32, known: u32 },
    #[error(transparent)]
    Rule(#[from] Rejection),
    #[error("hashing was stopped")]
    Stopped,
}

impl DealError {
    /// For a failed read of bytes that the file had when it was opened.
    pub(super) fn from_read(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Truncated } else { Self::Unreadable(error) }
    }
}
