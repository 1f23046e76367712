//! The three outcomes of a check.

use std::borrow::Cow;

use thiserror::Error;

/// The outcome of a check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The ledger's rule accepts.
    Valid,
    /// The ledger's rule rejects.
    Invalid(Rejection),
    /// No verdict. Never read it as invalid.
    Refused(Refusal),
}

/// Why the ledger's rule rejects.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("{0}")]
pub struct Rejection(pub Cow<'static, str>);

/// Why there is no verdict.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("{reason}")]
pub struct Refusal {
    /// What the caller can do about it.
    pub kind: RefusalKind,
    /// The cause, for people.
    pub reason: String,
}

/// The kinds of [`Refusal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// The ledger could not express this input.
    Malformed,
    /// This build lacks the kind, scheme or proof version, or cannot prove it.
    Unsupported,
    /// Past a limit; sending it again will not help.
    Limit,
    /// Overloaded or out of reach for now; send it again.
    Busy,
}

impl RefusalKind {
    /// A refusal of this kind.
    pub fn because(self, reason: impl Into<String>) -> Refusal {
        Refusal { kind: self, reason: reason.into() }
    }
}

impl Verdict {
    /// `valid`, `invalid` or `refused`.
    pub fn outcome(&self) -> &'static str {
        match self {
            Self::Valid => "valid",
            Self::Invalid(_) => "invalid",
            Self::Refused(_) => "refused",
        }
    }

    /// The cause, which is empty if the check is valid.
    pub fn reason(&self) -> &str {
        match self {
            Self::Valid => "",
            Self::Invalid(rejection) => &rejection.0,
            Self::Refused(refusal) => &refusal.reason,
        }
    }
}

impl From<Result<(), Rejection>> for Verdict {
    fn from(ruling: Result<(), Rejection>) -> Self {
        ruling.map_or_else(Self::Invalid, |()| Self::Valid)
    }
}

/// One clause of a rule.
pub(crate) fn require(holds: bool, otherwise: &'static str) -> Result<(), Rejection> {
    if holds { Ok(()) } else { Err(Rejection(otherwise.into())) }
}
