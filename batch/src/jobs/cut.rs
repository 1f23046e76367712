//! A sealed bundle's checks, cut into leaves.

use std::sync::Arc;
use std::time::Instant;

use proofhouse_prover::{Piece, Plan};
use proofhouse_verifier::Check;

use super::crashes::CrashGuard;

/// What the threads that work on one bundle's pieces share.
pub(super) struct CutBundle {
    pub checks: Vec<Check>,
    pub plan: Plan,
    /// The most memory that one of its leaves takes.
    pub leaf_bytes: u64,
    pub started: Instant,
    pub _crash_guard: CrashGuard,
}

/// A piece that a worker has been given.
pub(super) struct ReadyPiece {
    pub bundle: Arc<CutBundle>,
    pub piece: Piece,
    pub children: Vec<Arc<[u8]>>,
}
