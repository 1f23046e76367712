//! Signatures in proofs, as a user of the crates meets them.

use proofhouse_bench::{Signer, Workload};
use proofhouse_format1::ProofError;
use proofhouse_ledger::SignedMessage;
use proofhouse_protocol::header::{Header, digest};
use proofhouse_prover::{CircuitSize, ProveError, Prover};
use proofhouse_verifier::hash::Domain;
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
    assert_eq!(fingerprint, "263543 [b6, 6a, 05, 65, 07, 2d]");
    assert_eq!(bundle.covers(&workload.signature(&signers[2]).claim().unwrap()), Coverage::Unproved);
    assert!(bundle.proof().len() as u64 <= prover().proof_bytes(checks.iter().map(CircuitSize::of).sum()).unwrap());
}

#[test]
fn messages_of_every_length_about_a_blocks_end() {
    let signer = Workload::new(2).signer(Scheme::SlhDsa128f);
    prover().prove(&[5, 6, 14, 70].map(|length| Check::Signature(signer.sign(b"", &vec![3; length])))).unwrap();
}

#[test]
fn segments_keep_signatures_whole_and_expand_a_shared_key_once_each() {
    let mut workload = Workload::new(3);
    let signers = [0, 1].map(|_| workload.signer(Scheme::MlDsa44));
    let mut checks: Vec<_> = (0..4).map(|turn| workload.signature(&signers[turn / 3])).collect();
    checks.extend([workload.chain(9000), workload.signature(&signers[0])]);
    let Err(ProveError::Memory { needed, .. }) = Prover::new(Backend::detect(), 0).prove(&checks) else { panic!() };
    // These segments have room for two signatures under one key, but not under two.
    assert_eq!(Prover::new(Backend::detect(), needed).prove(&checks).unwrap().proof()[4], 15);
}

#[test]
fn the_stated_memory_admits_any_job() {
    let mut workload = Workload::new(6);
    let signer = workload.signer(Scheme::MlDsa44);
    let loads = [workload.signature(&signer), workload.dual_signature(), workload.chain(1 << 16)]
        .map(|check| CircuitSize::of(&check));
    for (kinds, count) in [(1, 1), (1, 2000), (2, 2), (3, 2000)] {
        let load = loads[..kinds].repeat(count).into_iter().sum();
        assert!(Prover::new(Backend::detect(), 1200 << 20).proof_bytes(load).is_ok());
    }
}

#[test]
fn a_signature_cannot_be_dropped_by_segments_too_small_for_it() {
    let mut workload = Workload::new(4);
    let signer = workload.signer(Scheme::MlDsa44);
    let claims = vec![workload.signature(&signer).claim().unwrap()];
    let proof = [Header { segment_bits: 12, claims: digest(&claims) }.to_bytes(), vec![42, 80]].concat();
    assert_eq!(VerifiedBundle::verify(claims, proof).unwrap_err(), ProofError::SegmentsTooSmall.into());
}

#[test]
fn what_cannot_be_proved_is_refused_by_prover_and_verifier() {
    let mut workload = Workload::new(5);
    let checks = [(Scheme::MlDsa65, 32), (Scheme::MlDsa87, 32), (Scheme::MlDsa44, 1025)];
    for check in checks.map(|(scheme, length)| workload.signer(scheme).sign(b"", &vec![0; length])) {
        let claims = vec![Claim::Signature(check.claim.clone())];
        assert!(matches!(prover().prove(&[Check::Signature(check)]), Err(ProveError::Refused { index: 0, .. })));
        let proof = Header { segment_bits: 24, claims: digest(&claims) }.to_bytes();
        assert_eq!(VerifiedBundle::verify(claims, proof).unwrap_err(), ProofError::Unprovable { index: 0 }.into());
    }
}
