//! The `bundles` table: publishing, reading and pruning.

use std::sync::Arc;
use std::time::SystemTime;

use rusqlite::{Connection, Row};

use super::checksums::{BUNDLES, FEEDS};
use super::columns::Time;
use super::database::Durability::{Synced, Written};
use super::database::Store;
use super::error::{Result, StoreError, required};
use super::{decisions, feeds, jobs};
use crate::jobs::record::Attempt;
use crate::jobs::types::{Bundle, Feed, Name, Published, State, random_id};
use crate::schedule::Decision;

fn describe(feed: &Name, sequence: u64) -> String {
    format!("bundle {sequence} of feed {feed}")
}

/// Reads the bundle of a verified row, and checks its digest.
pub(super) fn read(connection: &Connection, row: &Row<'_>) -> Result<Bundle> {
    let mut query = connection.prepare_cached("SELECT message FROM bundles WHERE number = ?")?;
    let message: Vec<u8> = query.query_one([row.get::<_, i64>("number")?], |row| row.get(0))?;
    let feed = row.get("feed")?;
    let sequence = row.get("sequence")?;
    if blake3::hash(&message) != row.get::<_, Vec<u8>>("digest")?[..] {
        return Err(StoreError::Damaged(describe(&feed, sequence)));
    }
    Ok(Bundle { feed, sequence, id: row.get("id")?, message })
}

/// Reads the row of a bundle, unless it has been pruned or is still to come.
fn find_bundle<T>(
    connection: &Connection,
    name: &Name,
    sequence: u64,
    read_row: impl Fn(&Row<'_>) -> Result<T>,
) -> Result<Option<T>> {
    let Feed { pruned, latest } = feeds::find(connection, name)?.unwrap_or_default();
    if !(pruned + 1..=latest).contains(&sequence) {
        return Ok(None);
    }
    let found = BUNDLES.find(connection, "feed = ? AND sequence = ?", (name, sequence), |row| {
        // A damaged index could lead to another bundle.
        let is_wanted = row.get::<_, Name>("feed")? == *name && row.get::<_, u64>("sequence")? == sequence;
        is_wanted.then(|| read_row(row)).transpose()
    });
    required(found.map(Option::flatten), || describe(name, sequence)).map(Some)
}

impl Store {
    /// Appends a bundle to its feed and ends its jobs, in one transaction. `members` has each job's first claim.
    pub fn publish(
        &self,
        name: &Name,
        message: &[u8],
        members: &[(Attempt, u64)],
        decisions: &[(Attempt, Arc<Decision>)],
        now: SystemTime,
    ) -> Result<u64> {
        let digest = blake3::hash(message);
        self.write(Synced, |connection| {
            let sequence = feeds::find(connection, name)?.ok_or(rusqlite::Error::QueryReturnedNoRows)?.latest + 1;
            FEEDS.update(connection, name, "latest = ?", &[&sequence])?;
            let mut insert = connection.prepare_cached(
                "INSERT INTO bundles (feed, sequence, id, published, message, digest) VALUES (?, ?, ?, ?, ?, ?)",
            )?;
            let number = insert.insert((name, sequence, random_id(), Time(now), message, digest.as_bytes()))?;
            BUNDLES.set_checksum(connection, &number)?;
            for &(attempt, first_claim) in members {
                jobs::end(connection, attempt, &State::Done(Some(Published { sequence, first_claim })), now)?;
            }
            decisions::insert(connection, decisions)?;
            Ok(sequence)
        })
    }

    /// A bundle, unless it has been pruned or is still to come.
    pub fn bundle(&self, feed: &Name, sequence: u64) -> Result<Option<Bundle>> {
        self.read(|connection| find_bundle(connection, feed, sequence, |row| read(connection, row)))
    }

    /// The id of a bundle that is kept, or of the last that was pruned.
    pub fn bundle_id(&self, feed: &Name, sequence: u64) -> Result<Option<Vec<u8>>> {
        self.read(|connection| match find_bundle(connection, feed, sequence, |row| Ok(row.get("id")?))? {
            None => FEEDS.find(connection, "name = ? AND pruned = ? AND pruned > 0", (feed, sequence), |row| {
                Ok(row.get("pruned_id")?)
            }),
            id => Ok(id),
        })
    }

    /// The one client whose jobs a bundle proves, unless there are several or none.
    pub fn sole_client(&self, feed: &Name, sequence: u64) -> Result<Option<Name>> {
        let Ok(sequence) = i64::try_from(sequence) else { return Ok(None) };
        self.read(|connection| {
            let query =
                "SELECT iif(min(client) = max(client), min(client), NULL) FROM jobs WHERE feed = ? AND sequence = ?";
            Ok(connection.prepare_cached(query)?.query_one((feed, sequence), |row| row.get(0))?)
        })
    }

    /// Deletes one bundle from before `cutoff`, or else some jobs that ended before it. Returns whether it deleted any.
    ///
    /// Bundles are deleted in the order of publishing, even if the clock has jumped, so a feed never has a gap. A job
    /// outlives its bundle, because it says who may read that bundle.
    pub fn prune(&self, cutoff: SystemTime) -> Result<bool> {
        self.write(Written, |connection| {
            let oldest = BUNDLES.find(connection, "number = (SELECT min(number) FROM bundles)", [], |row| {
                if row.get::<_, Time>("published")?.0 >= cutoff {
                    return Ok(None);
                }
                let number: i64 = row.get("number")?;
                let feed: Name = row.get("feed")?;
                let sequence: u64 = row.get("sequence")?;
                let id: Vec<u8> = row.get("id")?;
                Ok(Some((number, feed, sequence, id)))
            })?;
            if let Some((number, feed, sequence, id)) = oldest.flatten() {
                connection.prepare_cached("DELETE FROM bundles WHERE number = ?")?.execute([number])?;
                FEEDS.update(connection, &feed, "pruned = ?, pruned_id = ?", &[&sequence, &id])?;
                return Ok(true);
            }
            let jobs = "DELETE FROM jobs WHERE attempt IN (
                SELECT attempt FROM jobs WHERE ended < ?
                AND (sequence IS NULL OR sequence <= (SELECT pruned FROM feeds WHERE name = jobs.feed)) LIMIT 64)";
            Ok(connection.prepare_cached(jobs)?.execute([Time(cutoff)])? > 0)
        })
    }
}
