//! True bundles with something changed. Each change must fail the check that is there for it, and no later one.

use super::bundle_file::read;
use crate::{ProofError, verify};

/// The errors that changing a byte gives, going through the proof, with repeats left out.
fn errors_along(name: &str, places: impl Iterator<Item = usize>) -> Vec<ProofError> {
    let (claims, proof) = read(name);
    let error_at = |at: usize| {
        let mut damaged = proof.clone();
        damaged[at] ^= 1;
        match verify(&claims.as_slice(), &damaged).unwrap_err() {
            ProofError::Opening(_) | ProofError::OpeningEncoding(_) => ProofError::Opening(String::new()),
            error => error,
        }
    };
    let mut errors: Vec<_> = places.take_while(|&at| at < proof.len()).map(error_at).collect();
    errors.dedup();
    errors
}

fn after_the_chips() -> Vec<ProofError> {
    let rounds = (0..24).rev().map(|round| ProofError::Round { round });
    rounds.chain([ProofError::Wiring, ProofError::Opening(String::new())]).collect()
}

#[test]
fn every_round_the_wiring_and_the_opening_are_checked_in_every_segment() {
    let errors = errors_along("stored/segments", (1000..).step_by(700));
    assert_eq!(errors, [after_the_chips(), after_the_chips()].concat());
}

#[test]
fn every_level_of_the_bus_and_every_stage_of_gates_is_checked() {
    let mut expected = vec![ProofError::Unbalanced];
    expected.extend((0..9).map(|level| ProofError::Products { level }));
    expected.extend((1..=10).rev().map(|depth| ProofError::Stage { depth }));
    expected.push(ProofError::Round { round: 23 });
    assert_eq!(errors_along("stored/signature-segments", (100..27_000).step_by(400)), expected);
}

#[test]
fn each_way_to_malform_a_proof_has_its_error() {
    let (claims, proof) = read("stored/segments");
    let outcome = |proof: &[u8]| verify(&claims.as_slice(), proof).unwrap_err();
    let with = |at: usize, byte: u8| outcome(&[&proof[..at], &[byte], &proof[at + 1..]].concat());
    assert_eq!(outcome(&proof[..20]), ProofError::Truncated { expected: 32, found: 15 });
    assert_eq!(outcome(&[&proof[..], &[0]].concat()), ProofError::TrailingBytes { found: 1 });
    assert!(matches!(outcome(&proof[..proof.len() - 1]), ProofError::OpeningEncoding(_)));
    assert_eq!(with(0, 2), ProofError::OtherVersion { found: 2 });
    assert_eq!(with(4, 11), ProofError::SegmentSize { found: 11 });
    assert_eq!(with(4, 25), ProofError::SegmentSize { found: 25 });
    assert_eq!(with(4, 24), ProofError::Round { round: 23 });
    assert_eq!(verify(&&claims[..0], &proof), Err(ProofError::NoClaims));
    assert_eq!(verify(&&claims[1..], &proof), Err(ProofError::OtherClaims));
}
