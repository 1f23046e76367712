//! Jobs' checks and bundles as the API's own messages, which is how they are stored and sent to workers.

use proofhouse_batch::jobs::Codec;
use proofhouse_proto::v1;
use proofhouse_verifier::{Check, Claim, Refusal, VerifiedBundle};
use prost::Message;

pub struct Protobuf;

/// A part is a `VerifyRequest`, which has checks and nothing else.
pub fn part(checks: Vec<v1::Check>) -> Vec<u8> {
    v1::VerifyRequest { checks }.encode_to_vec()
}

impl Codec for Protobuf {
    fn encode(&self, checks: &[Check]) -> Vec<u8> {
        checks.chunks(64).flat_map(|checks| part(checks.iter().map(Into::into).collect())).collect()
    }

    fn decode(&self, part: &[u8]) -> Vec<Result<Check, Refusal>> {
        let request = v1::VerifyRequest::decode(part).expect("a part is as it was written");
        request.checks.into_iter().map(Check::try_from).collect()
    }

    fn bundle(&self, bundle: &VerifiedBundle) -> Vec<u8> {
        v1::Bundle::standalone(bundle).encode_to_vec()
    }

    fn claim_bytes(&self, claim: &Claim) -> u64 {
        v1::Bundle { claims: vec![claim.into()], ..v1::Bundle::default() }.encoded_len() as u64
    }
}
