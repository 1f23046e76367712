//! Writing a file atomically.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use thiserror::Error;

/// A file that appears whole or not at all. Make it before any long work, which then cannot be lost to a bad path.
pub struct NewFile {
    path: PathBuf,
    mode: u32,
    may_replace: bool,
}

/// Why a file cannot be written.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum WriteError {
    #[error("{} exists, and is never overwritten", .0.display())]
    Exists(PathBuf),
    #[error("cannot write {}: it is not the name of a file", .0.display())]
    NotAFileName(PathBuf),
    #[error("cannot write {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl NewFile {
    /// A file with the usual permissions, which may replace an older one.
    pub fn public(path: &Path) -> Result<Self, WriteError> {
        Self { path: path.into(), mode: 0o666, may_replace: true }.checked()
    }

    /// A file with the usual permissions, which replaces no other.
    pub fn exclusive(path: &Path) -> Result<Self, WriteError> {
        Self { path: path.into(), mode: 0o666, may_replace: false }.checked()
    }

    /// A file that only its owner can read, and that replaces no other.
    pub fn secret(path: &Path) -> Result<Self, WriteError> {
        Self { path: path.into(), mode: 0o600, may_replace: false }.checked()
    }

    /// Writes the file, and returns once it is on the disk.
    pub fn write(self, bytes: &[u8]) -> Result<(), WriteError> {
        self.write_parts(&[bytes])
    }

    pub(crate) fn write_parts(self, parts: &[&[u8]]) -> Result<(), WriteError> {
        self.write_and_rename(parts).map_err(|cause| WriteError::Io { path: self.path, cause })
    }

    fn checked(self) -> Result<Self, WriteError> {
        if !self.may_replace && self.path.symlink_metadata().is_ok() {
            return Err(WriteError::Exists(self.path));
        }
        // Whoever gives `-` means standard output, and would not look for a file of that name.
        if self.path == Path::new("-") || self.path.is_dir() {
            return Err(WriteError::NotAFileName(self.path));
        }
        // This trial file is deleted at once, so that interrupting the caller's work leaves nothing behind.
        match self.temporary_file() {
            Ok(_) => Ok(self),
            Err(cause) => Err(WriteError::Io { path: self.path, cause }),
        }
    }

    fn write_and_rename(&self, parts: &[&[u8]]) -> io::Result<()> {
        let mut temporary = self.temporary_file()?;
        for part in parts {
            temporary.write_all(part)?;
        }
        temporary.as_file().sync_all()?;
        if self.may_replace {
            temporary.persist(&self.path)?;
        } else {
            temporary.persist_noclobber(&self.path)?;
        }
        #[cfg(unix)]
        std::fs::File::open(self.folder())?.sync_all()?;
        Ok(())
    }

    fn temporary_file(&self) -> io::Result<NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(self.mode));
        builder.tempfile_in(self.folder())
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."))
    }
}
