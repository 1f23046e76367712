//! Signatures, authorizations and batches.

use proofhouse_verifier::rules::authorization::{
    AuthorizationCheck, AuthorizationClaim, KeySignature, Policy, PublicKey,
};
use proofhouse_verifier::rules::batch::{BatchCheck, BatchClaim};
use proofhouse_verifier::rules::signature::{SignatureCheck, SignatureClaim};
use proofhouse_verifier::{Refusal, RefusalKind, Scheme};

use super::{digest, digests, malformed, required};
use crate::v1;

pub(crate) fn scheme_number(scheme: impl Into<Scheme>) -> i32 {
    let scheme = match scheme.into() {
        Scheme::MlDsa44 => v1::Scheme::MlDsa44,
        Scheme::MlDsa65 => v1::Scheme::MlDsa65,
        Scheme::MlDsa87 => v1::Scheme::MlDsa87,
        Scheme::SlhDsa128s => v1::Scheme::SlhDsaSha2128s,
        Scheme::SlhDsa128f => v1::Scheme::SlhDsaSha2128f,
    };
    scheme.into()
}

pub(crate) fn scheme(number: i32) -> Result<Scheme, Refusal> {
    Scheme::ALL.into_iter().find(|&scheme| scheme_number(scheme) == number).ok_or_else(|| match number {
        0 => malformed("scheme is missing".into()),
        _ => RefusalKind::Unsupported.because(format!("scheme {number} is not one that this version knows")),
    })
}

fn byte(field: &str, number: u32) -> Result<u8, Refusal> {
    number.try_into().map_err(|_| malformed(format!("{field} is {number}, and the ledger holds it in one byte")))
}

impl TryFrom<v1::SignatureClaim> for SignatureClaim {
    type Error = Refusal;

    fn try_from(claim: v1::SignatureClaim) -> Result<Self, Refusal> {
        let v1::SignatureClaim { public_key, context, message, .. } = claim;
        Ok(Self { scheme: scheme(claim.scheme)?, public_key, context, message })
    }
}

impl From<&SignatureClaim> for v1::SignatureClaim {
    fn from(claim: &SignatureClaim) -> Self {
        let SignatureClaim { scheme, public_key, context, message } = claim.clone();
        Self { scheme: scheme_number(scheme), public_key, context, message }
    }
}

impl TryFrom<v1::SignatureCheck> for SignatureCheck {
    type Error = Refusal;

    fn try_from(check: v1::SignatureCheck) -> Result<Self, Refusal> {
        Ok(Self { claim: required("claim", check.claim)?.try_into()?, signature: check.signature })
    }
}

impl From<&SignatureCheck> for v1::SignatureCheck {
    fn from(SignatureCheck { claim, signature }: &SignatureCheck) -> Self {
        Self { claim: Some(claim.into()), signature: signature.clone() }
    }
}

fn policy(policy: Option<v1::Policy>) -> Result<Policy, Refusal> {
    let policy = required("policy", policy)?;
    let key = |key: v1::PublicKey| Ok(PublicKey { scheme: scheme(key.scheme)?.try_into()?, key: key.key });
    Ok(Policy {
        keys: policy.keys.into_iter().map(key).collect::<Result<_, Refusal>>()?,
        min_signatures: byte("min_signatures", policy.min_signatures)?,
        min_families: byte("min_families", policy.min_families)?,
    })
}

impl From<&Policy> for v1::Policy {
    fn from(policy: &Policy) -> Self {
        let key = |key: &PublicKey| v1::PublicKey { scheme: scheme_number(key.scheme), key: key.key.clone() };
        let min_signatures = policy.min_signatures.into();
        let min_families = policy.min_families.into();
        Self { keys: policy.keys.iter().map(key).collect(), min_signatures, min_families }
    }
}

fn signatures(signatures: Vec<v1::KeySignature>) -> Result<Vec<KeySignature>, Refusal> {
    let entry = |entry: v1::KeySignature| {
        let key_index = byte("key_index", entry.key_index)?;
        let scheme = scheme(entry.scheme)?.try_into()?;
        Ok(KeySignature { key_index, scheme, signature: entry.signature })
    };
    signatures.into_iter().map(entry).collect()
}

impl From<&KeySignature> for v1::KeySignature {
    fn from(entry: &KeySignature) -> Self {
        Self {
            key_index: entry.key_index.into(),
            scheme: scheme_number(entry.scheme),
            signature: entry.signature.clone(),
        }
    }
}

impl TryFrom<v1::AuthorizationClaim> for AuthorizationClaim {
    type Error = Refusal;

    fn try_from(claim: v1::AuthorizationClaim) -> Result<Self, Refusal> {
        Ok(Self { policy: policy(claim.policy)?, context: claim.context, message: claim.message })
    }
}

impl From<&AuthorizationClaim> for v1::AuthorizationClaim {
    fn from(claim: &AuthorizationClaim) -> Self {
        Self { policy: Some((&claim.policy).into()), context: claim.context.clone(), message: claim.message.clone() }
    }
}

impl TryFrom<v1::AuthorizationCheck> for AuthorizationCheck {
    type Error = Refusal;

    fn try_from(check: v1::AuthorizationCheck) -> Result<Self, Refusal> {
        Ok(Self { claim: required("claim", check.claim)?.try_into()?, signatures: signatures(check.signatures)? })
    }
}

impl From<&AuthorizationCheck> for v1::AuthorizationCheck {
    fn from(AuthorizationCheck { claim, signatures }: &AuthorizationCheck) -> Self {
        Self { claim: Some(claim.into()), signatures: signatures.iter().map(Into::into).collect() }
    }
}

impl TryFrom<v1::BatchClaim> for BatchClaim {
    type Error = Refusal;

    fn try_from(claim: v1::BatchClaim) -> Result<Self, Refusal> {
        let signer = digest("signer", &claim.signer)?;
        let digests = digests("digests", &claim.digests)?;
        Ok(Self { policy: policy(claim.policy)?, context: claim.context, signer, digests })
    }
}

impl From<&BatchClaim> for v1::BatchClaim {
    fn from(claim: &BatchClaim) -> Self {
        let signer = claim.signer.into();
        let digests = claim.digests.iter().map(Vec::from).collect();
        Self { policy: Some((&claim.policy).into()), context: claim.context.clone(), signer, digests }
    }
}

impl TryFrom<v1::BatchCheck> for BatchCheck {
    type Error = Refusal;

    fn try_from(check: v1::BatchCheck) -> Result<Self, Refusal> {
        Ok(Self { claim: required("claim", check.claim)?.try_into()?, signatures: signatures(check.signatures)? })
    }
}

impl From<&BatchCheck> for v1::BatchCheck {
    fn from(BatchCheck { claim, signatures }: &BatchCheck) -> Self {
        Self { claim: Some(claim.into()), signatures: signatures.iter().map(Into::into).collect() }
    }
}
