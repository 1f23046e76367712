//! Every way that a proof can fail.

use proofhouse_ledger::Rejection;
use thiserror::Error;

use crate::size::SEGMENT_BITS;

/// Why a proof does not hold for a list of claims. It says nothing about whether they are true.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum ProofError {
    #[error("the proof has format version {found}, not 1")]
    OtherVersion { found: u32 },
    #[error("the proof ends early: {expected} more bytes were expected, and {found} are left")]
    Truncated { expected: usize, found: usize },
    #[error("{found} bytes follow the end of the proof")]
    TrailingBytes { found: usize },
    #[error("the proof's segments have 2^{found} cells, outside 2^{} to 2^{}", SEGMENT_BITS.start(), SEGMENT_BITS.end())]
    SegmentSize { found: u8 },
    #[error("the proof's segments have no room for one of its signatures")]
    SegmentsTooSmall,
    #[error("there are no claims")]
    NoClaims,
    #[error("the proof was made for other claims")]
    OtherClaims,
    #[error("claim {index}, counting from 0, breaks a rule: {rule}")]
    Claim { index: usize, rule: Rejection },
    #[error("claim {index}, counting from 0, is not one that this format can prove")]
    Unprovable { index: usize },
    #[error("the hint for claim {index}, counting from 0, is not in its one encoding")]
    Hint { index: usize },
    #[error("the steps of the signatures' verification do not join up")]
    Unbalanced,
    #[error("the proof fails at level {level} of the products that join those steps")]
    Products { level: usize },
    #[error("the proof fails at stage {depth} of the signatures' gates")]
    Stage { depth: usize },
    #[error("the proof fails at round {round} of Keccak-f")]
    Round { round: usize },
    #[error("the proof's hashes are not wired as the claims require")]
    Wiring,
    #[error("the commitment's opening cannot be read: {0}")]
    OpeningEncoding(String),
    #[error("the commitment's opening fails: {0}")]
    Opening(String),
}

/// The next `N` bytes of a proof.
pub(crate) fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], ProofError> {
    let (taken, rest) = bytes.split_first_chunk().ok_or(ProofError::Truncated { expected: N, found: bytes.len() })?;
    *bytes = rest;
    Ok(*taken)
}
