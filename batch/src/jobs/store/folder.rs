//! The files of a data directory. Evidence holds providers' data, so only their owner may read them.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use super::error::{Result, StoreError};
use super::file_names::{DATABASE, LOG};
use super::schema;

/// How long to wait for another process's lock, such as a backup's.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// A data directory that no other server or backup writes to.
pub(super) struct Folder {
    pub path: PathBuf,
    /// The operating system releases the lock however the process ends.
    _lock: File,
}

impl Folder {
    /// Locks the folder, creating it if necessary.
    pub fn lock(path: &Path) -> Result<Self> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        builder.mode(0o700);
        builder.recursive(true).create(path)?;
        let lock = create_private(&path.join("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::InUse,
            TryLockError::Error(error) => error.into(),
        })?;
        Ok(Self { path: std::path::absolute(path)?, _lock: lock })
    }

    pub fn has(&self, name: &str) -> io::Result<bool> {
        self.path.join(name).try_exists()
    }

    /// Creates the database atomically: `fill` writes an empty file named `draft`, which is then renamed.
    pub fn create_database(&self, draft: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let draft = self.path.join(draft);
        let file = create_private(&draft)?;
        file.set_len(0)?;
        // After a failure the empty draft stays, to show that a backup did not finish.
        fill(&draft).inspect_err(|_| _ = file.set_len(0))?;
        file.sync_all()?;
        fs::rename(draft, self.path.join(DATABASE))?;
        #[cfg(unix)]
        File::open(&self.path)?.sync_all()?;
        Ok(())
    }

    /// Restricts files that an earlier version created under the user's umask.
    pub fn make_private(&self) {
        #[cfg(unix)]
        for name in [DATABASE, LOG] {
            // This fails harmlessly if another user owns the file, or if there is no log.
            _ = fs::set_permissions(self.path.join(name), fs::Permissions::from_mode(0o600));
        }
    }
}

fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    options.mode(0o600);
    options.write(true).create(true).truncate(false).open(path)
}

pub(super) fn connect(file: &Path, flags: OpenFlags) -> Result<Connection> {
    // SQLite takes a relative path that starts with `file:` for a URI.
    let connection = Connection::open_with_flags(std::path::absolute(file)?, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    Ok(connection)
}

/// Opens a folder's database. One with no tables is refused: it has lost them, and must not be mistaken for a new one.
pub(super) fn open_database(folder: &Path) -> Result<Connection> {
    let file = folder.join(DATABASE);
    let empty = "has no tables, as when it was copied without its -wal file";
    match file.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(StoreError::Incomplete("is not there")),
        Err(error) => return Err(error.into()),
        // SQLite would delete the log of an empty file.
        Ok(metadata) if metadata.len() == 0 => return Err(StoreError::Incomplete(empty)),
        Ok(_) => {}
    }
    let connection = connect(&file, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    if schema::version(&connection)? == 0 { Err(StoreError::Incomplete(empty)) } else { Ok(connection) }
}
