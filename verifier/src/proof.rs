//! Checking a proof of any format that this build knows. A validator needs only [`VerifiedBundle`](crate::VerifiedBundle).

pub use proofhouse_ledger::ClaimList;
use proofhouse_ledger::{RefusalKind, Rejection, Verdict};
pub use proofhouse_protocol::{Failure, VERSION, export, security};
use thiserror::Error;

/// The formats that this build verifies. It proves only [`VERSION`].
pub const VERSIONS: &[u32] = &[
    #[cfg(feature = "format1")]
    proofhouse_format1::VERSION,
    VERSION,
];

/// Why a proof does not hold for a list of claims. It says nothing about whether they are true.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum ProofError {
    #[error("the proof has {found} bytes, too few to hold its format version")]
    NoVersion { found: usize },
    #[error("the proof has format version {found}, which this build does not know")]
    UnknownVersion { found: u32 },
    #[error(transparent)]
    Format2(#[from] Failure),
    #[cfg(feature = "format1")]
    #[error(transparent)]
    Format1(#[from] proofhouse_format1::ProofError),
}

/// Checks `proof` against exactly these claims, in this order, and keeps nothing. To rely on a bundle, use
/// [`VerifiedBundle::verify`](crate::VerifiedBundle::verify).
pub fn verify(claims: &dyn ClaimList, proof: &[u8]) -> Result<(), ProofError> {
    let version = proof.first_chunk().ok_or(ProofError::NoVersion { found: proof.len() })?;
    match u32::from_le_bytes(*version) {
        #[cfg(feature = "format1")]
        proofhouse_format1::VERSION => Ok(proofhouse_format1::verify(claims, proof)?),
        VERSION => Ok(proofhouse_protocol::proof::verify(claims, proof)?),
        found => Err(ProofError::UnknownVersion { found }),
    }
}

impl From<ProofError> for Verdict {
    /// A proof of an unknown version may well hold, so it is refused. Any other failure is invalid.
    fn from(error: ProofError) -> Self {
        match error {
            ProofError::UnknownVersion { .. } => Self::Refused(RefusalKind::Unsupported.because(error.to_string())),
            _ => Self::Invalid(Rejection(error.to_string().into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use proofhouse_ledger::Claim;

    use super::*;

    #[test]
    fn a_later_version_is_refused_and_any_other_failure_is_invalid() {
        let outcome = |proof: &[u8]| verify(&(&[] as &[Claim]), proof).unwrap_err();
        assert_eq!(outcome(&[1, 0, 0]), ProofError::NoVersion { found: 3 });
        assert_eq!(outcome(&[9, 0, 0, 0]), ProofError::UnknownVersion { found: 9 });
        assert!(matches!(outcome(&[9, 0, 0, 0]).into(), Verdict::Refused(_)));
        assert!(matches!(outcome(&[]).into(), Verdict::Invalid(_)));
        assert!(matches!(outcome(&[1, 0, 0, 0]).into(), Verdict::Invalid(_)));
    }
}
