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

/// A field that a message repeats keeps the room of its longest value, which no limit would count.
fn exact(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.shrink_to_fit();
    bytes
}

fn byte(field: &str, number: u32) -> Result<u8, Refusal> {
    number.try_into().map_err(|_| malformed(format!("{field} is {number}, and the ledger holds it in one byte")))
}

impl TryFrom<v1::SignatureCheck> for SignatureCheck {
    type Error = Refusal;

    fn try_from(check: v1::SignatureCheck) -> Result<Self, Refusal> {
        let claim = required("claim", check.claim)?;
        let [public_key, context, message] = [claim.public_key, claim.context, claim.message].map(exact);
        let claim = SignatureClaim { scheme: scheme(claim.scheme)?, public_key, context, message };
        Ok(Self { claim, signature: exact(check.signature) })
    }
}

impl From<&SignatureCheck> for v1::SignatureCheck {
    fn from(check: &SignatureCheck) -> Self {
        let SignatureCheck { claim: SignatureClaim { scheme, public_key, context, message }, signature } =
            check.clone();
        Self {
            claim: Some(v1::SignatureClaim { scheme: scheme_number(scheme), public_key, context, message }),
            signature,
        }
    }
}

fn policy(policy: Option<v1::Policy>) -> Result<Policy, Refusal> {
    let policy = required("policy", policy)?;
    let key = |key: v1::PublicKey| Ok(PublicKey { scheme: scheme(key.scheme)?.try_into()?, key: exact(key.key) });
    Ok(Policy {
        keys: policy.keys.into_iter().map(key).collect::<Result<_, Refusal>>()?,
        min_signatures: byte("min_signatures", policy.min_signatures)?,
        min_families: byte("min_families", policy.min_families)?,
    })
}

impl From<&Policy> for v1::Policy {
    fn from(policy: &Policy) -> Self {
        let key = |key: &PublicKey| v1::PublicKey { scheme: scheme_number(key.scheme), key: key.key.clone() };
        let (min_signatures, min_families) = (policy.min_signatures.into(), policy.min_families.into());
        Self { keys: policy.keys.iter().map(key).collect(), min_signatures, min_families }
    }
}

fn signatures(signatures: Vec<v1::KeySignature>) -> Result<Vec<KeySignature>, Refusal> {
    let entry = |entry: v1::KeySignature| {
        let (key_index, scheme) = (byte("key_index", entry.key_index)?, scheme(entry.scheme)?.try_into()?);
        Ok(KeySignature { key_index, scheme, signature: exact(entry.signature) })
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

impl TryFrom<v1::AuthorizationCheck> for AuthorizationCheck {
    type Error = Refusal;

    fn try_from(check: v1::AuthorizationCheck) -> Result<Self, Refusal> {
        let claim = required("claim", check.claim)?;
        let claim = AuthorizationClaim {
            policy: policy(claim.policy)?,
            context: exact(claim.context),
            message: exact(claim.message),
        };
        Ok(Self { claim, signatures: signatures(check.signatures)? })
    }
}

impl From<&AuthorizationCheck> for v1::AuthorizationCheck {
    fn from(AuthorizationCheck { claim, signatures }: &AuthorizationCheck) -> Self {
        let (context, message) = (claim.context.clone(), claim.message.clone());
        let claim = v1::AuthorizationClaim { policy: Some((&claim.policy).into()), context, message };
        Self { claim: Some(claim), signatures: signatures.iter().map(Into::into).collect() }
    }
}

impl TryFrom<v1::BatchCheck> for BatchCheck {
    type Error = Refusal;

    fn try_from(check: v1::BatchCheck) -> Result<Self, Refusal> {
        let claim = required("claim", check.claim)?;
        let (signer, digests) = (digest("signer", &claim.signer)?, digests("digests", &claim.digests)?);
        let claim = BatchClaim { policy: policy(claim.policy)?, context: exact(claim.context), signer, digests };
        Ok(Self { claim, signatures: signatures(check.signatures)? })
    }
}

impl From<&BatchCheck> for v1::BatchCheck {
    fn from(BatchCheck { claim, signatures }: &BatchCheck) -> Self {
        let (context, signer, digests) =
            (claim.context.clone(), claim.signer.into(), claim.digests.iter().map(Vec::from).collect());
        let claim = v1::BatchClaim { policy: Some((&claim.policy).into()), context, signer, digests };
        Self { claim: Some(claim), signatures: signatures.iter().map(Into::into).collect() }
    }
}
