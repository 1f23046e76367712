//! What can go wrong with a store, or with one deal in it.

use std::io;
use std::path::PathBuf;

use proofhouse_kernels::Digest;
use thiserror::Error;

use super::timeout::WaitError;
use crate::deal::DealError;
use crate::new_file::WriteError;

/// Why an operation on a store failed.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum StoreError {
    #[error(transparent)]
    Deal(#[from] DealError),
    #[error(transparent)]
    Wait(#[from] WaitError),
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error("cannot make the store {}: {cause}", store.display())]
    CannotCreate { store: PathBuf, cause: io::Error },
    #[error("cannot read the store {}, which adding the first deal makes: {cause}", store.display())]
    CannotList { store: PathBuf, cause: io::Error },
    #[error("cannot find {}: {cause}", path.display())]
    CannotResolve { path: PathBuf, cause: io::Error },
    #[error("cannot remove {}: {cause}", index.display())]
    CannotRemove { index: PathBuf, cause: io::Error },
    #[error("the file is sound, but its index {} is damaged: {cause}", index.display())]
    CannotRepair { index: PathBuf, cause: WriteError },
    #[error("no deal in {} has the id or the file {}", store.display(), name.display())]
    NoSuchDeal { store: PathBuf, name: PathBuf },
    #[error("its id is that of {}: remove that deal first", file.display())]
    IdTaken { file: PathBuf },
    #[error("{} has been added with different contents, and its length and time do not tell which it has now", file.display())]
    AmbiguousFile { file: PathBuf, ids: Vec<Digest> },
    #[error("the deal has just been replaced")]
    Replaced,
}
