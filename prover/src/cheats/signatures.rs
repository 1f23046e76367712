//! Signatures that do not verify, and verifications that cut a corner.

use proofhouse_bench::{PlainVerdict, Workload};
use proofhouse_kernels::ml_dsa::{MlDsa, Q};
use proofhouse_kernels::reference::Sample;
use proofhouse_ledger::Work;
use proofhouse_protocol::Failure;
use proofhouse_protocol::chips::ChipKind;
use proofhouse_verifier::rules::signature::{SignatureCheck, SignatureClaim};
use proofhouse_verifier::{Backend, Check, Scheme, Verdict};
use rand::prelude::*;
use rayon::prelude::*;

use super::forgery::{Forgery, bits_of};
use super::simulator::Flaw;
use crate::Prover;
use crate::records::Records;
use crate::tasks::NumberedCheck;

pub(super) const PROVABLE: [Scheme; 3] = [Scheme::MlDsa44, Scheme::SlhDsa128f, Scheme::SlhDsa128s];

pub(super) fn signed(scheme: Scheme, message: &[u8]) -> SignatureCheck {
    Workload::new(1).signer(scheme).sign(b"context", message)
}

pub(super) fn lattice(Sample { key, context, message, signature }: Sample) -> Check {
    let claim = SignatureClaim { scheme: Scheme::MlDsa44, public_key: key, context, message };
    Check::Signature(SignatureCheck { claim, signature })
}

fn flaw(check: &Check) -> Result<(), Flaw> {
    tampered(check, |_| ())
}

/// What the chips make of a lone signature whose records are changed.
fn tampered(check: &Check, change: impl FnOnce(&mut Records)) -> Result<(), Flaw> {
    Forgery::of(std::slice::from_ref(check)).with(change).flaw()
}

#[test]
fn at_the_edge_of_each_rule_the_chips_agree_with_the_standard() {
    let cases: Vec<_> =
        MlDsa::LEVEL_44.edge_cases().into_iter().map(|(sample, holds)| (lattice(sample), holds)).collect();
    // Their hashes fit, so only the rule itself can object.
    for (check, holds) in &cases {
        assert!(matches!((flaw(check), holds), (Ok(()), true) | (Err(Flaw::Zero(_)), false)));
    }
    let (valid, invalid): (Vec<_>, Vec<_>) = cases.iter().partition(|(_, holds)| *holds);
    let prover = Prover::new(Backend::detect(), 1 << 40);
    prover.prove(&Vec::from_iter(valid.into_iter().map(|(check, _)| check))).unwrap();
    for (check, _) in [invalid[0], invalid[invalid.len() - 3]] {
        assert_eq!(prover.prove(&[check]).unwrap_err(), Failure::Words.into());
    }
}

#[test]
fn a_change_anywhere_in_a_signature_its_key_or_its_message() {
    let mut rng = StdRng::seed_from_u64(1);
    for scheme in PROVABLE {
        let (honest, mut changed) = (signed(scheme, &[7; 100]), Vec::new());
        for turn in 0..16 {
            let check: &mut SignatureCheck = changed.push_mut(honest.clone());
            let SignatureClaim { public_key, context, message, .. } = &mut check.claim;
            let bytes = [context, message, public_key].into_iter().nth(turn / 2).unwrap_or(&mut check.signature);
            let at = [0, bytes.len() - 1]
                .get(turn.wrapping_sub(4) % 12)
                .copied()
                .unwrap_or(rng.random_range(0..bytes.len()));
            bytes[at] ^= 1 << rng.random_range(0..8);
        }
        assert_eq!(flaw(&Check::Signature(honest)), Ok(()));
        changed.into_par_iter().for_each(|check| assert!(flaw(&Check::Signature(check)).is_err(), "{scheme}"));
    }
}

/// `PROOFHOUSE_CASES` lists files whose lines each hold a `check`.
pub(super) fn outside_cases() -> Vec<Check> {
    let files = std::env::var("PROOFHOUSE_CASES").unwrap();
    let text: String = files.split_whitespace().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    let checks =
        text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["check"].to_string() + "\n");
    let checks = proofhouse_proto::files::checks(checks.collect::<String>().as_bytes());
    checks.into_iter().flat_map(|entry| entry.value).collect()
}

fn has_a_spare(check: &Check) -> bool {
    let (Ok(Work::Signatures(set) | Work::Member { signatures: set, .. }), Ok(claim)) = (check.work(), check.claim())
    else {
        return false;
    };
    let numbered = NumberedCheck { index: 0, first_number: 0, check, claim: &claim };
    let tasks = numbered.tasks(Backend::detect(), &[], 0..usize::MAX, &[]);
    tasks.is_ok_and(|tasks| tasks.iter().map(|(_, task)| task.verifications().len()).sum::<usize>() < set.entries.len())
}

#[test]
#[ignore = "needs files of cases"]
fn the_chips_agree_with_the_verdict_on_outside_cases() {
    let in_chips = outside_cases()
        .into_par_iter()
        .filter(|check| check.claim().is_ok() && check.hashes().is_ok_and(|hashes| hashes < 1 << 16));
    // Evidence that does not fit its claim, such as a path of the wrong length, gives no records at all.
    let prover = Prover::new(Backend::detect(), u64::MAX);
    let satisfies = |check: &Check| prover.plan(&[check]).is_ok() && flaw(check).is_ok();
    // A proof needs no spare signature, so one that is bad spoils the check and not its claim.
    let in_chips = in_chips.filter(|check| !has_a_spare(check) || check.judge_plainly() == Verdict::Valid);
    let valid: Vec<_> = in_chips.map(|check| (check.judge_plainly() == Verdict::Valid, satisfies(&check))).collect();
    let count = |outcome| valid.iter().filter(|&&found| found == outcome).count();
    println!(
        "{} valid cases satisfy the chips, and {} invalid ones do not",
        count((true, true)),
        count((false, false))
    );
    assert!(count((true, true)) > 0 && count((false, false)) > 0);
    assert_eq!([count((true, false)), count((false, true))], [0, 0]);
}

#[test]
fn a_chain_shortened_or_started_elsewhere() {
    const STEP: ChipKind = ChipKind::ChainStep;
    let (check, start_of) = (Check::Signature(signed(Scheme::SlhDsa128s, b"")), |chain: usize| ("start", chain));
    assert_eq!(tampered(&check, |_| {}), Ok(()));
    // Whoever has seen a signature knows its chains' later values.
    let from_a_later_value = |records: &mut Records| {
        let number =
            |step| records.get(STEP, step, "chain").iter().rev().fold(0, |number, &bit| 2 * number + bit as usize);
        let first = (0..).find(|&step| number(step) == number(step + 1)).unwrap();
        let (start, later) = (start_of(number(first)), records.get(STEP, first + 1, "value"));
        assert_eq!(records.get(ChipKind::SmallLayer, 0, start), records.get(STEP, first, "value"));
        records.set(ChipKind::SmallLayer, 0, start, later);
        records.remove(STEP, first);
    };
    assert_eq!(tampered(&check, from_a_later_value), Err(Flaw::Unbalanced));
    assert_eq!(tampered(&check, |records| records.remove(STEP, 1)), Err(Flaw::Unbalanced));
    let swapped = |records: &mut Records| {
        let starts = [1, 0].map(|chain| records.get(ChipKind::SmallLayer, 0, start_of(chain)));
        (0..).zip(starts).for_each(|(chain, start)| records.set(ChipKind::SmallLayer, 0, start_of(chain), start));
    };
    assert_eq!(tampered(&check, swapped), Err(Flaw::Unbalanced));
}

#[test]
fn a_wrong_address_or_tree_index() {
    let (head, honest) = (ChipKind::SmallSignature, signed(Scheme::SlhDsa128s, b"one"));
    let mut replayed = honest.clone();
    replayed.claim.message = b"two".into();
    let real = Forgery::of(&[Check::Signature(honest.clone())]).records;
    // The new message's digest, and then the leaves and trees that the old one chose, which do reach the root.
    let elsewhere = |records: &mut Records| {
        let digest = std::mem::replace(records, real);
        let compressions = digest.words(ChipKind::Compression, 4).end;
        records.0.get_mut(&ChipKind::Compression).unwrap()[..compressions]
            .copy_from_slice(&digest.0[&ChipKind::Compression][..compressions]);
        records.0.insert(ChipKind::MessageBlock, digest.0[&ChipKind::MessageBlock].clone());
        let inputs = ["id", "opening", "blocks", "randomizer", "inner"].map(|name| (name, 0));
        for field in inputs.into_iter().chain((0..5).map(|compression| ("next_state", compression))) {
            records.set(head, 0, field, digest.get(head, 0, field));
        }
    };
    assert_eq!(tampered(&Check::Signature(replayed), elsewhere), Err(Flaw::Unbalanced));

    let honest = Check::Signature(honest);
    for (kind, field) in [
        (ChipKind::ChainStep, "layer"),
        (ChipKind::ChainStep, "tree"),
        (ChipKind::ChainStep, "key_pair"),
        (ChipKind::SmallForsTree, "index"),
        (ChipKind::SmallLayer, "position"),
    ] {
        let other = |records: &mut Records| records.set(kind, 1, field, [1 ^ records.get(kind, 1, field)[0]]);
        assert!(tampered(&honest, other).is_err(), "{kind:?} {field}");
    }
}

/// Under this key and `z`, neither sampler's output changes `w`, which is zero.
fn indifferent_signature() -> Check {
    let zero = |sample: &Sample| {
        sample.signature[2420 - 84..] == [0; 84] && sample.signature[32..41] == sample.signature[41..50]
    };
    lattice(MlDsa::LEVEL_44.edge_cases().into_iter().map(|(sample, _)| sample).find(zero).unwrap())
}

#[test]
fn a_skipped_sample() {
    let check = indifferent_signature();
    for (kind, instance) in
        [(ChipKind::BallStep, 0), (ChipKind::BallStep, 20), (ChipKind::MatrixBlock, 0), (ChipKind::MatrixBlock, 4)]
    {
        assert_eq!(tampered(&check, |records| records.remove(kind, instance)), Err(Flaw::Unbalanced));
    }
}

#[test]
fn a_residue_that_is_not_canonical() {
    let q = || (0..23).map(|bit| u64::from(Q >> bit & 1));
    // w's transforms come last, after those of c, z and t. With a hint, q would move the high part the other way than 0.
    let in_w = |records: &mut Records| {
        assert_eq!(records.get(ChipKind::Commitment, 0, "w"), [0; 23]);
        records.set(ChipKind::Commitment, 0, "w", q());
        records.set(ChipKind::EarlyTransform, 9 * 16, "value", q());
    };
    assert_eq!(tampered(&indifferent_signature(), in_w), Err(Flaw::Zero(ChipKind::Commitment)));
}

#[test]
fn a_wrong_image_under_keccak() {
    let check = Check::Signature(signed(Scheme::MlDsa44, b""));
    // An entry's last block is read only in part.
    let in_the_capacity = |records: &mut Records| {
        let mut after = records.get(ChipKind::MatrixBlock, 4, "image");
        after[1599] ^= 1;
        records.set(ChipKind::MatrixBlock, 4, "image", after);
    };
    assert_eq!(tampered(&check, in_the_capacity), Err(Flaw::Permutation(ChipKind::MatrixBlock)));
}

/// Two signatures with one id could swap the parts of their verifications.
#[test]
fn a_first_turn_under_another_signatures_number() {
    let check = Check::Signature(signed(Scheme::MlDsa44, b""));
    let other = |records: &mut Records| records.set(ChipKind::LatticeSignature, 0, "id", bits_of(&[0, 1]));
    assert_eq!(tampered(&check, other), Err(Flaw::Zero(ChipKind::LatticeSignature)));
}

#[test]
fn a_signature_under_another_key_than_the_claims() {
    let [own, other] = [1, 2].map(|seed| Workload::new(seed).signer(Scheme::MlDsa44).sign(b"", b""));
    let other = Forgery::of(&[Check::Signature(other)]).records;
    let swapped =
        |records: &mut Records| _ = records.0.insert(ChipKind::LatticeKey, other.of(ChipKind::LatticeKey).into());
    assert_eq!(tampered(&Check::Signature(own), swapped), Err(Flaw::Unbalanced));
}
