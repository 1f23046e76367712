//! The seed and shape of a stream that is not yet built.

use proofhouse_kernels::Digest;
use proofhouse_ledger::Rejection;
use proofhouse_ledger::rules::settlement::{MAX_CHECKPOINTS, check_shape};
use thiserror::Error;
use zeroize::Zeroizing;

const DEFAULT_SPACING: u64 = 1024;

/// A stream that the ledger could hold, not yet built.
#[derive(Clone)]
pub struct Plan {
    seed: Zeroizing<Digest>,
    length: u64,
    spacing: u64,
}

/// Why a new stream cannot be planned.
#[derive(Debug, Error)]
pub enum PlanError {
    /// The ledger holds no stream of this length and spacing.
    #[error(transparent)]
    Shape(#[from] Rejection),
    /// The operating system gave no random bytes.
    #[error("cannot draw a seed: {0}")]
    NoRandomness(getrandom::Error),
}

impl Plan {
    /// `length` payments down from `seed`, with a checkpoint every `spacing`, or none for 0.
    pub fn new(seed: Digest, length: u64, spacing: u64) -> Result<Self, Rejection> {
        check_shape(length, spacing)?;
        Ok(Self { seed: seed.into(), length, spacing })
    }

    /// A plan with a random seed. With no `spacing` given, it takes 1,024, or the nearest that the length allows.
    ///
    /// A seed must never be used twice, nor derived from another stream's. A stream's last payment is its seed, so a
    /// payee may know it.
    pub fn with_fresh_seed(length: u64, spacing: Option<u64>) -> Result<Self, PlanError> {
        let mut seed = Zeroizing::new(Digest::default());
        getrandom::fill(&mut *seed).map_err(PlanError::NoRandomness)?;
        let closest_allowed = length / MAX_CHECKPOINTS + 1;
        let spacing = spacing.unwrap_or(DEFAULT_SPACING.max(closest_allowed).min(length));
        Ok(Self::new(*seed, length, spacing)?)
    }

    /// The chain's top element.
    pub fn seed(&self) -> &Digest {
        &self.seed
    }

    /// Payments in the stream.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// Steps between checkpoints; 0 for none.
    pub fn spacing(&self) -> u64 {
        self.spacing
    }

    /// Leaves in the checkpoint tree.
    pub fn checkpoints(&self) -> u64 {
        self.length.checked_div(self.spacing).map_or(0, |last| last + 1)
    }

    /// Steps from the seed down to the top checkpoint, or with no checkpoints to the anchor.
    pub(super) fn steps_to_top(&self) -> u64 {
        self.length.checked_rem(self.spacing).unwrap_or(self.length)
    }

    /// The hashes that building takes: the chain, the leaves and the nodes.
    pub fn hashes(&self) -> u64 {
        self.length + (2 * self.checkpoints()).saturating_sub(1)
    }
}
