//! The encoding of checks and bundles, which the caller supplies.

use proofhouse_verifier::{Check, Claim, Refusal, VerifiedBundle};

/// How checks and bundles are written, in the data directory and between machines.
pub trait Codec: Send + Sync {
    /// Encodes checks as one part of a job. Concatenating two parts must give the part that has the checks of both.
    fn encode(&self, checks: &[&Check]) -> Vec<u8>;

    /// Decodes each check of a part, or says why it cannot. The part may have been damaged.
    fn decode(&self, part: &[u8]) -> Vec<Result<Check, Refusal>>;

    /// Encodes a bundle's claims and proof.
    fn bundle(&self, bundle: &VerifiedBundle) -> Vec<u8>;

    /// Whether these bytes are an encoded bundle whose proof verifies.
    fn verifies(&self, bundle: &[u8]) -> bool;

    /// The bytes that one claim adds to an encoded bundle.
    fn claim_bytes(&self, claim: &Claim) -> u64;
}
