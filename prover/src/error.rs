//! Why there is no proof.

use proofhouse_ledger::{Refusal, Rejection};
use proofhouse_protocol::Failure;
use proofhouse_verifier::proof::ProofError;
use thiserror::Error;

use crate::engine::Interrupted;

/// Why there is no proof.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum ProveError {
    #[error("check {index}, counting from 0, is invalid: {rule}")]
    Invalid { index: usize, rule: Rejection },
    #[error("check {index}, counting from 0, cannot be proved: {refusal}")]
    Refused { index: usize, refusal: Refusal },
    #[error("a leaf needs {needed} bytes of memory, and the limit is {limit}")]
    Memory { needed: u64, limit: u64 },
    #[error("proving was stopped")]
    Stopped,
    #[error("the proof does not verify, so a check is invalid or the machine is at fault: {0}")]
    Unverified(#[from] ProofError),
}

impl From<Failure> for ProveError {
    fn from(failure: Failure) -> Self {
        Self::Unverified(failure.into())
    }
}

impl From<Interrupted> for ProveError {
    fn from(interrupted: Interrupted) -> Self {
        match interrupted {
            Interrupted::Stopped => Self::Stopped,
            Interrupted::Failed(failure) => failure.into(),
        }
    }
}
