//! What a payer hands over: a stream's terms, and its payments.

use proofhouse_kernels::Digest;
use proofhouse_ledger::rules::settlement::{SettlementCheck, SettlementClaim, Stream};
use proofhouse_ledger::{Amount, Check};

use super::build::BuiltStream;

/// What a payer publishes when it opens a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    /// The element at position 0.
    pub anchor: Digest,
    /// Payments in the stream.
    pub length: u64,
    /// Steps between checkpoints; 0 for none.
    pub spacing: u64,
    /// The checkpoint tree's root; zeros for none.
    pub checkpoints: Digest,
}

/// A stream's element at one position.
#[derive(Clone)]
pub struct Payment {
    /// The units that its holder is owed.
    pub position: u64,
    /// The element.
    pub value: Digest,
    /// The path of the last checkpoint at or below the position. With it, the payment can be settled by a jump.
    pub path: Option<Vec<Digest>>,
}

impl Terms {
    /// The terms of this stream.
    pub fn of(stream: &BuiltStream) -> Self {
        let plan = stream.plan();
        Self { anchor: stream.anchor(), length: plan.length(), spacing: plan.spacing(), checkpoints: stream.root() }
    }

    /// The stream as the ledger holds it before any settlement.
    pub(super) fn opened(self, unit: Amount, escrow: Amount) -> Stream {
        let Self { anchor, length, spacing, checkpoints } = self;
        Stream { unit, length, position: 0, head: anchor, escrow, spacing, checkpoints }
    }
}

impl Payment {
    /// Its settlement: a jump if it has a path, and otherwise a walk.
    pub(super) fn settlement(&self, stream_id: Digest, stream: Stream) -> Check {
        let checkpoint = self.path.as_ref().map(|_| self.position.checked_div(stream.spacing).unwrap_or(0));
        let claim = SettlementClaim { stream_id, stream, position: self.position, value: self.value, checkpoint };
        let check = SettlementCheck::new(claim, self.path.clone().unwrap_or_default());
        Check::Settlement(check.expect("a path comes with its checkpoint"))
    }

    /// Its settlement on a new stream with an unlimited escrow, whose verdict depends on the payment alone.
    pub(super) fn trial_settlement(&self, terms: Terms) -> Check {
        self.settlement(Digest::default(), terms.opened(1, Amount::MAX))
    }
}
