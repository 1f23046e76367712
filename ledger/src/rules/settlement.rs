//! Settling a payment stream: whoever holds `w[i]` is owed `i` units.

use crate::chain_walk::{ChainWalk, WalkEnd};
use crate::kind::{Kind, Work};
use crate::tree::PathBits;
use crate::verdict::require;
use crate::{Amount, Digest, Refusal, RefusalKind, Rejection};

/// The most payments in a stream.
pub const MAX_LENGTH: u64 = 1 << 32;
/// The most leaves in a checkpoint tree, so that a path has at most 20 hashes.
pub const MAX_CHECKPOINTS: u64 = 1 << 20;
/// The most steps that a settlement may walk to the stream's head.
pub const MAX_WALK: u64 = 65_536;

/// A stream as the ledger holds it before a settlement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stream {
    /// What each payment is worth.
    pub unit: Amount,
    /// Payments in the stream.
    pub length: u64,
    /// Payments settled so far.
    pub position: u64,
    /// The element at `position`.
    pub head: Digest,
    /// What is left to pay from.
    pub escrow: Amount,
    /// Steps between checkpoints; 0 for none.
    pub spacing: u64,
    /// The checkpoint tree's root; zeros for none.
    pub checkpoints: Digest,
}

/// `value` is the stream's element at `position`, and the escrow covers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SettlementClaim {
    /// The ledger's name for the stream. No rule reads it.
    pub stream_id: Digest,
    /// The stream before this settlement.
    pub stream: Stream,
    /// Payments settled after it.
    pub position: u64,
    /// The element at `position`.
    pub value: Digest,
    /// The checkpoint to jump to, or none to walk to the stream's head.
    pub checkpoint: Option<u64>,
}

/// A settlement with its checkpoint's path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettlementCheck {
    claim: SettlementClaim,
    path: Vec<Digest>,
}

/// Whether the ledger could hold a stream of this length and spacing.
pub fn check_shape(length: u64, spacing: u64) -> Result<(), Rejection> {
    require((1..=MAX_LENGTH).contains(&length), "a stream's length must be from 1 to 2^32")?;
    require(spacing <= length, "the checkpoint spacing is past the stream's length")?;
    require(spacing == 0 || length / spacing < MAX_CHECKPOINTS, "the stream has more than 2^20 checkpoints")
}

impl SettlementClaim {
    /// Applies every rule that needs neither hashing nor the path, and returns the hashing that is left.
    pub fn chain_walk(&self) -> Result<ChainWalk, Rejection> {
        let Self { stream, position, value, .. } = *self;
        check_shape(stream.length, stream.spacing)?;
        require(stream.unit > 0, "the stream's unit is zero")?;
        require(position > stream.position, "the position is not past the one already settled")?;
        require(position <= stream.length, "the position is past the stream's length")?;
        let payments = position - stream.position;
        let owed = stream.unit.checked_mul(payments.into());
        require(owed.is_some_and(|owed| owed <= stream.escrow), "the escrow does not cover the payments")?;

        let Some(index) = self.checkpoint else {
            require(payments <= MAX_WALK, "a walk is longer than 65,536 steps")?;
            return Ok(ChainWalk { value, steps: payments, end: WalkEnd::Head(stream.head) });
        };
        require(stream.spacing > 0, "the stream has no checkpoints to jump to")?;
        require(index == position / stream.spacing, "the checkpoint is not the last one at or before the position")?;
        let bits = PathBits::new(index, stream.length / stream.spacing + 1).expect("the position is within the length");
        let end = WalkEnd::Checkpoint { index, bits, root: stream.checkpoints };
        Ok(ChainWalk { value, steps: position % stream.spacing, end })
    }
}

impl SettlementCheck {
    /// Joins a claim to its checkpoint's path, leaf upward. A walk has none.
    pub fn new(claim: SettlementClaim, path: Vec<Digest>) -> Result<Self, Refusal> {
        if claim.checkpoint.is_none() && !path.is_empty() {
            return Err(RefusalKind::Malformed.because("a path without a checkpoint"));
        }
        Ok(Self { claim, path })
    }

    /// The claim.
    pub fn claim(&self) -> &SettlementClaim {
        &self.claim
    }

    /// The checkpoint's path, leaf upward.
    pub fn path(&self) -> &[Digest] {
        &self.path
    }

    /// Applies every rule that needs no hashing, and returns the hashing that is left.
    pub fn chain_walk(&self) -> Result<ChainWalk, Rejection> {
        let walk = self.claim.chain_walk()?;
        require(self.path.len() == walk.depth(), "the path's length does not fit the checkpoint tree")?;
        Ok(walk)
    }
}

impl Kind for SettlementCheck {
    type Claim = SettlementClaim;

    const NAME: &str = "settlement";

    fn claim(&self) -> SettlementClaim {
        self.claim
    }

    fn fits_a_bundle(_: &SettlementClaim) -> Result<(), Refusal> {
        Ok(())
    }

    fn precheck(claim: &SettlementClaim) -> Result<(), Rejection> {
        claim.chain_walk().map(drop)
    }

    fn work(&self) -> Result<Work<'_>, Rejection> {
        Ok(Work::ChainWalk { walk: self.chain_walk()?, path: &self.path })
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(self.path())
    }
}
