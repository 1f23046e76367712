//! A copy of a data directory at one moment, whether or not a server is using it.

use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Row};

use super::checksums::{self, BUNDLES, JOBS, TABLES, shown};
use super::folder::{self, BACKUP_DRAFT, DATABASE, Folder, LOG};
use super::{Evidence, Result, StoreError, feeds, jobs, schema};

/// What a copy holds.
#[derive(Debug)]
pub struct Backup {
    /// Its jobs, ended or not.
    pub jobs: u64,
    /// The bundles of all its feeds.
    pub bundles: u64,
    /// Each thing that is damaged. The rest is good, so the copy is kept.
    pub damage: Vec<StoreError>,
}

/// Copies the data in `from` to the folder `to`, which is made if need be, and then reads the copy through.
///
/// The copy keeps the version of its tables, so the release that wrote them opens it.
pub fn back_up(from: &Path, to: &Path) -> Result<Backup> {
    let (source, to) = (folder::open_database(from)?, Folder::lock(to)?);
    if to.has(DATABASE)? || to.has(LOG)? {
        return Err(StoreError::Occupied);
    }
    to.create_database(BACKUP_DRAFT, |draft| {
        source.execute("VACUUM INTO ?", [ValueRef::Text(draft.as_os_str().as_encoded_bytes())])?;
        Ok(())
    })?;
    drop(source);

    let copy = folder::connect(&to.path.join(DATABASE), OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut damage = Vec::from_iter(checksums::verify_structure(&copy, None).err());
    if schema::version(&copy)? as usize == schema::MIGRATIONS.len() {
        damage.extend(damaged_rows(&copy)?);
    }
    let count = |table| copy.query_one(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0));
    Ok(Backup { jobs: count("jobs")?, bundles: count("bundles")?, damage })
}

fn damaged_rows(connection: &Connection) -> Result<Vec<StoreError>> {
    let verify_parts = |job: &Row<'_>| {
        let Some(evidence) = job.get::<_, Option<Evidence>>("evidence")? else { return Ok(()) };
        let what =
            format!("the stored copy of the checks of job {} of client {}", shown(job, "id"), shown(job, "client"));
        let parts = (0..).map_while(|number| jobs::part(connection, evidence, number).transpose());
        jobs::verified(parts, job.get("fingerprint")?, what).try_for_each(|part| part.map(drop))
    };
    let mut damage = Vec::new();
    for table in TABLES {
        table.select_unverified(connection, "true", [], |row| {
            let verified = table.verify(row).and_then(|()| match table.name {
                name if name == JOBS.name => verify_parts(row),
                name if name == BUNDLES.name => feeds::bundle(connection, row).map(drop),
                _ => Ok(()),
            });
            damage.extend(verified.err());
            Ok(())
        })?;
    }
    Ok(damage)
}
