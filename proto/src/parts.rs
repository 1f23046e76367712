//! The encoding in which a job's checks are stored and sent to workers.
//!
//! A part is an encoded `VerifyRequest`. That message has only a list of checks, so concatenating two parts gives a
//! part with the checks of both.

use std::borrow::Borrow;

use proofhouse_verifier::{Check, Refusal};
use prost::{DecodeError, Message};

use crate::v1;

/// Encodes checks that are already in their protobuf form.
pub fn of(checks: Vec<v1::Check>) -> Vec<u8> {
    v1::VerifyRequest { checks }.encode_to_vec()
}

/// Encodes checks. They are converted a few at a time, to bound the memory used.
pub fn encode(checks: &[impl Borrow<Check>]) -> Vec<u8> {
    checks.chunks(64).flat_map(|checks| of(checks.iter().map(|check| check.borrow().into()).collect())).collect()
}

/// Each check of a part, or why it is refused.
pub fn decode(part: &[u8]) -> Result<Vec<Result<Check, Refusal>>, DecodeError> {
    Ok(v1::VerifyRequest::decode(part)?.checks.into_iter().map(Check::try_from).collect())
}
