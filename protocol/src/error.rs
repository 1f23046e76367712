//! Why claims and hints come to no tasks.

use proofhouse_ledger::Rejection;
use thiserror::Error;

/// Why claims and their hints cannot be laid out.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum HintError {
    #[error("the hints end early")]
    Truncated,
    #[error("claim {index}, counting from 0, breaks a rule: {rule}")]
    Claim { index: usize, rule: Rejection },
    #[error("claim {index}, counting from 0, is not one that this format can prove")]
    Unprovable { index: usize },
    #[error("the hint for claim {index}, counting from 0, is not in its one encoding")]
    Hint { index: usize },
}

/// The next `N` bytes of the hints.
pub(crate) fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], HintError> {
    let (taken, rest) = bytes.split_first_chunk().ok_or(HintError::Truncated)?;
    *bytes = rest;
    Ok(*taken)
}
