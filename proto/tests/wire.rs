//! Messages that no stock encoder writes.

use proofhouse_proto::v1;
use proofhouse_verifier::Check;
use prost::Message;

#[test]
fn a_field_sent_twice_keeps_no_spare_capacity() {
    let with_message = |length| {
        let claim = v1::SignatureClaim { scheme: 1, message: vec![0; length], ..Default::default() };
        let check = v1::SignatureCheck { claim: Some(claim), signature: Vec::new() };
        v1::Check { kind: Some(v1::check::Kind::Signature(check.into())) }.encode_to_vec()
    };
    let merged = v1::Check::decode(&[with_message(1 << 20), with_message(1)].concat()[..]).unwrap();
    let Ok(Check::Signature(check)) = merged.try_into() else { panic!("not a signature") };
    assert_eq!(check.claim.message.capacity(), 1);
}
