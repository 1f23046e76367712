//! Conversions between the protobuf types and the verifier's, which are valid by construction.

mod data;
mod pulse;
pub(crate) mod signatures;
mod streams;
mod trees;
mod verdict;

use std::fmt::Display;

use proofhouse_verifier::{Amount, Check, Claim, Digest, Refusal, RefusalKind};

use crate::v1::{self, check, claim};

/// Reads exactly 32 bytes. A refusal names the field but does not repeat its content, which may be secret.
pub fn digest(field: &str, bytes: &[u8]) -> Result<Digest, Refusal> {
    bytes.try_into().map_err(|_| malformed(format!("{field} has {} bytes where 32 belong", bytes.len())))
}

fn digests(field: &str, list: &[Vec<u8>]) -> Result<Vec<Digest>, Refusal> {
    let parse = |(index, bytes): (usize, &Vec<u8>)| {
        bytes[..].try_into().or_else(|_| digest(&format!("{field}[{index}]"), bytes))
    };
    list.iter().enumerate().map(parse).collect()
}

fn amount(field: &str, text: &str) -> Result<Amount, Refusal> {
    // `parse` alone would take a leading plus sign.
    let amount = text.parse().ok().filter(|_| !text.starts_with('+'));
    amount.ok_or_else(|| malformed(format!("{field} is not an amount: decimal digits, below 2^128")))
}

fn required<T>(field: &str, value: Option<T>) -> Result<T, Refusal> {
    value.ok_or_else(|| malformed(format!("{field} is missing")))
}

/// Prefixes a refusal's reason with the name of the enclosing field.
fn inside<T>(field: impl Display, parsed: Result<T, Refusal>) -> Result<T, Refusal> {
    parsed.map_err(|Refusal { kind, reason }| kind.because(format!("{field}.{reason}")))
}

fn each<W, T>(field: &str, list: Vec<W>, parse: impl Fn(W) -> Result<T, Refusal>) -> Result<Vec<T>, Refusal> {
    list.into_iter().enumerate().map(|(index, item)| inside(format_args!("{field}[{index}]"), parse(item))).collect()
}

fn wire(digests: &[Digest]) -> Vec<Vec<u8>> {
    digests.iter().map(Vec::from).collect()
}

fn malformed(reason: String) -> Refusal {
    RefusalKind::Malformed.because(reason)
}

fn unsupported() -> Refusal {
    RefusalKind::Unsupported
        .because(format!("the kind is not one that this version knows: {}", Check::KINDS.join(", ")))
}

/// Converts a `Check` and a `Claim` both ways, by converting the one of these kinds that it holds.
macro_rules! kinds {
    ($($kind:ident),*) => {
        impl TryFrom<v1::Check> for Check {
            type Error = Refusal;

            fn try_from(check: v1::Check) -> Result<Self, Refusal> {
                match check.kind.ok_or_else(unsupported)? {
                    $(check::Kind::$kind(check) => (*check).try_into().map(Self::$kind),)*
                }
            }
        }

        impl From<&Check> for v1::Check {
            fn from(check: &Check) -> Self {
                let kind = match check {
                    $(Check::$kind(check) => check::Kind::$kind(Box::new(check.into())),)*
                };
                Self { kind: Some(kind) }
            }
        }

        impl TryFrom<v1::Claim> for Claim {
            type Error = Refusal;

            fn try_from(claim: v1::Claim) -> Result<Self, Refusal> {
                match claim.kind.ok_or_else(unsupported)? {
                    $(claim::Kind::$kind(claim) => (*claim).try_into().map(Self::$kind),)*
                }
            }
        }

        impl From<&Claim> for v1::Claim {
            fn from(claim: &Claim) -> Self {
                let kind = match claim {
                    $(Claim::$kind(claim) => claim::Kind::$kind(Box::new(claim.into())),)*
                };
                Self { kind: Some(kind) }
            }
        }

        impl v1::Check {
            /// Converts only the claim, ignoring the evidence.
            pub fn into_claim(self) -> Result<Claim, Refusal> {
                match self.kind.ok_or_else(unsupported)? {
                    $(check::Kind::$kind(check) => required("claim", check.claim)?.try_into().map(Claim::$kind),)*
                }
            }
        }
    };
}

kinds!(
    Chain,
    Settlement,
    Storage,
    Signature,
    Authorization,
    Batch,
    Inclusion,
    Log,
    Cohort,
    State,
    Transaction,
    Quorum,
    Share,
    AuthRoot
);
