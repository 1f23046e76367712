//! A provider's file as a storage deal: hashed once into a small index, and then read a few leaves at a time.
//!
//! Nothing here writes to a data file.

mod hashing;
mod index;

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use proofhouse_verifier::rules::storage::{LEAF_BYTES, StorageClaim};
use proofhouse_verifier::{Digest, Rejection};
use thiserror::Error;

pub use self::hashing::hash_file;
pub use self::index::{Index, SavedIndex};

/// A file, and its tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deal {
    /// The ledger's name for the deal.
    pub id: Digest,
    /// The root of its tree.
    pub root: Digest,
    /// Its file, from the root of the file system.
    pub path: PathBuf,
    /// What the file was like when it was hashed.
    pub stamp: Stamp,
}

/// What shows, with no reading, that a file may have changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// Its length.
    pub bytes: u64,
    /// When it was last written, since 1970.
    pub modified: Option<Duration>,
}

/// Why a deal cannot be added or answered. The caller knows which deal and which file.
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
    InUse,
    #[error("the file was cut short while it was being read")]
    CutShort,
    #[error("its index cannot be read: {0}")]
    UnreadableIndex(io::Error),
    #[error("its index {} is damaged", .0.display())]
    DamagedIndex(PathBuf),
    #[error("its index has format version {0}, and this build knows only version {VERSION}", VERSION = index::VERSION)]
    UnknownVersion(u32),
    #[error("{0}")]
    Rule(#[from] Rejection),
    #[error("hashing was stopped")]
    Stopped,
}

impl DealError {
    /// From reading bytes that the file had when it was opened.
    fn from_read(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::CutShort } else { Self::Unreadable(error) }
    }
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        let modified = metadata.modified().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        Self { bytes: metadata.len(), modified }
    }

    /// The leaves of such a file. One of no bytes still makes a leaf.
    pub fn leaves(self) -> u64 {
        self.bytes.div_ceil(LEAF_BYTES as u64).max(1)
    }
}

/// A path as a deal keeps it: from the root, through no link or `..`, but for its last part, which need not exist.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !path.is_dir() => Ok(resolve(folder)?.join(name)),
        _ => path.canonicalize(),
    }
}

/// The kind of file is looked at first, since opening a pipe would wait for its writer.
fn open(path: &Path) -> Result<(File, Stamp), DealError> {
    if !path.metadata().map_err(DealError::Unreadable)?.is_file() {
        return Err(DealError::NotAFile);
    }
    let opened = File::open(path).and_then(|file| Ok((Stamp::of(&file.metadata()?), file)));
    opened.map(|(stamp, file)| (file, stamp)).map_err(DealError::Unreadable)
}

fn read_at(mut file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(bytes)
}

impl Deal {
    /// The claim that this deal's provider answered a round.
    pub fn claim(&self, beacon: Digest, round: u32, challenges: u8) -> StorageClaim {
        StorageClaim { deal_id: self.id, root: self.root, size: self.stamp.leaves(), challenges, round, beacon }
    }

    /// Whether the file may have been written to since it was hashed. It is an error if it is gone or has another length.
    pub fn is_touched(&self) -> Result<bool, DealError> {
        self.open().map(|(_, stamp)| stamp != self.stamp)
    }

    fn open(&self) -> Result<(File, Stamp), DealError> {
        let (expected, (file, stamp)) = (self.stamp.bytes, open(&self.path)?);
        if stamp.bytes == expected {
            Ok((file, stamp))
        } else {
            Err(DealError::Resized { expected, found: stamp.bytes })
        }
    }
}
