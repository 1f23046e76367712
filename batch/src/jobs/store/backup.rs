//! Makes a consistent copy of a data directory, even while a server is using it.

use std::path::Path;

use rusqlite::OpenFlags;
use rusqlite::types::ValueRef;

use super::checksums::{self, BUNDLES, JOBS, TABLES, printable};
use super::error::{Result, StoreError};
use super::file_names::{BACKUP_DRAFT, DATABASE, LOG};
use super::folder::{self, Folder};
use super::sql::{Connection, Row};
use super::{bundles, parts, schema};
use crate::jobs::record::EvidenceId;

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

/// Copies the data in `from` to the folder `to`, which is created if necessary, and then checks the copy for damage.
///
/// The copy keeps its schema version, so the release that wrote the data can open it.
pub fn back_up(from: &Path, to: &Path) -> Result<Backup> {
    let source = folder::open_database(from)?;
    let to = Folder::lock(to)?;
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
    if (schema::WITH_CHECKSUMS..=schema::MIGRATIONS.len() as u32).contains(&schema::version(&copy)?) {
        damage.extend(damaged_rows(Connection::Sqlite(&copy))?);
    }
    let count = |table| copy.query_one(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0));
    Ok(Backup { jobs: count("jobs")?, bundles: count("bundles")?, damage })
}

fn damaged_rows(connection: Connection<'_>) -> Result<Vec<StoreError>> {
    let verify_parts = |job: Row<'_>| {
        let Some(evidence) = job.get::<Option<EvidenceId>>("evidence")? else { return Ok(()) };
        let what = format!(
            "the stored copy of the checks of job {} of client {}",
            printable(job, "id"),
            printable(job, "client")
        );
        let stored = (0..).map_while(|number| parts::find(connection, evidence, number).transpose());
        parts::verified(stored, job.get("fingerprint")?, what).try_for_each(|part| part.map(drop))
    };
    let mut damage = Vec::new();
    for table in TABLES {
        table.select_unverified(connection, "true", &[], |row| {
            let verified = table.verify(row).and_then(|()| match table.name {
                name if name == JOBS.name => verify_parts(row),
                name if name == BUNDLES.name => bundles::read(connection, row).map(drop),
                _ => Ok(()),
            });
            damage.extend(verified.err());
            Ok(())
        })?;
    }
    Ok(damage)
}
