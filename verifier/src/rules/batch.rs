//! A batch: up to 256 transactions under one authorization.

use super::authorization::{KeySignature, Policy};
use crate::hash::Domain;
use crate::signatures::{Message, Signatures};
use crate::tree::{LEAF, Tree};
use crate::verdict::require;
use crate::{Digest, Engine, Rejection};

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

/// What a batch's signatures sign. A member that arrives alone is an authorization of this.
pub fn batch_message(engine: &dyn Engine, signer: &Digest, digests: &[Digest]) -> Digest {
    let leaves: Vec<_> = digests.iter().map(Digest::as_slice).collect();
    let root = Tree::new(engine, LEAF.hash_all(engine, &leaves)).root();
    Domain("sion/tx/batch").hash(&[signer, &(digests.len() as u64).to_le_bytes(), &root])
}

impl BatchClaim {
    pub(crate) fn screen_members(&self) -> Result<(), Rejection> {
        require((1..=256).contains(&self.digests.len()), "a batch must have 1 to 256 members")
    }
}

impl BatchCheck {
    /// Applies every rule that needs no cryptography.
    pub(crate) fn signatures(&self) -> Result<Signatures<'_>, Rejection> {
        let BatchClaim { policy, context, signer, digests } = &self.claim;
        self.claim.screen_members()?;
        Signatures::new(context, Message::Batch { signer, digests }, policy.legs(&self.signatures)?)
    }
}
