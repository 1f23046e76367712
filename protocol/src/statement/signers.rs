//! Which keys of a policy signed: the one fact that a proof adds to its claims.
//!
//! All of them did, unless the proof lists an exception: `le32 index of the claim ‖ a bit for each key, the lowest first`.
//! Exceptions are in the claims' order.

use proofhouse_ledger::rules::authorization::{KeySignature, Policy};
use proofhouse_ledger::{Check, Claim};

use crate::Failure;

/// The keys that signed a claim, by their places in its policy, in ascending order. A claim with no policy has none.
#[derive(Clone, Debug, Default)]
pub struct Signers(pub Vec<u8>);

impl Signers {
    /// Those of a check.
    pub fn of(check: &Check) -> Self {
        let signatures: &[KeySignature] = match check {
            Check::Authorization(check) => &check.signatures,
            Check::Batch(check) => &check.signatures,
            _ => &[],
        };
        let mut keys = Vec::from_iter(signatures.iter().map(|signature| signature.key_index));
        keys.sort_unstable();
        Self(keys)
    }

    /// Appends the exception for claim `index`, if it needs one.
    pub fn write(&self, index: usize, claim: &Claim, exceptions: &mut Vec<u8>) {
        let Some(policy) = policy(claim).filter(|policy| policy.keys.len() != self.0.len()) else { return };
        let mut bits = vec![0; policy.keys.len().div_ceil(8)];
        self.0.iter().for_each(|&key| bits[usize::from(key / 8)] |= 1 << (key % 8));
        exceptions.extend((index as u32).to_le_bytes().into_iter().chain(bits));
    }

    /// Takes the exception for claim `index`, if that is the next. The claim has passed its precheck.
    pub(super) fn read(index: usize, claim: &Claim, exceptions: &mut &[u8]) -> Result<Self, Failure> {
        let count = policy(claim).map_or(0, |policy| policy.keys.len());
        let Some(rest) = exceptions.strip_prefix(&(index as u32).to_le_bytes()) else {
            return Ok(Self((0..count).map(|key| key as u8).collect()));
        };
        let bits;
        (bits, *exceptions) = rest.split_at_checked(count.div_ceil(8)).ok_or(Failure::Signers)?;
        let keys = Vec::from_iter((0..8 * bits.len()).filter(|key| bits[key / 8] >> (key % 8) & 1 == 1));
        let is_exception = keys.len() < count && keys.iter().all(|&key| key < count);
        is_exception.then(|| Self(keys.into_iter().map(|key| key as u8).collect())).ok_or(Failure::Signers)
    }
}

fn policy(claim: &Claim) -> Option<&Policy> {
    match claim {
        Claim::Authorization(claim) => Some(&claim.policy),
        Claim::Batch(claim) => Some(&claim.policy),
        _ => None,
    }
}
