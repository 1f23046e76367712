//! Feeds and their bundles.

use std::sync::Arc;
use std::time::SystemTime;

use rusqlite::{Connection, Row};

use super::Durability::{Synced, Written};
use super::checksums::{BUNDLES, FEEDS};
use super::columns::Time;
use super::{Result, Store, StoreError, decisions, jobs, required};
use crate::jobs::entry::Attempt;
use crate::jobs::types::random_id;
use crate::jobs::{Bundle, Feed, Name, Published, State};
use crate::schedule::Decision;

fn feed(connection: &Connection, name: &Name) -> Result<Option<Feed>> {
    FEEDS
        .find(connection, "name = ?", [name], |row| Ok(Feed { pruned: row.get("pruned")?, latest: row.get("latest")? }))
}

/// Starts a feed, unless it has been started.
pub(super) fn create(connection: &Connection, name: &Name) -> Result<()> {
    if feed(connection, name)?.is_some() {
        return Ok(());
    }
    connection.prepare_cached("INSERT INTO feeds (name) VALUES (?)")?.execute([name])?;
    FEEDS.set_checksum(connection, name)
}

fn describe(feed: &Name, sequence: u64) -> String {
    format!("bundle {sequence} of feed {feed}")
}

/// The bundle of a row whose checksum is good.
pub(super) fn bundle(connection: &Connection, row: &Row<'_>) -> Result<Bundle> {
    let mut query = connection.prepare_cached("SELECT message FROM bundles WHERE number = ?")?;
    let message: Vec<u8> = query.query_one([row.get::<_, i64>("number")?], |row| row.get(0))?;
    let (feed, sequence) = (row.get("feed")?, row.get("sequence")?);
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
    read: impl Fn(&Row<'_>) -> Result<T>,
) -> Result<Option<T>> {
    let Feed { pruned, latest } = feed(connection, name)?.unwrap_or_default();
    if !(pruned + 1..=latest).contains(&sequence) {
        return Ok(None);
    }
    let found = BUNDLES.find(connection, "feed = ? AND sequence = ?", (name, sequence), |row| {
        // A damaged index could lead to another bundle.
        let is_wanted = row.get::<_, Name>("feed")? == *name && row.get::<_, u64>("sequence")? == sequence;
        is_wanted.then(|| read(row)).transpose()
    });
    required(found.map(Option::flatten), || describe(name, sequence)).map(Some)
}

impl Store {
    /// Gives a bundle its feed's next number and ends its jobs, all or none. Each job comes with its first claim.
    pub fn publish(
        &self,
        name: &Name,
        message: &[u8],
        members: &[(Attempt, u64)],
        why: &[(Attempt, Arc<Decision>)],
        now: SystemTime,
    ) -> Result<u64> {
        let digest = blake3::hash(message);
        self.write(Synced, |connection| {
            let sequence = feed(connection, name)?.ok_or(rusqlite::Error::QueryReturnedNoRows)?.latest + 1;
            FEEDS.update(connection, name, "latest = ?", &[&sequence])?;
            let mut insert = connection.prepare_cached(
                "INSERT INTO bundles (feed, sequence, id, published, message, digest) VALUES (?, ?, ?, ?, ?, ?)",
            )?;
            let number = insert.insert((name, sequence, random_id(), Time(now), message, digest.as_bytes()))?;
            BUNDLES.set_checksum(connection, &number)?;
            for &(attempt, first_claim) in members {
                jobs::end(connection, attempt, &State::Done(Some(Published { sequence, first_claim })), now)?;
            }
            decisions::keep(connection, why).map(|()| sequence)
        })
    }

    pub fn feed(&self, name: &Name) -> Result<Option<Feed>> {
        self.read(|connection| feed(connection, name))
    }

    /// A bundle, unless it has been pruned or is still to come.
    pub fn bundle(&self, feed: &Name, sequence: u64) -> Result<Option<Bundle>> {
        self.read(|connection| find_bundle(connection, feed, sequence, |row| bundle(connection, row)))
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

    /// Deletes a bundle from before `cutoff` or else some jobs that ended before it, and returns whether there may be more.
    ///
    /// Bundles go in the order of publishing, whatever the clock has done, so a feed never has a gap. They go before
    /// their jobs, which say who may read them.
    pub fn prune(&self, cutoff: SystemTime) -> Result<bool> {
        self.write(Written, |connection| {
            let oldest = BUNDLES.find(connection, "number = (SELECT min(number) FROM bundles)", [], |row| {
                if row.get::<_, Time>("published")?.0 >= cutoff {
                    return Ok(None);
                }
                let (feed, sequence, id): (Name, u64, Vec<u8>) =
                    (row.get("feed")?, row.get("sequence")?, row.get("id")?);
                Ok(Some((row.get::<_, i64>("number")?, feed, sequence, id)))
            })?;
            if let Some((number, feed, sequence, id)) = oldest.flatten() {
                connection.prepare_cached("DELETE FROM bundles WHERE number = ?")?.execute([number])?;
                return FEEDS.update(connection, &feed, "pruned = ?, pruned_id = ?", &[&sequence, &id]).map(|()| true);
            }
            let jobs = "DELETE FROM jobs WHERE attempt IN (
                SELECT attempt FROM jobs WHERE ended < ?
                AND (sequence IS NULL OR sequence <= (SELECT pruned FROM feeds WHERE name = jobs.feed)) LIMIT 64)";
            Ok(connection.prepare_cached(jobs)?.execute([Time(cutoff)])? > 0)
        })
    }
}
