//! The deals that get no answer in a round.

use std::fmt::Display;

use proofhouse_offchain::store::DueDeal;
use proofhouse_verifier::Digest;
use serde::Serialize;

use crate::cli::Status;
use crate::cli::report::printable;

#[derive(Serialize)]
pub struct Failure {
    /// The deal's file, its id, or its line in the deals file, as far as these are known.
    deal: String,
    /// The ledger's id, if that is known.
    deal_id: Option<String>,
    reason: String,
}

/// Each failure is logged as soon as it is known, and kept for the summary.
#[derive(Default)]
pub struct Failures {
    pub all: Vec<Failure>,
    pub status: Status,
}

impl Failures {
    pub fn add(&mut self, status: Status, deal: String, id: Option<Digest>, reason: impl Display) {
        let reason = reason.to_string();
        tracing::error!("{} gets no answer: {}", printable(&deal), printable(&reason));
        self.all.push(Failure { deal, deal_id: id.map(hex::encode), reason });
        self.status = self.status.max(status);
    }

    pub fn add_due(&mut self, status: Status, due: &DueDeal, reason: impl Display) {
        self.add(
            status,
            format!("{} (deal {})", due.deal.path.display(), hex::encode(due.claim.deal_id)),
            Some(due.claim.deal_id),
            reason,
        );
    }
}
