//! The `servers` and `leases` tables: which server schedules each feed's jobs.
//!
//! A lease names a server by its number. Another takes it once that server has been silent for [`LEASE`], or if it has workers
//! and that server has none. Leases change only in writes, so one that a write has checked holds until that write ends. A
//! server with a data directory holds every feed.

use std::time::Duration;

use super::database::{Database, Store};
use super::durability::Durability::Synced;
use super::error::Result;
use super::feeds;
use super::postgres::{LEASE, Listener, NOW, Postgres};
use super::sql::{Connection, Row};
use crate::jobs::record::EvidenceId;
use crate::jobs::types::{Name, random_id};

/// The row of a server that has died is deleted after this long.
const SERVERS_KEPT: Duration = Duration::from_secs(24 * 3600);

/// One client's unfinished jobs on a feed that this server does not hold.
pub(in crate::jobs) struct ForeignJobs {
    pub feed: Name,
    pub client: Name,
    pub count: u64,
    pub bytes: u64,
    /// `None` if no live server holds the feed.
    pub holder_has_workers: Option<bool>,
}

/// Takes a feed if it is free, and returns whether it did.
fn take(database: &Postgres, connection: Connection<'_>, feed: &Name) -> Result<bool> {
    let take = format!(
        "INSERT INTO leases VALUES (?1, ?2) ON CONFLICT (feed) DO UPDATE SET server = ?2 WHERE NOT EXISTS (
            SELECT 1 FROM servers WHERE number = leases.server AND expires > {NOW}
            AND has_workers >= (SELECT coalesce(max(has_workers), 0) FROM servers WHERE number = ?2))"
    );
    Ok(connection.count_changes(&take, &[feed, &database.server])? == 1)
}

impl Store {
    fn shared(&self) -> Option<&Postgres> {
        if let Database::Postgres(database) = &self.database { Some(database) } else { None }
    }

    fn number(&self) -> i64 {
        self.shared().map_or(0, |database| database.server)
    }

    /// Selects the unfinished jobs between two attempts whose feeds this server holds.
    pub(super) fn held_condition(&self) -> String {
        let held = self.shared().map(|Postgres { server, .. }| {
            format!("AND (SELECT server FROM leases WHERE leases.feed = jobs.feed) = {server}")
        });
        format!("ended IS NULL AND attempt BETWEEN ? AND ? {}", held.unwrap_or_default())
    }

    /// Creates a feed if need be, and takes it if it is free. Returns whether this server holds it.
    pub(super) fn take_feed(&self, connection: Connection<'_>, feed: &Name) -> Result<bool> {
        let Some(database) = self.shared() else { return feeds::create(connection, feed).map(|()| true) };
        match connection.value::<i64>("SELECT server FROM leases WHERE feed = ?", &[feed])? {
            Some(server) if server == database.server => return Ok(true),
            Some(_) => {}
            None => feeds::create(connection, feed)?,
        }
        take(database, connection, feed)
    }

    /// The same, for a feed that has jobs.
    pub fn take_over(&self, feed: &Name) -> Result<bool> {
        self.write(Synced, |connection| self.take_feed(connection, feed))
    }

    /// Renews all of this server's leases, and ends any transaction of a silent server, which would block every write.
    pub fn renew_leases(&self) -> Result<()> {
        let renew = format!(
            "INSERT INTO servers (number, expires) VALUES (?, {NOW} + ?) ON CONFLICT (number) DO UPDATE SET expires = excluded.expires"
        );
        let end_transactions = format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity JOIN servers ON application_name = 'proofhouse ' || number
            WHERE datname = current_database() AND usename = current_user AND xact_start IS NOT NULL AND expires < {NOW}"
        );
        self.read(|connection| {
            connection.execute(&renew, &[&self.number(), &(LEASE.as_micros() as u64)])?;
            connection.execute(&end_transactions, &[])?;
            let forget = format!("DELETE FROM servers WHERE expires < {NOW} - ?");
            connection.execute(&forget, &[&(SERVERS_KEPT.as_micros() as u64)])
        })
    }

    /// Lets other servers take this one's feeds at once.
    pub fn give_up_leases(&self) -> Result<()> {
        let leave = "DELETE FROM servers WHERE number = ?";
        self.write(Synced, |connection| connection.execute(leave, &[&self.number()]))
    }

    /// Tells the other servers about this one, and returns the status of each that is live.
    pub fn exchange_status(&self, has_workers: bool, status: &str) -> Result<Vec<String>> {
        let update = "UPDATE servers SET has_workers = ?2, status = ?3
            WHERE number = ?1 AND (has_workers, status) IS DISTINCT FROM (?2, ?3)";
        let others = format!("SELECT status FROM servers WHERE number != ? AND expires > {NOW} AND status IS NOT NULL");
        self.read(|connection| {
            connection.execute(update, &[&self.number(), &has_workers, &status])?;
            connection.column(&others, &[&self.number()])
        })
    }

    pub fn foreign_jobs(&self) -> Result<Vec<ForeignJobs>> {
        let query = format!(
            "SELECT feed, client, count, bytes, has_workers FROM (
                SELECT feed, client, count(*), CAST(sum(bytes) AS BIGINT) AS bytes FROM jobs WHERE ended IS NULL GROUP BY feed, client
            ) AS unfinished LEFT JOIN leases USING (feed) LEFT JOIN servers ON number = server AND expires > {NOW}
            WHERE server IS DISTINCT FROM ?"
        );
        let read = |row: Row<'_>| {
            let (feed, client, count, bytes) =
                (row.get("feed")?, row.get("client")?, row.get("count")?, row.get("bytes")?);
            Ok(ForeignJobs { feed, client, count, bytes, holder_has_workers: row.get("has_workers")? })
        };
        self.read(|connection| connection.query(&query, &[&self.number()], read))
    }

    /// `None` if the store is not shared.
    pub fn listen(&self) -> Result<Option<Listener>> {
        self.shared().map(Postgres::listen).transpose()
    }

    /// A new id, which starts with this server's number so that others can tell whose upload it is.
    pub fn new_evidence(&self) -> EvidenceId {
        let mut evidence = random_id();
        evidence[..4].copy_from_slice(&(self.number() as u32).to_be_bytes());
        evidence
    }

    /// Leaves out the evidence that another live server received. It deletes that itself.
    pub(super) fn without_peers_evidence(&self, mut evidence: Vec<EvidenceId>) -> Result<Vec<EvidenceId>> {
        if self.is_shared() && !evidence.is_empty() {
            let query = format!("SELECT number FROM servers WHERE number != ? AND expires > {NOW}");
            let peers: Vec<i64> = self.read(|connection| connection.column(&query, &[&self.number()]))?;
            evidence.retain(|evidence| !peers.iter().any(|&peer| evidence[..4] == (peer as u32).to_be_bytes()));
        }
        Ok(evidence)
    }
}
