//! Signatures in proofs, as a user of the crates meets them.

use proofhouse_bench::{Signer, Workload};
use proofhouse_ledger::SignedMessage;
use proofhouse_prover::{FIXED_BYTES, LEAF_BYTES, MAX_PROOF_BYTES, ProveError, Prover};
use proofhouse_verifier::hash::Domain;
use proofhouse_verifier::proof::Failure;
use proofhouse_verifier::rules::batch::{BatchCheck, BatchClaim};
use proofhouse_verifier::{Backend, Check, Claim, Coverage, Scheme, VerifiedBundle};

fn prover() -> Prover {
    Prover::new(Backend::detect(), 4 << 30)
}

#[test]
fn every_kind_of_signature_is_proved_beside_other_kinds() {
    let mut workload = Workload::new(1);
    let signers = [Scheme::SlhDsa128s, Scheme::MlDsa44, Scheme::MlDsa44].map(|scheme| workload.signer(scheme));
    // Two of three, presented out of order.
    let mut partial = Signer::authorize(&signers, b"", b"some");
    (partial.claim.policy.min_signatures, partial.signatures) =
        (2, [2, 0].map(|key| partial.signatures[key].clone()).into());
    let (signer, digests) = ([1; 32], vec![[2; 32]; 3]);
    let signed = Signer::authorize(
        &workload.account(),
        b"",
        &SignedMessage::Batch { signer: &signer, digests: &digests }.bytes(),
    );
    let claim = BatchClaim { policy: signed.claim.policy, context: Vec::new(), signer, digests };
    let checks = [
        workload.signature(&signers[2]),
        workload.typical_jump(9),
        Check::Authorization(partial),
        workload.storage(5, 2, 300),
        Check::Batch(BatchCheck { claim, signatures: signed.signatures }),
        Check::Signature(signers[0].sign(&[1; 255], &[2; 1024])),
    ];
    let bundle = prover().prove(&checks).unwrap();
    assert!(checks.iter().all(|check| bundle.covers(&check.claim().unwrap()) == Coverage::Proved));
    // Stored bundles must keep verifying: any change to a chip's gates needs a new format version.
    let fingerprint = format!("{} {:02x?}", bundle.proof().len(), &Domain("").hash(&[bundle.proof()])[..6]);
    assert_eq!(fingerprint, "224488 [c2, 40, 10, ec, 80, f6]");
    assert_eq!(bundle.covers(&workload.signature(&signers[2]).claim().unwrap()), Coverage::Unproved);
    assert!(bundle.proof().len() as u64 <= MAX_PROOF_BYTES);
}

#[test]
fn messages_of_every_length_about_a_blocks_end() {
    let signer = Workload::new(2).signer(Scheme::SlhDsa128f);
    prover().prove(&[5, 6, 14, 70].map(|length| Check::Signature(signer.sign(b"", &vec![3; length])))).unwrap();
}

#[test]
fn signatures_ground_for_more_steps_are_proved_in_more_leaves() {
    let mut workload = Workload::new(8);
    let [ordinary, ground] = [1, 1 << 14].map(|tries| [0; 3].map(|_| workload.ground_signature(tries)));
    let just_enough = prover().plan(&Vec::from_iter(&ordinary)).unwrap().leaves()[0].cost.bytes + (1 << 20);
    let prover = Prover::new(Backend::detect(), just_enough);
    assert_eq!([&ordinary, &ground].map(|checks| prover.plan(&Vec::from_iter(checks)).unwrap().leaves().len()), [1, 2]);
    prover.prove(&ground).unwrap();
}

#[test]
fn leaves_keep_signatures_whole_and_may_part_those_of_one_claim() {
    let mut workload = Workload::new(3);
    let signers = [0, 1].map(|_| workload.signer(Scheme::MlDsa44));
    let mut checks: Vec<_> = (0..4).map(|turn| workload.signature(&signers[turn / 3])).collect();
    checks.extend([workload.dual_signature(), workload.chain(9000), workload.signature(&signers[0])]);
    let provers = (0..).map(|more| Prover::new(Backend::detect(), FIXED_BYTES + (more << 20)));
    let plan = |prover: Prover| Some((prover.plan(&Vec::from_iter(&checks)).ok()?, prover));
    let (plan, least) = provers.filter_map(plan).next().unwrap();
    assert!(plan.leaves().iter().filter(|leaf| leaf.checks().contains(&4)).count() == 2);
    least.prove(&checks).unwrap();
}

#[test]
fn a_key_is_expanded_again_after_its_last_turn() {
    let mut workload = Workload::new(7);
    let signer = workload.signer(Scheme::MlDsa44);
    prover().prove(&Vec::from_iter((0..257).map(|_| workload.signature(&signer)))).unwrap();
}

#[test]
fn half_the_memory_of_a_leaf_admits_any_check() {
    let mut workload = Workload::new(6);
    let checks = [Scheme::MlDsa44, Scheme::SlhDsa128f, Scheme::SlhDsa128s]
        .map(|scheme| Check::Signature(workload.signer(scheme).sign(&[1; 255], &[2; 1024])));
    let others = [workload.storage(1 << 40, 16, 4096), workload.state(256, true), workload.chain(1 << 20)];
    Prover::new(Backend::detect(), LEAF_BYTES / 2).plan(&Vec::from_iter(checks.iter().chain(&others))).unwrap();
}

#[test]
fn what_cannot_be_proved_is_refused_by_prover_and_verifier() {
    let mut workload = Workload::new(5);
    let checks = [(Scheme::MlDsa65, 32), (Scheme::MlDsa87, 32), (Scheme::MlDsa44, 1025)];
    for check in checks.map(|(scheme, length)| workload.signer(scheme).sign(b"", &vec![0; length])) {
        let claims = vec![Claim::Signature(check.claim.clone())];
        assert!(matches!(prover().prove(&[Check::Signature(check)]), Err(ProveError::Refused { index: 0, .. })));
        let proof = vec![2, 0, 0, 0, 0, 0, 0, 0];
        assert_eq!(VerifiedBundle::verify(claims, proof).unwrap_err(), Failure::Unprovable { index: 0 }.into());
    }
}
