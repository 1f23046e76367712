//! Transactions, quorums, shares and roots of outcomes.

use proofhouse_verifier::Refusal;
use proofhouse_verifier::rules::auth_root::{AuthRootCheck, AuthRootClaim};
use proofhouse_verifier::rules::authorization::{KeySignature, Policy};
use proofhouse_verifier::rules::quorum::{Committee, QuorumCheck, QuorumClaim, Validator, Vote};
use proofhouse_verifier::rules::share::{ShareCheck, ShareClaim};
use proofhouse_verifier::rules::signature::SignatureCheck;
use proofhouse_verifier::rules::transaction::{Body, Member, TransactionCheck, TransactionClaim};

use super::{digest, digests, each, required, wire};
use crate::v1;

impl TryFrom<v1::TransactionClaim> for TransactionClaim {
    type Error = Refusal;

    fn try_from(claim: v1::TransactionClaim) -> Result<Self, Refusal> {
        Ok(Self {
            config: digest("config", &claim.config)?,
            body: Body::new(claim.body)?,
            signer: digest("signer", &claim.signer)?,
            policy: Policy::decode(&claim.policy)?,
            charter: claim.charter.map(|charter| digest("charter", &charter)).transpose()?,
        })
    }
}

impl From<&TransactionClaim> for v1::TransactionClaim {
    fn from(claim: &TransactionClaim) -> Self {
        Self {
            config: claim.config.into(),
            body: claim.body.bytes().into(),
            signer: claim.signer.into(),
            policy: claim.policy.encode(),
            charter: claim.charter.map(Vec::from),
        }
    }
}

impl TryFrom<v1::TransactionCheck> for TransactionCheck {
    type Error = Refusal;

    fn try_from(check: v1::TransactionCheck) -> Result<Self, Refusal> {
        Ok(Self {
            claim: required("claim", check.claim)?.try_into()?,
            signatures: KeySignature::decode_list(&check.authorization)?,
            member: check.member.as_deref().map(Member::decode).transpose()?,
        })
    }
}

impl From<&TransactionCheck> for v1::TransactionCheck {
    fn from(check: &TransactionCheck) -> Self {
        Self {
            claim: Some((&check.claim).into()),
            authorization: KeySignature::encode_list(&check.signatures),
            member: check.member.as_ref().map(Member::encode),
        }
    }
}

impl TryFrom<v1::QuorumClaim> for QuorumClaim {
    type Error = Refusal;

    fn try_from(claim: v1::QuorumClaim) -> Result<Self, Refusal> {
        let seat = |v1::Validator { id, keys, weight }| {
            Ok(Validator { id: digest("id", &id)?, keys: Validator::decode_keys(&keys)?, weight })
        };
        Ok(Self {
            committee: Committee::new(each("committee", claim.committee, seat)?)?,
            message: digest("message", &claim.message)?,
        })
    }
}

impl From<&QuorumClaim> for v1::QuorumClaim {
    fn from(claim: &QuorumClaim) -> Self {
        let seat =
            |seat: &Validator| v1::Validator { id: seat.id.into(), keys: seat.encode_keys(), weight: seat.weight };
        Self { committee: claim.committee.seats().iter().map(seat).collect(), message: claim.message.into() }
    }
}

impl TryFrom<v1::QuorumCheck> for QuorumCheck {
    type Error = Refusal;

    fn try_from(check: v1::QuorumCheck) -> Result<Self, Refusal> {
        let vote =
            |vote: v1::Vote| Ok(Vote { validator: digest("validator", &vote.validator)?, signature: vote.signature });
        Ok(Self { claim: required("claim", check.claim)?.try_into()?, votes: each("votes", check.votes, vote)? })
    }
}

impl From<&QuorumCheck> for v1::QuorumCheck {
    fn from(check: &QuorumCheck) -> Self {
        let vote = |vote: &Vote| v1::Vote { validator: vote.validator.into(), signature: vote.signature.clone() };
        Self { claim: Some((&check.claim).into()), votes: check.votes.iter().map(vote).collect() }
    }
}

impl TryFrom<v1::ShareClaim> for ShareClaim {
    type Error = Refusal;

    fn try_from(claim: v1::ShareClaim) -> Result<Self, Refusal> {
        let v1::ShareClaim { data_root, k, row, column, symbol } = claim;
        Ok(Self { data_root: digest("data_root", &data_root)?, k, row, column, symbol })
    }
}

impl From<&ShareClaim> for v1::ShareClaim {
    fn from(claim: &ShareClaim) -> Self {
        let ShareClaim { data_root, k, row, column, symbol } = *claim;
        Self { data_root: data_root.into(), k, row, column, symbol }
    }
}

impl TryFrom<v1::ShareCheck> for ShareCheck {
    type Error = Refusal;

    fn try_from(check: v1::ShareCheck) -> Result<Self, Refusal> {
        Ok(Self {
            claim: required("claim", check.claim)?.try_into()?,
            path: digests("path", &check.path)?,
            axis_path: digests("axis_path", &check.axis_path)?,
        })
    }
}

impl From<&ShareCheck> for v1::ShareCheck {
    fn from(check: &ShareCheck) -> Self {
        Self { claim: Some((&check.claim).into()), path: wire(&check.path), axis_path: wire(&check.axis_path) }
    }
}

impl TryFrom<v1::AuthRootClaim> for AuthRootClaim {
    type Error = Refusal;

    fn try_from(claim: v1::AuthRootClaim) -> Result<Self, Refusal> {
        Ok(Self { root: digest("root", &claim.root)?, count: claim.count })
    }
}

impl From<&AuthRootClaim> for v1::AuthRootClaim {
    fn from(claim: &AuthRootClaim) -> Self {
        Self { root: claim.root.into(), count: claim.count }
    }
}

impl TryFrom<v1::AuthRootCheck> for AuthRootCheck {
    type Error = Refusal;

    fn try_from(check: v1::AuthRootCheck) -> Result<Self, Refusal> {
        let entry = |entry| SignatureCheck::try_from(entry)?.try_into();
        Ok(Self { claim: required("claim", check.claim)?.try_into()?, entries: each("entries", check.entries, entry)? })
    }
}

impl From<&AuthRootCheck> for v1::AuthRootCheck {
    fn from(check: &AuthRootCheck) -> Self {
        let entry = |entry| (&SignatureCheck::from(entry)).into();
        Self { claim: Some((&check.claim).into()), entries: check.entries.iter().map(entry).collect() }
    }
}
