//! The file that a deal stores, and how it is opened and read.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use proofhouse_kernels::Digest;
use proofhouse_ledger::rules::storage::{LEAF_BYTES, StorageClaim};

use super::error::DealError;

/// A file, and the root of its tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deal {
    /// The ledger's id for the deal. Until that is known, the root stands in for it.
    pub id: Digest,
    /// The root of its tree.
    pub root: Digest,
    /// The absolute path of its file.
    pub path: PathBuf,
    /// The file's length and modification time when it was hashed.
    pub stamp: FileStamp,
}

/// The metadata that shows, without reading a file, that it may have changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp {
    /// Its length.
    pub bytes: u64,
    /// When it was last written, since 1970.
    pub modified: Option<Duration>,
}

impl Deal {
    /// The claim that this deal's provider answered a round.
    pub fn claim(&self, beacon: Digest, round: u32, challenges: u8) -> StorageClaim {
        StorageClaim { deal_id: self.id, root: self.root, size: self.stamp.leaves(), challenges, round, beacon }
    }

    /// Whether the file may have been written to since it was hashed. It is an error if it is gone or has another length.
    pub(crate) fn may_have_changed(&self) -> Result<bool, DealError> {
        self.open().map(|(_, stamp)| stamp != self.stamp)
    }

    pub(super) fn open(&self) -> Result<(File, FileStamp), DealError> {
        let (file, stamp) = open_regular_file(&self.path)?;
        if stamp.bytes != self.stamp.bytes {
            return Err(DealError::Resized { expected: self.stamp.bytes, found: stamp.bytes });
        }
        Ok((file, stamp))
    }
}

impl FileStamp {
    pub(super) fn of(file: &File) -> Result<Self, DealError> {
        let metadata = file.metadata().map_err(DealError::Unreadable)?;
        Ok(Self { bytes: metadata.len(), modified: modification_time(&metadata) })
    }

    /// How many leaves a file of this length has. An empty file has one.
    pub fn leaves(self) -> u64 {
        self.bytes.div_ceil(LEAF_BYTES as u64).max(1)
    }
}

fn modification_time(metadata: &Metadata) -> Option<Duration> {
    metadata.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()
}

/// A path in the form that a deal keeps: absolute, with no link or `..` among its folders. The file itself may be a link,
/// and need not exist.
pub(crate) fn resolve_path(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !path.is_dir() => Ok(resolve_path(folder)?.join(name)),
        _ => path.canonicalize(),
    }
}

/// The file's type is checked first, since opening a pipe would wait for its writer.
pub(super) fn open_regular_file(path: &Path) -> Result<(File, FileStamp), DealError> {
    if !path.metadata().map_err(DealError::Unreadable)?.is_file() {
        return Err(DealError::NotAFile);
    }
    let file = File::open(path).map_err(DealError::Unreadable)?;
    let stamp = FileStamp::of(&file)?;
    Ok((file, stamp))
}

pub(super) fn read_at(mut file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(bytes)
}
