//! The `feeds` table, which has the range of each feed's bundles.

use super::checksums::FEEDS;
use super::database::Store;
use super::error::Result;
use super::sql::{Connection, Row};
use crate::jobs::types::{Feed, Name};

pub(super) fn find(connection: Connection<'_>, name: &Name) -> Result<Option<Feed>> {
    FEEDS.find(connection, "name = ?", &[name], range)
}

fn range(row: Row<'_>) -> Result<Feed> {
    Ok(Feed { pruned: row.get("pruned")?, latest: row.get("latest")? })
}

/// Creates a feed, unless it exists.
pub(super) fn create(connection: Connection<'_>, name: &Name) -> Result<()> {
    if find(connection, name)?.is_some() {
        return Ok(());
    }
    connection.execute("INSERT INTO feeds (name) VALUES (?)", &[name])?;
    FEEDS.set_checksum(connection, name)
}

impl Store {
    /// Up to `count` feeds whose names follow `after`, in order. One whose record is damaged has no range.
    pub fn feeds(&self, after: &str, count: u32) -> Result<Vec<(Name, Option<Feed>)>> {
        self.read(|connection| {
            FEEDS.select_unverified(connection, "name > ? ORDER BY name LIMIT ?", &[&after, &count], |row| {
                Ok((row.get("name")?, FEEDS.verify(row).and_then(|()| range(row)).ok()))
            })
        })
    }

    pub fn feed(&self, name: &Name) -> Result<Option<Feed>> {
        self.read(|connection| find(connection, name))
    }
}
