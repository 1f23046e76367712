//! The `bundles` table: publishing, reading and pruning.

use std::time::SystemTime;

use super::checksums::{BUNDLES, FEEDS};
use super::columns::Time;
use super::database::Store;
use super::durability::Durability::{Announced, Written};
use super::error::{Result, StoreError, required};
use super::sql::{Connection, Row};
use super::{feeds, jobs};
use crate::jobs::record::{Attempt, Epilogue};
use crate::jobs::types::{Bundle, Feed, Name, Published, State, random_id};

fn describe(feed: &Name, sequence: u64) -> String {
    format!("bundle {sequence} of feed {feed}")
}

/// Reads the bundle of a verified row, and checks its digest.
pub(super) fn read(connection: Connection<'_>, row: Row<'_>) -> Result<Bundle> {
    let (feed, sequence, digest) = (row.get("feed")?, row.get("sequence")?, row.get::<Vec<u8>>("digest")?);
    let message = connection.value("SELECT message FROM bundles WHERE number = ?", &[&row.get_ref("number")?])?;
    let message = message.filter(|message: &Vec<u8>| blake3::hash(message) == digest[..]);
    let message = message.ok_or_else(|| StoreError::Damaged(describe(&feed, sequence)))?;
    Ok(Bundle { feed, sequence, id: row.get("id")?, message })
}

/// Reads the row of a bundle, unless it has been pruned or is still to come.
fn find_bundle<T>(
    connection: Connection<'_>,
    name: &Name,
    sequence: u64,
    read_row: impl Fn(Row<'_>) -> Result<T>,
) -> Result<Option<T>> {
    let Feed { pruned, latest } = feeds::find(connection, name)?.unwrap_or_default();
    if !(pruned + 1..=latest).contains(&sequence) {
        return Ok(None);
    }
    let found = BUNDLES.find(connection, "feed = ? AND sequence = ?", &[name, &sequence], |row| {
        // A damaged index could lead to another bundle.
        let is_wanted = row.get::<Name>("feed")? == *name && row.get::<u64>("sequence")? == sequence;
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
        epilogues: &[Epilogue],
        now: SystemTime,
    ) -> Result<u64> {
        let digest = blake3::hash(message);
        self.write(Announced, |connection| {
            self.fence(connection, members.iter().map(|&(attempt, _)| attempt))?;
            // Their keys come back in the round trip that reads the feed.
            let epilogues = jobs::StoredEpilogues::insert(connection, epilogues)?;
            // Not `required`, which would blame the feed for damage that those statements met.
            let missing = || StoreError::Damaged(format!("the record of feed {name}"));
            let sequence = feeds::find(connection, name)?.ok_or_else(missing)?.latest + 1;
            FEEDS.update(connection, name, "latest = ?", &[&sequence])?;
            BUNDLES.insert(
                connection,
                "feed, sequence, id, published, message, digest",
                &[name, &sequence, &random_id(), &now, &message, digest.as_bytes()],
            )?;
            let done = |&(attempt, first_claim)| (attempt, State::Done(Some(Published { sequence, first_claim })));
            jobs::end(connection, members.iter().map(done), epilogues, now).map(|()| sequence)
        })
    }

    /// The length of a bundle's message, if it is stored.
    pub fn bundle_bytes(&self, feed: &Name, sequence: u64) -> Result<Option<u64>> {
        let query = "SELECT CAST(length(message) AS BIGINT) FROM bundles WHERE feed = ? AND sequence = ?";
        self.read(|connection| connection.value(query, &[feed, &sequence]))
    }

    /// A bundle, unless it has been pruned or is still to come.
    pub fn bundle(&self, feed: &Name, sequence: u64) -> Result<Option<Bundle>> {
        self.read(|connection| find_bundle(connection, feed, sequence, |row| read(connection, row)))
    }

    /// The id of a bundle that is kept, or of the last that was pruned.
    pub fn bundle_id(&self, feed: &Name, sequence: u64) -> Result<Option<Vec<u8>>> {
        self.read(|connection| match find_bundle(connection, feed, sequence, |row| row.get("id"))? {
            None => FEEDS.find(connection, "name = ? AND pruned = ? AND pruned > 0", &[feed, &sequence], |row| {
                row.get("pruned_id")
            }),
            id => Ok(id),
        })
    }

    /// The one client whose jobs a bundle proves, unless there are several or none.
    pub fn sole_client(&self, feed: &Name, sequence: u64) -> Result<Option<Name>> {
        let query = "SELECT min(client) FROM jobs WHERE feed = ? AND sequence = ? HAVING min(client) = max(client)";
        self.read(|connection| connection.value(query, &[feed, &sequence]))
    }

    /// Deletes one bundle from before `cutoff`, or else some jobs that ended before it. Returns whether it deleted any.
    ///
    /// Bundles are deleted in the order of publishing, even if the clock has jumped, so a feed never has a gap. A job
    /// outlives its bundle, because it says who may read that bundle.
    pub fn prune(&self, cutoff: SystemTime) -> Result<bool> {
        self.write(Written, |connection| {
            let oldest = BUNDLES.find(connection, "number = (SELECT min(number) FROM bundles)", &[], |row| {
                if row.get::<Time>("published")?.0 >= cutoff {
                    return Ok(None);
                }
                let number: i64 = row.get("number")?;
                let feed: Name = row.get("feed")?;
                let sequence: u64 = row.get("sequence")?;
                let id: Vec<u8> = row.get("id")?;
                Ok(Some((number, feed, sequence, id)))
            })?;
            if let Some((number, feed, sequence, id)) = oldest.flatten() {
                connection.execute("DELETE FROM bundles WHERE number = ?", &[&number])?;
                FEEDS.update(connection, &feed, "pruned = ?, pruned_id = ?", &[&sequence, &id])?;
                return Ok(true);
            }
            let old = "attempt IN (SELECT attempt FROM jobs WHERE ended < ?
                AND (sequence IS NULL OR sequence <= (SELECT pruned FROM feeds WHERE name = jobs.feed)) LIMIT 64)";
            Ok(jobs::delete(connection, old, &[&cutoff])? > 0)
        })
    }
}
