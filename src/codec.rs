//! Encodes checks and bundles as the API's protobuf messages, for storing them and for sending them to workers.

use proofhouse_batch::jobs::Codec;
use proofhouse_proto::{parts, v1};
use proofhouse_verifier::{Check, Claim, Refusal, RefusalKind, VerifiedBundle};
use prost::Message;

pub struct Protobuf;

impl Codec for Protobuf {
    fn encode(&self, checks: &[&Check]) -> Vec<u8> {
        parts::encode(checks)
    }

    fn decode(&self, part: &[u8]) -> Vec<Result<Check, Refusal>> {
        parts::decode(part).unwrap_or_else(|_| vec![Err(RefusalKind::Malformed.because("the checks are damaged"))])
    }

    fn bundle(&self, bundle: &VerifiedBundle) -> Vec<u8> {
        v1::Bundle::standalone(bundle).encode_to_vec()
    }

    fn verifies(&self, bundle: &[u8]) -> bool {
        v1::Bundle::decode(bundle).is_ok_and(|bundle| bundle.verify().is_ok())
    }

    fn claim_bytes(&self, claim: &Claim) -> u64 {
        v1::Bundle { claims: vec![claim.into()], ..v1::Bundle::default() }.encoded_len() as u64
    }
}
