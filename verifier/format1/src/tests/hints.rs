//! Claims and hints that must be rejected before any segment is read.

use proofhouse_ledger::rules::chain::ChainClaim;
use proofhouse_ledger::rules::signature::SignatureClaim;
use proofhouse_ledger::{Claim, Scheme};

use super::bundle_file::read;
use crate::header::{Header, digest};
use crate::{ProofError, verify};

/// The outcome for a proof that ends after these hints.
fn outcome(claim: &Claim, segment_bits: u8, hints: &[u8]) -> ProofError {
    let claims = std::slice::from_ref(claim);
    let header = Header { segment_bits, claims: digest(&claims) };
    verify(&claims, &[&header.to_bytes(), hints].concat()).unwrap_err()
}

/// What good hints come to: the first segment is missing.
const ACCEPTED: ProofError = ProofError::Truncated { expected: 32, found: 0 };
const MALFORMED: ProofError = ProofError::Hint { index: 0 };

fn stored(name: &str, is_wanted: impl Fn(&Claim) -> bool) -> Claim {
    read(&format!("stored/{name}")).0.into_iter().find(is_wanted).unwrap()
}

#[test]
fn only_short_leaves_are_marked() {
    let claim = stored("hashing", |claim| matches!(claim, Claim::Storage(claim) if claim.challenges == 2));
    for hints in [&[0, 0][..], &[1, 0, 255, 15], &[2, 0, 0, 0]] {
        assert_eq!(outcome(&claim, 24, hints), ACCEPTED);
    }
    for hints in [[1, 0, 0, 16], [1, 0, 1, 16], [4, 0, 9, 0], [1, 1, 9, 0]] {
        assert_eq!(outcome(&claim, 24, &hints), MALFORMED);
    }
}

#[test]
fn an_absent_keys_path_ends_in_nothing_or_in_another_key_on_its_way() {
    let claim = stored("hashing", |claim| matches!(claim, Claim::State(claim) if claim.value.is_none()));
    let Claim::State(state) = &claim else { unreachable!() };
    let ending_in = |key: [u8; 32]| outcome(&claim, 24, &[&[9, 0, 1][..], &key, &[0; 32]].concat()).to_string();
    assert_eq!(outcome(&claim, 24, &[9, 0, 0]), ACCEPTED);
    assert_eq!(outcome(&claim, 24, &[9, 0, 2]), MALFORMED);
    assert!(outcome(&claim, 24, &[1, 1, 0]).to_string().contains("more than 256"));
    assert!(ending_in(state.key).contains("another value"));
    assert!(ending_in(state.key.map(|byte| !byte)).contains("belongs elsewhere"));
}

#[test]
fn the_signers_must_be_keys_of_the_policy_and_meet_it() {
    // Three signatures are needed. Keys 1 and 9 are the hash-based ones.
    let claim = stored("signatures", |claim| matches!(claim, Claim::Authorization(_)));
    assert_eq!(outcome(&claim, 24, &[0b111, 0, 1, 1, 1, 1, 1, 1]), ACCEPTED);
    assert_eq!(outcome(&claim, 24, &[0b111, 0b100]), MALFORMED);
    assert!(outcome(&claim, 24, &[0b11, 0]).to_string().contains("too few signatures"));
    assert!(outcome(&claim, 24, &[0b1101, 0]).to_string().contains("too few families"));
}

fn signature(scheme: Scheme, message_bytes: usize) -> Claim {
    let (public_key, message) = (vec![0; scheme.lengths().0], vec![0; message_bytes]);
    Claim::Signature(SignatureClaim { scheme, public_key, context: Vec::new(), message })
}

#[test]
fn what_has_no_chips_is_rejected() {
    for claim in [signature(Scheme::MlDsa65, 1), signature(Scheme::MlDsa87, 1), signature(Scheme::MlDsa44, 1025)] {
        assert_eq!(outcome(&claim, 24, &[42, 80]), ProofError::Unprovable { index: 0 });
    }
}

#[test]
fn a_signature_cannot_be_dropped_by_segments_too_small_for_it() {
    assert_eq!(outcome(&signature(Scheme::MlDsa44, 1), 14, &[42, 80]), ProofError::SegmentsTooSmall);
    assert_eq!(outcome(&signature(Scheme::MlDsa44, 1), 15, &[42, 80]), ACCEPTED);
    // That one's room goes by its gates, and this one's by its cells.
    let with_steps = |steps: u16| outcome(&signature(Scheme::SlhDsa128f, 1), 17, &steps.to_le_bytes());
    assert_eq!([4821, 4822].map(with_steps), [ACCEPTED, ProofError::SegmentsTooSmall]);
}

#[test]
fn a_claim_of_endless_steps_costs_no_more_than_the_proofs_bytes() {
    let claim = Claim::Chain(ChainClaim { head: [0; 32], value: [0; 32], steps: u64::MAX });
    assert_eq!(outcome(&claim, 24, &[0; 1 << 16]), ProofError::Round { round: 23 });
}
