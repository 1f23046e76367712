//! Verdicts.

use proofhouse_verifier::{RefusalKind, Rejection, Verdict};

use crate::v1::{self, Outcome, Refusal};

impl From<&Verdict> for v1::Verdict {
    fn from(verdict: &Verdict) -> Self {
        let (outcome, refusal) = match verdict {
            Verdict::Valid => (Outcome::Valid, Refusal::Unspecified),
            Verdict::Invalid(_) => (Outcome::Invalid, Refusal::Unspecified),
            Verdict::Refused(refusal) => match refusal.kind {
                RefusalKind::Malformed => (Outcome::Refused, Refusal::Malformed),
                RefusalKind::Unsupported => (Outcome::Refused, Refusal::Unsupported),
                RefusalKind::Limit => (Outcome::Refused, Refusal::Limit),
                RefusalKind::Busy => (Outcome::Refused, Refusal::Busy),
            },
        };
        Self { outcome: outcome.into(), reason: verdict.reason().to_owned(), refusal: refusal.into() }
    }
}

impl From<v1::Verdict> for Verdict {
    /// An outcome that this version does not know becomes a refusal.
    fn from(verdict: v1::Verdict) -> Self {
        let kind = match (verdict.outcome(), verdict.refusal()) {
            (Outcome::Valid, _) => return Self::Valid,
            (Outcome::Invalid, _) => return Self::Invalid(Rejection(verdict.reason.into())),
            (Outcome::Unspecified, _) => return Self::Refused(RefusalKind::Unsupported.because("an unknown outcome")),
            (Outcome::Refused, Refusal::Malformed) => RefusalKind::Malformed,
            (Outcome::Refused, Refusal::Unsupported | Refusal::Unspecified) => RefusalKind::Unsupported,
            (Outcome::Refused, Refusal::Limit) => RefusalKind::Limit,
            (Outcome::Refused, Refusal::Busy) => RefusalKind::Busy,
        };
        Self::Refused(kind.because(verdict.reason))
    }
}
