//! The `feeds` table, which has the range of each feed's bundles.

use super::checksums::FEEDS;
use super::database::Store;
use super::error::Result;
use super::sql::Connection;
use crate::jobs::types::{Feed, Name};

pub(super) fn find(connection: Connection<'_>, name: &Name) -> Result<Option<Feed>> {
    FEEDS.find(connection, "name = ?", &[name], |row| {
        Ok(Feed { pruned: row.get("pruned")?, latest: row.get("latest")? })
    })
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
    pub fn feed(&self, name: &Name) -> Result<Option<Feed>> {
        self.read(|connection| find(connection, name))
    }
}
