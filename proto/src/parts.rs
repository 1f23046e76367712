//! A job's checks as they are stored and sent to workers. A part is a `VerifyRequest`, which has checks and nothing
//! else, so two parts joined are the part that has the checks of both.

use proofhouse_verifier::{Check, Refusal};
use prost::{DecodeError, Message};

use crate::v1;

/// The part that has these checks as they arrived.
pub fn of(checks: Vec<v1::Check>) -> Vec<u8> {
    v1::VerifyRequest { checks }.encode_to_vec()
}

/// The part that has these checks. Only a few are converted at a time.
pub fn encode(checks: &[Check]) -> Vec<u8> {
    checks.chunks(64).flat_map(|checks| of(checks.iter().map(Into::into).collect())).collect()
}

/// Each check of a part, or why it is refused.
pub fn decode(part: &[u8]) -> Result<Vec<Result<Check, Refusal>>, DecodeError> {
    Ok(v1::VerifyRequest::decode(part)?.checks.into_iter().map(Check::try_from).collect())
}
