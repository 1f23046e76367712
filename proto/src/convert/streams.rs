//! Chains and settlements.

use proofhouse_verifier::Refusal;
use proofhouse_verifier::rules::chain::ChainClaim;
use proofhouse_verifier::rules::settlement::{SettlementCheck, SettlementClaim, Stream};

use super::{amount, digest, digests, required};
use crate::v1;

impl TryFrom<v1::ChainClaim> for ChainClaim {
    type Error = Refusal;

    fn try_from(claim: v1::ChainClaim) -> Result<Self, Refusal> {
        Ok(Self { head: digest("head", &claim.head)?, value: digest("value", &claim.value)?, steps: claim.steps })
    }
}

impl From<&ChainClaim> for v1::ChainClaim {
    fn from(claim: &ChainClaim) -> Self {
        Self { head: claim.head.into(), value: claim.value.into(), steps: claim.steps }
    }
}

impl TryFrom<v1::SettlementClaim> for SettlementClaim {
    type Error = Refusal;

    fn try_from(claim: v1::SettlementClaim) -> Result<Self, Refusal> {
        let stream = required("stream", claim.stream)?;
        Ok(Self {
            stream_id: digest("stream_id", &claim.stream_id)?,
            stream: Stream {
                unit: amount("stream.unit", &stream.unit)?,
                length: stream.length,
                position: stream.position,
                head: digest("stream.head", &stream.head)?,
                escrow: amount("stream.escrow", &stream.escrow)?,
                spacing: stream.spacing,
                checkpoints: digest("stream.checkpoints", &stream.checkpoints)?,
            },
            position: claim.position,
            value: digest("value", &claim.value)?,
            checkpoint: claim.checkpoint,
        })
    }
}

impl From<&SettlementClaim> for v1::SettlementClaim {
    fn from(claim: &SettlementClaim) -> Self {
        let stream = &claim.stream;
        Self {
            stream_id: claim.stream_id.into(),
            stream: Some(v1::Stream {
                unit: stream.unit.to_string(),
                length: stream.length,
                position: stream.position,
                head: stream.head.into(),
                escrow: stream.escrow.to_string(),
                spacing: stream.spacing,
                checkpoints: stream.checkpoints.into(),
            }),
            position: claim.position,
            value: claim.value.into(),
            checkpoint: claim.checkpoint,
        }
    }
}

impl TryFrom<v1::SettlementCheck> for SettlementCheck {
    type Error = Refusal;

    fn try_from(check: v1::SettlementCheck) -> Result<Self, Refusal> {
        Self::new(required("claim", check.claim)?.try_into()?, digests("path", &check.path)?)
    }
}

impl From<&SettlementCheck> for v1::SettlementCheck {
    fn from(check: &SettlementCheck) -> Self {
        Self { claim: Some(check.claim().into()), path: check.path().iter().map(Vec::from).collect() }
    }
}

impl TryFrom<v1::ChainCheck> for ChainClaim {
    type Error = Refusal;

    fn try_from(check: v1::ChainCheck) -> Result<Self, Refusal> {
        required("claim", check.claim)?.try_into()
    }
}

impl From<&ChainClaim> for v1::ChainCheck {
    fn from(claim: &ChainClaim) -> Self {
        Self { claim: Some(claim.into()) }
    }
}
