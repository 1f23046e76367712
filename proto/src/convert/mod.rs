//! Conversions between the protobuf types and the verifier's, which are valid by construction.

mod data;
pub(crate) mod signatures;
mod streams;
mod trees;
mod verdict;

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

fn malformed(reason: String) -> Refusal {
    RefusalKind::Malformed.because(reason)
}

fn unsupported() -> Refusal {
    RefusalKind::Unsupported
        .because(format!("the kind is not one that this version knows: {}", Check::KINDS.join(", ")))
}

impl TryFrom<v1::Check> for Check {
    type Error = Refusal;

    fn try_from(check: v1::Check) -> Result<Self, Refusal> {
        match check.kind {
            Some(check::Kind::Chain(check)) => Ok(Self::Chain(required("claim", check.claim)?.try_into()?)),
            Some(check::Kind::Settlement(check)) => Ok(Self::Settlement((*check).try_into()?)),
            Some(check::Kind::Signature(check)) => Ok(Self::Signature((*check).try_into()?)),
            Some(check::Kind::Authorization(check)) => Ok(Self::Authorization((*check).try_into()?)),
            Some(check::Kind::Batch(check)) => Ok(Self::Batch((*check).try_into()?)),
            Some(check::Kind::Storage(check)) => Ok(Self::Storage((*check).try_into()?)),
            Some(check::Kind::Inclusion(check)) => Ok(Self::Inclusion((*check).try_into()?)),
            Some(check::Kind::Log(check)) => Ok(Self::Log((*check).try_into()?)),
            Some(check::Kind::Cohort(check)) => Ok(Self::Cohort((*check).try_into()?)),
            Some(check::Kind::State(check)) => Ok(Self::State((*check).try_into()?)),
            None => Err(unsupported()),
        }
    }
}

impl From<&Check> for v1::Check {
    fn from(check: &Check) -> Self {
        let kind = match check {
            Check::Chain(claim) => check::Kind::Chain(Box::new(v1::ChainCheck { claim: Some(claim.into()) })),
            Check::Settlement(check) => check::Kind::Settlement(Box::new(check.into())),
            Check::Signature(check) => check::Kind::Signature(Box::new(check.into())),
            Check::Authorization(check) => check::Kind::Authorization(Box::new(check.into())),
            Check::Batch(check) => check::Kind::Batch(Box::new(check.into())),
            Check::Storage(check) => check::Kind::Storage(Box::new(check.into())),
            Check::Inclusion(check) => check::Kind::Inclusion(Box::new(check.into())),
            Check::Log(check) => check::Kind::Log(Box::new(check.into())),
            Check::Cohort(check) => check::Kind::Cohort(Box::new(check.into())),
            Check::State(check) => check::Kind::State(Box::new(check.into())),
        };
        Self { kind: Some(kind) }
    }
}

impl TryFrom<v1::Claim> for Claim {
    type Error = Refusal;

    fn try_from(claim: v1::Claim) -> Result<Self, Refusal> {
        match claim.kind {
            Some(claim::Kind::Chain(claim)) => Ok(Self::Chain((*claim).try_into()?)),
            Some(claim::Kind::Settlement(claim)) => Ok(Self::Settlement((*claim).try_into()?)),
            Some(claim::Kind::Signature(claim)) => Ok(Self::Signature((*claim).try_into()?)),
            Some(claim::Kind::Authorization(claim)) => Ok(Self::Authorization((*claim).try_into()?)),
            Some(claim::Kind::Batch(claim)) => Ok(Self::Batch((*claim).try_into()?)),
            Some(claim::Kind::Storage(claim)) => Ok(Self::Storage((*claim).try_into()?)),
            Some(claim::Kind::Inclusion(claim)) => Ok(Self::Inclusion((*claim).try_into()?)),
            Some(claim::Kind::Log(claim)) => Ok(Self::Log((*claim).try_into()?)),
            Some(claim::Kind::Cohort(claim)) => Ok(Self::Cohort((*claim).try_into()?)),
            Some(claim::Kind::State(claim)) => Ok(Self::State((*claim).try_into()?)),
            None => Err(unsupported()),
        }
    }
}

impl From<&Claim> for v1::Claim {
    fn from(claim: &Claim) -> Self {
        let kind = match claim {
            Claim::Chain(claim) => claim::Kind::Chain(Box::new(claim.into())),
            Claim::Settlement(claim) => claim::Kind::Settlement(Box::new(claim.into())),
            Claim::Signature(claim) => claim::Kind::Signature(Box::new(claim.into())),
            Claim::Authorization(claim) => claim::Kind::Authorization(Box::new(claim.into())),
            Claim::Batch(claim) => claim::Kind::Batch(Box::new(claim.into())),
            Claim::Storage(claim) => claim::Kind::Storage(Box::new(claim.into())),
            Claim::Inclusion(claim) => claim::Kind::Inclusion(Box::new(claim.into())),
            Claim::Log(claim) => claim::Kind::Log(Box::new(claim.into())),
            Claim::Cohort(claim) => claim::Kind::Cohort(Box::new(claim.into())),
            Claim::State(claim) => claim::Kind::State(Box::new(claim.into())),
        };
        Self { kind: Some(kind) }
    }
}

impl v1::Check {
    /// Converts only the claim, ignoring the evidence.
    pub fn into_claim(self) -> Result<Claim, Refusal> {
        match self.kind {
            Some(check::Kind::Chain(check)) => Ok(Claim::Chain(required("claim", check.claim)?.try_into()?)),
            Some(check::Kind::Settlement(check)) => Ok(Claim::Settlement(required("claim", check.claim)?.try_into()?)),
            Some(check::Kind::Signature(check)) => Ok(Claim::Signature(required("claim", check.claim)?.try_into()?)),
            Some(check::Kind::Authorization(check)) => {
                Ok(Claim::Authorization(required("claim", check.claim)?.try_into()?))
            }
            Some(check::Kind::Batch(check)) => Ok(Claim::Batch(required("claim", check.claim)?.try_into()?)),
            Some(check::Kind::Storage(check)) => Ok(Claim::Storage(required("claim", check.claim)?.try_into()?)),
            Some(check::Kind::Inclusion(check)) => Ok(Claim::Inclusion(required("claim", check.claim)?.try_into()?)),
            Some(check::Kind::Log(check)) => Ok(Claim::Log(required("claim", check.claim)?.try_into()?)),
            Some(check::Kind::Cohort(check)) => Ok(Claim::Cohort(required("claim", check.claim)?.try_into()?)),
            Some(check::Kind::State(check)) => Ok(Claim::State(required("claim", check.claim)?.try_into()?)),
            None => Err(unsupported()),
        }
    }
}
