//! What claims come to. The prover's tests show that the chips reach these statements, and these tests hold them fixed.

use proofhouse_bench::{Signer, Workload};
use proofhouse_ledger::rules::batch::BatchClaim;
use proofhouse_ledger::{Check, Claim, Scheme};

use crate::Failure;
use crate::statement::{Signers, Statement};

/// An authorization under a policy of ten keys, which these keys signed.
fn partly_signed(keys: &[usize]) -> Check {
    let mut workload = Workload::new(1);
    let signers =
        Vec::from_iter((0..10).map(|key| workload.signer(if key == 9 { Scheme::SlhDsa128f } else { Scheme::MlDsa44 })));
    let mut check = Signer::authorize(&signers, b"context", b"message");
    check.claim.policy.min_signatures = 2;
    check.signatures = keys.iter().map(|&key| check.signatures[key].clone()).collect();
    Check::Authorization(check)
}

#[test]
fn claims_of_every_kind_have_their_pinned_statement() {
    let mut workload = Workload::new(2);
    let mut checks =
        Vec::from_iter((0..150).map(|turn| if turn % 3 == 0 { workload.any(9) } else { workload.any_tree() }));
    let signer = workload.signer(Scheme::SlhDsa128f);
    checks.extend([
        workload.dual_signature(),
        partly_signed(&[9, 2]),
        Check::Signature(signer.sign(&[1; 255], &[2; 1024])),
    ]);
    let (mut claims, mut exceptions) = (Vec::from_iter(checks.iter().flat_map(Check::claim)), Vec::new());
    for (index, (check, claim)) in checks.iter().zip(&claims).enumerate() {
        Signers::of(check).write(index, claim, &mut exceptions);
    }
    assert_eq!(exceptions, [151, 0, 0, 0, 0b100, 0b10]);
    let Claim::Authorization(dual) = claims[150].clone() else { panic!() };
    claims.push(Claim::Batch(BatchClaim {
        policy: dual.policy,
        context: vec![3],
        signer: [4; 32],
        digests: vec![[5; 32]; 3],
    }));

    let statement = Statement::of(&claims.as_slice(), &exceptions).unwrap();
    assert_eq!(statement.list(0)[..8], [97, 101, 161, 3, 236, 138, 74, 255]);
    assert_eq!(statement.list(10), statement.claims);
}

#[test]
fn an_exception_names_some_of_a_policys_keys_and_meets_it() {
    let claims = [partly_signed(&[]).claim().unwrap()];
    let outcome = |exceptions: &[u8]| Statement::of(&claims.as_slice(), exceptions).map(|statement| statement.list(0));
    assert_ne!(outcome(&[0, 0, 0, 0, 1, 0b10]).unwrap(), outcome(&[]).unwrap());
    // Every key; a key past the last; too few bytes; a claim past the last.
    for exceptions in [&[0, 0, 0, 0, 255, 0b11][..], &[0, 0, 0, 0, 1, 0b110], &[0, 0, 0, 0, 1], &[1, 0, 0, 0, 1, 0b10]]
    {
        assert_eq!(outcome(exceptions), Err(Failure::Signers), "{exceptions:?}");
    }
    assert!(matches!(outcome(&[0, 0, 0, 0, 0b11, 0]), Err(Failure::Claim { index: 0, .. })));
}
