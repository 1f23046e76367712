//! The published bundles, each time with one thing changed.

use proofhouse_ledger::Claim;
use proofhouse_proto::v1;
use prost::Message;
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
            None => verdicts::keep("malformed", "bundle", || changed.encode_to_vec()),
        }
    });
}
