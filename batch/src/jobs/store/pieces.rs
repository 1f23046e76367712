//! The `pieces` table, which holds the finished leaves and nodes of unfinished bundles, each under its bundle's first job.

use proofhouse_prover::Piece;

use super::checksums::JOBS;
use super::database::Store;
use super::durability::Durability::Written;
use super::error::Result;
use super::sql::Connection;
use crate::jobs::record::Attempt;

pub(super) fn delete_ended(connection: Connection<'_>) -> Result<()> {
    let delete = "DELETE FROM pieces WHERE (SELECT ended FROM jobs WHERE jobs.attempt = pieces.attempt) IS NOT NULL";
    connection.execute(delete, &[])
}

impl Store {
    /// Stores a piece in place of its children, if this server still schedules its job.
    pub fn add_piece(
        &self,
        attempt: Attempt,
        (piece, proof): (Piece, &[u8]),
        children: impl Iterator<Item = Piece>,
    ) -> Result<()> {
        self.check_space(proof.len())?;
        self.write(Written, |connection| {
            self.fence(connection, [attempt])?;
            for Piece { level, index } in children.chain([piece]) {
                let delete = "DELETE FROM pieces WHERE attempt = ? AND level = ? AND place = ?";
                connection.execute(delete, &[&attempt, &level, &index])?;
            }
            connection
                .execute("INSERT INTO pieces VALUES (?, ?, ?, ?)", &[&attempt, &piece.level, &piece.index, &proof])?;
            // A job that makes progress is not what crashed the server before.
            JOBS.update(connection, &attempt, "interruptions = CASE WHEN interruptions > 0 THEN 1 ELSE 0 END", &[])
        })
    }

    /// A job's stored pieces. They may be damaged, or belong to a bundle that was cut otherwise.
    pub fn pieces(&self, attempt: Attempt) -> Result<Vec<(Piece, Vec<u8>)>> {
        self.read(|connection| {
            connection.query("SELECT level, place, proof FROM pieces WHERE attempt = ?", &[&attempt], |row| {
                Ok((Piece { level: row.get("level")?, index: row.get("place")? }, row.get("proof")?))
            })
        })
    }
}
