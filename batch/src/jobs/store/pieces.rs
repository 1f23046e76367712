//! The `pieces` table, which holds the finished leaves and nodes of unfinished bundles, each under its bundle's first job.

use proofhouse_prover::Piece;
use rusqlite::Connection;

use super::checksums::JOBS;
use super::database::Durability::Written;
use super::database::Store;
use super::error::Result;
use crate::jobs::record::Attempt;

pub(super) fn delete_all(connection: &Connection, attempt: Attempt) -> Result<()> {
    connection.prepare_cached("DELETE FROM pieces WHERE attempt = ?")?.execute([attempt])?;
    Ok(())
}

impl Store {
    /// Stores a piece in place of its children, unless its job has ended.
    pub fn add_piece(
        &self,
        attempt: Attempt,
        (piece, proof): (Piece, &[u8]),
        children: impl Iterator<Item = Piece>,
    ) -> Result<()> {
        self.check_space(proof.len())?;
        self.write(Written, |connection| {
            let insert =
                "INSERT OR REPLACE INTO pieces SELECT attempt, ?, ?, ? FROM jobs WHERE attempt = ? AND ended IS NULL";
            connection.prepare_cached(insert)?.execute((piece.level, piece.index, proof, attempt))?;
            let mut delete =
                connection.prepare_cached("DELETE FROM pieces WHERE attempt = ? AND level = ? AND place = ?")?;
            for child in children {
                delete.execute((attempt, child.level, child.index))?;
            }
            // A job that makes progress is not what crashed the server before.
            JOBS.update(connection, &attempt, "interruptions = min(interruptions, 1)", &[])
        })
    }

    /// A job's stored pieces. They may be damaged, or belong to a bundle that was cut otherwise.
    pub fn pieces(&self, attempt: Attempt) -> Result<Vec<(Piece, Vec<u8>)>> {
        self.read(|connection| {
            let mut query = connection.prepare_cached("SELECT level, place, proof FROM pieces WHERE attempt = ?")?;
            query
                .query_and_then([attempt], |row| Ok((Piece { level: row.get(0)?, index: row.get(1)? }, row.get(2)?)))?
                .collect()
        })
    }
}
