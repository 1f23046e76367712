//! Every gate, cell, field of a claim and challenge enters a proof, so any change to one of them fails these.

use super::bundle_file::read;
use crate::verify;

/// | Bundle | Holds |
/// |---|---|
/// | `hashing` | Every kind but signatures, with each form of each hint, at the lower rate |
/// | `segments` | Two segments, with a cut inside a settlement's walk |
/// | `many` | More tasks than are wired at once, at the higher rate |
/// | `signatures` | Every scheme; a policy of ten keys, three of which signed; a batch; the longest message |
/// | `signature-segments` | One ML-DSA key, which is expanded in each of two segments |
/// | `short-message` | An SLH-DSA message that fits one block, so that one chip has no instance |
#[test]
fn the_bundles_of_the_first_release_verify() {
    for name in ["hashing", "segments", "many", "signatures", "signature-segments", "short-message"] {
        let (claims, proof) = read(&format!("stored/{name}"));
        assert_eq!(verify(&claims.as_slice(), &proof), Ok(()), "{name}");
    }
}
