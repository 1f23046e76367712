//! The published bundles, each time with one thing changed.

use proofhouse_ledger::Claim;
use proofhouse_proto::{DESCRIPTORS, v1};
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, Value};
use rand::prelude::*;
use rayon::prelude::*;

use super::verdicts;

fn published(name: &str) -> v1::Bundle {
    v1::Bundle::from_bytes(&std::fs::read(format!("../protocol/vectors/{name}.bundle")).unwrap()).unwrap()
}

fn claims_of(bundle: &v1::Bundle) -> Option<Vec<Claim>> {
    bundle.claims.iter().map(|claim| claim.clone().try_into().ok()).collect()
}

#[test]
fn no_changed_proof_holds() {
    for (name, count) in [("lone", 120), ("sealed", 40)] {
        let bundle = published(name);
        let claims = claims_of(&bundle).unwrap();
        (0..count).into_par_iter().for_each(|seed| {
            let (mut rng, mut proof) = (StdRng::seed_from_u64(seed), bundle.proof.clone());
            // The short messages come first and last, and most bytes answer queries.
            let distance = (proof.len() as f64).powf(rng.random()) as usize;
            let at = match seed % 4 {
                0 => rng.random_range(4..proof.len()),
                1 => proof.len() - distance.min(proof.len() - 4),
                _ => distance.max(4),
            };
            match seed % 20 {
                0 => proof.truncate(at),
                1 => proof.insert(at + 1, 0),
                _ => proof[at] ^= 1 << rng.random_range(0..8),
            }
            assert!(verdicts::on_proof(&claims, &proof).is_err(), "{name}, seed {seed}");
        });
    }
}

#[test]
fn no_changed_claim_is_proved() {
    let bundle = published("every-kind");
    let proved = claims_of(&bundle).unwrap();
    (0..6 * proved.len()).into_par_iter().for_each(|seed| {
        let (mut rng, index) = (StdRng::seed_from_u64(seed as u64), seed % proved.len());
        let mut bytes = bundle.claims[index].encode_to_vec();
        // Keys are most of a claim, and its numbers are at either end.
        let at = rng.random_range(0..bytes.len().min(160));
        let at = if seed % 2 == 0 { at } else { bytes.len() - 1 - at };
        bytes[at] ^= 1 << rng.random_range(0..8);
        let Ok(claim) = v1::Claim::decode(&bytes[..]) else { return };
        let mut changed = bundle.clone();
        changed.claims[index] = claim;
        match claims_of(&changed) {
            Some(claims) => assert_eq!(verdicts::on_proof(&claims, &changed.proof).is_ok(), claims == proved),
            None => _ = verdicts::on_malformed(&changed),
        }
    });
}

#[test]
fn each_published_check_fails_if_the_word_before_it_is_changed() {
    for name in ["lone", "sealed"] {
        let (bundle, trace) = (published(name), std::fs::read(format!("../protocol/vectors/{name}.json")).unwrap());
        for line in serde_json::from_slice::<serde_json::Value>(&trace).unwrap()["checks"].as_array().unwrap() {
            let [read, check, _] = Vec::from_iter(line.as_str().unwrap().split(' '))[..] else { panic!("{line}") };
            let mut proof = bundle.proof.clone();
            proof[16 + read.parse::<usize>().unwrap() - 1] ^= 1;
            assert_eq!(verdicts::name(&verdicts::on_proof(&claims_of(&bundle).unwrap(), &proof)), check);
        }
    }
}

/// The message with one field, at any depth, left out or put at an extreme.
fn with_extremes(message: &DynamicMessage) -> Vec<DynamicMessage> {
    fn extremes(value: &Value) -> Vec<Value> {
        match value {
            Value::U32(_) => [1, 17, 256, u32::MAX].map(Value::U32).into(),
            Value::U64(_) => [1, u64::MAX].map(Value::U64).into(),
            Value::EnumNumber(_) => (2..7).map(Value::EnumNumber).collect(),
            Value::String(_) => {
                ["+1", "00", &u128::MAX.to_string(), &"9".repeat(39)].map(|it| Value::String(it.into())).into()
            }
            Value::Bytes(_) => [31, 256, 1025].map(|length| Value::Bytes(vec![0; length].into())).into(),
            Value::Message(inner) => with_extremes(inner).into_iter().map(Value::Message).collect(),
            Value::List(items) => {
                let firsts = extremes(&items[0]).into_iter().map(|first| [&[first], &items[1..]].concat());
                firsts.chain([2, 257].map(|count| vec![items[0].clone(); count])).map(Value::List).collect()
            }
            _ => unreachable!("no claim has such a field"),
        }
    }
    let mut changed = Vec::new();
    for (field, value) in message.fields() {
        changed.push_mut(message.clone()).clear_field(&field);
        extremes(value).into_iter().for_each(|value| changed.push_mut(message.clone()).set_field(&field, value));
    }
    changed
}

/// Under another bundle's proof, a claim that meets its conditions fails only the last check.
#[test]
fn claims_at_their_extremes_fail_their_conditions_or_the_span() {
    let descriptor = DescriptorPool::decode(DESCRIPTORS).unwrap().get_message_by_name("proofhouse.v1.Claim").unwrap();
    let (proof, mut outcomes) = (published("lone").proof, std::collections::BTreeSet::new());
    for claim in &published("every-kind").claims[..26] {
        for changed in with_extremes(&DynamicMessage::decode(descriptor.clone(), &claim.encode_to_vec()[..]).unwrap()) {
            let bundle = v1::Bundle {
                claims: vec![changed.transcode_to().unwrap()],
                proof: proof.clone(),
                ..Default::default()
            };
            outcomes.insert(match claims_of(&bundle) {
                Some(claims) => verdicts::name(&verdicts::on_proof(&claims, &proof)),
                None => verdicts::on_malformed(&bundle),
            });
        }
    }
    assert_eq!(Vec::from_iter(outcomes), ["malformed", "span", "statement"]);
}
