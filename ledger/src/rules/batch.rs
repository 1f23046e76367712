//! A whole batch: up to 256 transactions under one authorization. One member is a [`transaction`](super::transaction).

use super::authorization::{KeySignature, Policy};
use crate::kind::{Kind, Work};
use crate::signature_set::check_context_length;
use crate::verdict::require;
use crate::{Digest, Refusal, Rejection, SignatureSet, SignedMessage};

/// The policy authorized these transactions under one root.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BatchClaim {
    /// The signer's policy.
    pub policy: Policy,
    /// `sion/tx/v1/batch/` and the digest of the chain's configuration, in lower-case hex. The ledger's `chain_id` is
    /// another value, under which no signature verifies.
    pub context: Vec<u8>,
    /// The account that signed.
    pub signer: Digest,
    /// The members' digests, in order.
    pub digests: Vec<Digest>,
}

/// A claim with its signatures.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BatchCheck {
    /// The claim.
    pub claim: BatchClaim,
    /// As for any authorization.
    pub signatures: Vec<KeySignature>,
}

impl BatchClaim {
    /// What the batch's signatures sign.
    pub fn message(&self) -> SignedMessage<'_> {
        SignedMessage::Batch { signer: &self.signer, digests: &self.digests }
    }

    fn check_member_count(&self) -> Result<(), Rejection> {
        check_size(self.digests.len() as u64)
    }
}

pub(super) fn check_size(members: u64) -> Result<(), Rejection> {
    require((1..=256).contains(&members), "a batch must have 1 to 256 members")
}

impl Kind for BatchCheck {
    type Claim = BatchClaim;

    const NAME: &str = "batch";

    fn claim(&self) -> BatchClaim {
        self.claim.clone()
    }

    fn fits_a_bundle(_: &BatchClaim) -> Result<(), Refusal> {
        Ok(())
    }

    fn precheck(claim: &BatchClaim) -> Result<(), Rejection> {
        claim.check_member_count()?;
        claim.policy.precheck()?;
        check_context_length(&claim.context)
    }

    fn work(&self) -> Result<Work<'_>, Rejection> {
        self.claim.check_member_count()?;
        let entries = self.claim.policy.entries(&self.signatures)?;
        SignatureSet::new(self.claim.context.as_slice(), self.claim.message(), entries).map(Work::Signatures)
    }

    fn heap_bytes(&self) -> usize {
        self.claim.policy.heap_bytes(&self.signatures) + self.claim.context.len() + size_of_val(&self.claim.digests[..])
    }
}
