//! The files of a data directory. Evidence holds providers' data, so only their owner may read them.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use super::{Result, StoreError, schema};

pub(super) const DATABASE: &str = "proofhouse.sqlite";
/// SQLite's write-ahead log, which has the latest changes until a checkpoint moves them into the database.
pub(super) const LOG: &str = "proofhouse.sqlite-wal";
/// A database has one of these names until it is whole.
pub(super) const NEW_DRAFT: &str = "proofhouse.sqlite.new";
pub(super) const BACKUP_DRAFT: &str = "proofhouse.sqlite.unfinished-backup";

/// How long to wait for another process's lock, such as a backup's.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// A data directory that no other server or backup writes to.
pub(super) struct Folder {
    pub path: PathBuf,
    /// The system lets go of it however the process ends.
    _lock: File,
}

impl Folder {
    /// Makes it if need be.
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

    /// Makes the database, whole or not at all. `fill` is given an empty file.
    pub fn create_database(&self, draft: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let draft = self.path.join(draft);
        let file = create_private(&draft)?;
        file.set_len(0)?;
        // Emptied, it takes no room, and still shows that a backup did not finish.
        fill(&draft).inspect_err(|_| _ = file.set_len(0))?;
        file.sync_all()?;
        fs::rename(draft, self.path.join(DATABASE))?;
        #[cfg(unix)]
        File::open(&self.path)?.sync_all()?;
        Ok(())
    }

    /// For files that were made under the user's umask.
    pub fn make_private(&self) {
        #[cfg(unix)]
        for name in [DATABASE, LOG] {
            // Only their owner can, and there may be no log.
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

/// Opens a folder's database. One with no tables has lost them, and must not pass for that of a new server.
pub(super) fn open_database(folder: &Path) -> Result<Connection> {
    let (file, empty) = (folder.join(DATABASE), "has no tables, as when it was copied without its -wal file");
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
