//! Feeds and their bundles.

use std::sync::Arc;
use std::time::SystemTime;

use rusqlite::OptionalExtension;

use super::Durability::{Synced, Written};
use super::columns::Time;
use super::{Store, StoreError, decisions, jobs};
use crate::jobs::entry::Attempt;
use crate::jobs::types::random_id;
use crate::jobs::{Bundle, Feed, Name, Published, State};
use crate::schedule::Decision;

impl Store {
    /// Gives a bundle its feed's next number and ends its jobs, all or none. Each job comes with its first claim.
    pub fn publish(
        &self,
        feed: &Name,
        message: &[u8],
        members: &[(Attempt, u64)],
        why: &[(Attempt, Arc<Decision>)],
        now: SystemTime,
    ) -> Result<u64, StoreError> {
        self.write(Synced, |connection| {
            let mut next =
                connection.prepare_cached("UPDATE feeds SET latest = latest + 1 WHERE name = ? RETURNING latest")?;
            let sequence = next.query_one([feed], |row| row.get(0))?;
            let mut insert = connection.prepare_cached(
                "INSERT INTO bundles (feed, sequence, id, published, message) VALUES (?, ?, ?, ?, ?)",
            )?;
            insert.execute((feed, sequence, random_id(), Time(now), message))?;
            for &(attempt, first_claim) in members {
                jobs::end(connection, attempt, &State::Done(Some(Published { sequence, first_claim })), now)?;
            }
            decisions::keep(connection, why).map(|()| sequence)
        })
    }

    pub fn feed(&self, name: &Name) -> Result<Option<Feed>, StoreError> {
        self.read(|connection| {
            let mut query = connection.prepare_cached("SELECT pruned, latest FROM feeds WHERE name = ?")?;
            query.query_one([name], |row| Ok(Feed { pruned: row.get(0)?, latest: row.get(1)? })).optional()
        })
    }

    pub fn bundle(&self, feed: &Name, sequence: u64) -> Result<Option<Bundle>, StoreError> {
        self.read(|connection| {
            let mut query =
                connection.prepare_cached("SELECT id, message FROM bundles WHERE feed = ? AND sequence = ?")?;
            let bundle = |row: &rusqlite::Row<'_>| {
                Ok(Bundle { feed: feed.clone(), sequence, id: row.get(0)?, message: row.get(1)? })
            };
            query.query_one((feed, sequence), bundle).optional()
        })
    }

    /// The id of a bundle that is kept, or of the last that was pruned.
    pub fn bundle_id(&self, feed: &Name, sequence: u64) -> Result<Option<Vec<u8>>, StoreError> {
        let query = "SELECT id FROM bundles WHERE feed = ?1 AND sequence = ?2
            UNION ALL SELECT pruned_id FROM feeds WHERE name = ?1 AND pruned = ?2 AND pruned > 0";
        self.read(|connection| {
            connection.prepare_cached(query)?.query_one((feed, sequence), |row| row.get(0)).optional()
        })
    }

    /// Deletes some of the bundles and the ended jobs from before `cutoff`, and returns whether there may be more.
    /// Bundles go in the order of publishing, whatever the clock has done, so a feed never has a gap.
    pub fn prune(&self, cutoff: SystemTime) -> Result<bool, StoreError> {
        self.write(Written, |connection| {
            let oldest = "DELETE FROM bundles WHERE number = (SELECT min(number) FROM bundles) AND published < ? RETURNING feed, sequence, id";
            let bundle: Option<(Name, u64, Vec<u8>)> = connection.prepare_cached(oldest)?.query_one([Time(cutoff)], |row| row.try_into()).optional()?;
            let mut update = connection.prepare_cached("UPDATE feeds SET pruned = ?2, pruned_id = ?3 WHERE name = ?1")?;
            let bundles = bundle.map_or(Ok(0), |bundle| update.execute(bundle))?;
            let jobs = "DELETE FROM jobs WHERE attempt IN (SELECT attempt FROM jobs WHERE ended < ? LIMIT 64)";
            Ok(bundles + connection.prepare_cached(jobs)?.execute([Time(cutoff)])? > 0)
        })
    }
}
