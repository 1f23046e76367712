//! The decoders of the ledger's encoding, on bytes that are edited at random.

use proofhouse_bench::Workload;
use proofhouse_ledger::rules::authorization::{KeySignature, Policy, PolicyScheme, PublicKey};
use proofhouse_ledger::rules::quorum::Validator;
use proofhouse_ledger::rules::transaction::{BatchPlace, Member};
use proofhouse_ledger::{Check, Refusal};
use rand::prelude::*;

use crate::support::verdict;

/// Decodes some bytes, and encodes what that gives.
type RoundTrip = fn(&[u8]) -> Result<Vec<u8>, Refusal>;

/// Short values, so that an edit often meets a tag or a count.
fn samples() -> [(Vec<u8>, RoundTrip); 4] {
    let keys = PolicyScheme::ALL.map(|scheme| PublicKey { scheme, key: vec![scheme.tag(); 2] });
    let signatures =
        PolicyScheme::ALL.map(|scheme| KeySignature { key_index: scheme.tag(), scheme, signature: vec![1] });
    let place = BatchPlace { size: 3, root: [2; 32], index: 1 };
    let member = Member { signer: [1; 32], place, path: vec![[3; 32]], charter: Some([4; 32]) };
    let policy = Policy { keys: keys.to_vec(), min_signatures: 2, min_families: 2 };
    [
        (policy.encode(), |bytes| Ok(Policy::decode(bytes)?.encode())),
        (KeySignature::encode_list(&signatures), |bytes| {
            Ok(KeySignature::encode_list(&KeySignature::decode_list(bytes)?))
        }),
        (member.encode(), |bytes| Ok(Member::decode(bytes)?.encode())),
        ([keys[0].encode(), keys[2].encode()].concat(), |bytes| {
            Ok(Validator { id: [0; 32], keys: Validator::decode_keys(bytes)?, weight: 1 }.encode_keys())
        }),
    ]
}

#[test]
fn whatever_decodes_has_just_that_encoding() {
    let mut rng = StdRng::seed_from_u64(1);
    for (valid, round_trip) in samples() {
        assert_eq!(round_trip(&valid), Ok(valid.clone()));
        assert!((0..valid.len()).all(|end| round_trip(&valid[..end]).unwrap_err().reason.ends_with("is cut short")));
        let mut decoded = 0;
        for _ in 0..50_000 {
            let mut bytes = valid.clone();
            for _ in 0..rng.random_range(1..4) {
                let (at, byte) =
                    (rng.random_range(0..bytes.len()), *[0, 1, 2, 3, 255, rng.random()].choose(&mut rng).unwrap());
                match rng.random_range(0..4) {
                    0 => bytes.insert(at, byte),
                    1 => _ = bytes.remove(at),
                    _ => bytes[at] = byte,
                }
            }
            if let Ok(again) = round_trip(&bytes) {
                assert_eq!(again, bytes);
                decoded += 1;
            }
        }
        assert!((1000..49_000).contains(&decoded), "{decoded}");
    }
}

/// Room for this many keys or siblings would be 128 GiB.
#[test]
fn a_count_without_its_items_is_cut_short() {
    let most = u32::MAX.to_le_bytes();
    let lies = [
        most.to_vec(),
        [&[1, 0, 0, 0, 0, 0][..], &most].concat(),
        [&[0; 80][..], &most].concat(),
        [&[0][..], &most].concat(),
    ];
    for (lie, (_, round_trip)) in lies.iter().zip(samples()) {
        assert!(round_trip(lie).unwrap_err().reason.ends_with("is cut short"));
    }
}

#[test]
fn a_list_that_is_too_long_is_read_to_its_end_and_is_invalid() {
    let mut check = Workload::new(1).transaction();
    check
        .claim
        .policy
        .keys
        .extend((0..300_u16).map(|key| PublicKey { scheme: PolicyScheme::ML_DSA_44, key: key.to_le_bytes().into() }));
    let encoded = check.claim.policy.encode();
    assert!(Policy::decode(&encoded[..encoded.len() - 3]).is_err());
    check.claim.policy = Policy::decode(&encoded).unwrap();
    assert_eq!(check.claim.policy.keys.len(), 256);
    assert!(verdict(&Check::Transaction(check)).reason().contains("1 to 255 keys"));
}
