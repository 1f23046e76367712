//! Hash chains. A payer draws a secret `w[n]`, sets `w[i − 1] = step(w[i])` and publishes the anchor `w[0]`.

pub use crate::chain_walk::{STEP, walk};
use crate::kind::{Kind, Work};
use crate::{ChainWalk, Digest, Refusal, Rejection, WalkEnd};

/// `value` hashes down to `head` in `steps` steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChainClaim {
    /// Where the walk ends.
    pub head: Digest,
    /// Where it starts.
    pub value: Digest,
    /// Its length, which may be zero.
    pub steps: u64,
}

impl ChainClaim {
    /// The hashing that decides the claim.
    pub fn chain_walk(&self) -> ChainWalk {
        ChainWalk { value: self.value, steps: self.steps, end: WalkEnd::Head(self.head) }
    }
}

impl Kind for ChainClaim {
    type Claim = ChainClaim;

    const NAME: &str = "chain";

    fn claim(&self) -> ChainClaim {
        *self
    }

    fn fits_a_bundle(_: &ChainClaim) -> Result<(), Refusal> {
        Ok(())
    }

    fn precheck(_: &ChainClaim) -> Result<(), Rejection> {
        Ok(())
    }

    fn work(&self) -> Result<Work<'_>, Rejection> {
        Ok(Work::ChainWalk { walk: self.chain_walk(), path: &[] })
    }

    fn heap_bytes(&self) -> usize {
        0
    }
}
