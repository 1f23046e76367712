//! The ways in which a proof fails.

use proofhouse_ledger::Rejection;
use thiserror::Error;

/// Why a proof of format 2 is invalid.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum Failure {
    #[error("a proof needs 1 to 2^24 claims, and this has {found}")]
    ClaimCount { found: usize },
    #[error("claim {index}, counting from 0, breaks a rule: {rule}")]
    Claim { index: usize, rule: Rejection },
    #[error("claim {index}, counting from 0, is of a kind that no proof can hold")]
    Unprovable { index: usize },
    #[error("the proof's list of batches' members is malformed")]
    Members,
    #[error("a proof holds fewer than 2^31 keys and entries, and these claims have more")]
    SignatureCount,
    #[error("the proof is for other claims")]
    OtherClaims,
    #[error("the proof is cut short")]
    Truncated,
    #[error("{found} bytes follow the proof")]
    TrailingBytes { found: usize },
    #[error("the proof names a chip that does not exist, or that it does not use")]
    Chips,
    #[error("a count or flag in the proof is out of its range")]
    Range,
    #[error("the proof's chips take more room than a leaf has")]
    Capacity,
    #[error("the messages on the bus do not join up")]
    Unbalanced,
    #[error("the bus's products fail at level {level}")]
    Bus { level: usize },
    #[error("the permutations fail at the χ of round {round}")]
    Chi { round: usize },
    #[error("the chips' gates fail at stage {depth}")]
    Stage { depth: usize },
    #[error("the committed words are not what the rest of the proof says of them")]
    Words,
    #[error("a node leaves out a child that has work to do")]
    Carry,
    #[error("a node's constraints do not hold")]
    Constraints,
    #[error("the proof does not have the height that it should")]
    Height,
    #[error("the committed bits are not what the opening starts from")]
    RingSwitch,
    #[error("a Merkle path of the opening does not lead to its root")]
    Path,
    #[error("the opening's last polynomial is false")]
    Opening,
    #[error("the claims on the fixed matrix do not merge")]
    Merge,
    #[error("the claim on the fixed matrix is false")]
    Matrix,
}

impl Failure {
    /// The name that the specification gives the check which failed.
    pub fn check(&self) -> &'static str {
        match self {
            Self::ClaimCount { .. }
            | Self::Claim { .. }
            | Self::Unprovable { .. }
            | Self::Members
            | Self::SignatureCount => "statement",
            Self::OtherClaims => "span",
            Self::Truncated => "truncated",
            Self::TrailingBytes { .. } => "trailing",
            Self::Chips => "chips",
            Self::Range => "range",
            Self::Capacity => "capacity",
            Self::Unbalanced => "balance",
            Self::Bus { .. } => "bus",
            Self::Chi { .. } => "chi",
            Self::Stage { .. } => "stage",
            Self::Words => "words",
            Self::Carry => "carry",
            Self::Constraints => "constraints",
            Self::Height => "height",
            Self::RingSwitch => "ring",
            Self::Path => "path",
            Self::Opening => "opening",
            Self::Merge => "merge",
            Self::Matrix => "matrix",
        }
    }
}
