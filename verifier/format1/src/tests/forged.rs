//! Bundles of false claims, each of which would verify but for one guard.

use super::bundle_file::read;
use crate::reader::Reader;
use crate::verify::verify_segments;
use crate::{ProofError, verify};

fn rejection(name: &str) -> ProofError {
    let (claims, proof) = read(&format!("forged/{name}"));
    verify(&claims.as_slice(), &proof).unwrap_err()
}

/// The root differs from the true one in bits whose weights, under this proof's challenges, add up to zero.
#[test]
fn a_state_root_chosen_after_the_challenges() {
    assert_eq!(rejection("root-chosen-late"), ProofError::OtherClaims);

    let (claims, proof) = read("forged/root-chosen-late");
    let (header, reader) = Reader::open(&proof).unwrap();
    assert_eq!(verify_segments(&claims.as_slice(), header.segment_bits, reader), Ok(()), "only the digest stops it");
}

#[test]
fn a_cut_that_skips_a_thousand_steps() {
    assert_eq!(rejection("cut-skips-steps"), ProofError::Wiring);
}

#[test]
fn a_false_chain_in_the_first_of_two_segments() {
    assert_eq!(rejection("false-first-segment"), ProofError::Wiring);
}

/// The signature is on the context and message joined, in an empty context.
#[test]
fn a_context_whose_length_wraps_to_zero() {
    assert!(rejection("context-of-256").to_string().contains("context is longer than 255 bytes"));
}

/// The key's last byte is a zero that the true signature's message starts with.
#[test]
fn a_key_with_a_byte_too_many() {
    assert!(rejection("key-of-33").to_string().contains("key has 33 bytes"));
}

#[test]
fn a_batch_with_a_member_too_many() {
    assert!(rejection("batch-of-257").to_string().contains("1 to 256 members"));
}

/// Its prover left out the public input that holds the top ten bytes of the right child's rate.
#[test]
fn a_cohort_rate_that_is_off_by_two_to_the_hundred() {
    assert_eq!(rejection("cohort-rate-off"), ProofError::Wiring);
}
