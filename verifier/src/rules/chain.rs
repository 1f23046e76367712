//! Hash chains. A payer draws a secret `w[n]`, sets `w[i − 1] = step(w[i])` and publishes the anchor `w[0]`.

use proofhouse_kernels::keccak::Chain;

use crate::Digest;
use crate::descent::{Descent, End};
use crate::hash::Domain;

/// The domain of a step.
pub const STEP: Domain = Domain("sion/stream/step");

/// A step, for the batched kernels.
pub const CHAIN: Chain = Chain { prefix: *b"\x00\x10sion/stream/step" };

/// `value` stepped `steps` times, plainly.
pub fn walk(value: Digest, steps: u64) -> Digest {
    (0..steps).fold(value, |value, _| STEP.hash(&[&value]))
}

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
    pub fn descent(&self) -> Descent {
        Descent { value: self.value, steps: self.steps, end: End::Head(self.head) }
    }
}
