//! What claims come to. The prover's tests show that the chips reach these statements, and these tests hold them fixed.

use proofhouse_bench::pulse::auth_root;
use proofhouse_bench::{Signer, Workload};
use proofhouse_ledger::rules::auth_root::AuthRootClaim;
use proofhouse_ledger::rules::authorization::AuthorizationCheck;
use proofhouse_ledger::rules::batch::{BatchCheck, BatchClaim};
use proofhouse_ledger::rules::quorum::{Committee, QuorumClaim, Validator};
use proofhouse_ledger::rules::signature::{SignatureCheck, SignatureClaim};
use proofhouse_ledger::{Check, Claim, Scheme};

use crate::Failure;
use crate::statement::{Goal, Statement, goals_of, list_members, place_of};

/// An authorization by two of a policy's ten keys.
fn two_of_ten() -> Check {
    let mut workload = Workload::new(1);
    let signers =
        Vec::from_iter((0..10).map(|key| workload.signer(if key == 9 { Scheme::SlhDsa128f } else { Scheme::MlDsa44 })));
    let mut check = Signer::authorize(&signers, b"context", b"message");
    check.claim.policy.min_signatures = 2;
    Check::Authorization(check)
}

fn statement(checks: &[Check]) -> Result<Statement, Failure> {
    let claims = Vec::from_iter(checks.iter().flat_map(Check::claim));
    Statement::of(&claims.as_slice(), &list_members(checks.iter().map(place_of)))
}

#[test]
fn claims_of_every_kind_have_their_pinned_statement() {
    let mut workload = Workload::new(2);
    let mut checks =
        Vec::from_iter((0..150).map(|turn| if turn % 3 == 0 { workload.any(9) } else { workload.any_tree() }));
    let signer = workload.signer(Scheme::SlhDsa128f);
    checks.extend([workload.dual_signature(), two_of_ten(), Check::Signature(signer.sign(&[1; 255], &[2; 1024]))]);
    let Check::Authorization(AuthorizationCheck { claim, signatures }) = workload.dual_signature() else { panic!() };
    let claim = BatchClaim { policy: claim.policy, context: vec![3], signer: [4; 32], digests: vec![[5; 32]; 3] };
    checks.extend([Check::Batch(BatchCheck { claim, signatures }), Check::Transaction(workload.transaction())]);
    checks.extend(workload.batch(2));
    checks.extend([Check::Quorum(workload.validators(4).quorum([6; 32])), Check::Share(workload.share(16))]);
    checks.extend([0, 1].map(|duals| Check::AuthRoot(auth_root(workload.dual_entries(duals, 1)))));

    let statement = statement(&checks).unwrap();
    assert_eq!(statement.list(0)[..8], [66, 180, 188, 189, 3, 73, 78, 224]);
    assert_eq!(statement.list(11), statement.claims);
}

#[test]
fn the_list_of_members_has_one_encoding() {
    let mut workload = Workload::new(3);
    let checks = [workload.batch(2), vec![workload.chain(1)], workload.batch(1)].concat();
    let (claims, list) =
        (Vec::from_iter(checks.iter().flat_map(Check::claim)), list_members(checks.iter().map(place_of)));
    assert_eq!(list.len(), 3 * 8 + 2 * 33);
    let outcome = |list: &[u8]| Statement::of(&claims.as_slice(), list).map(|statement| statement.list(0));
    let changed = |at: usize, byte: u8| outcome(&[&list[..at], &[byte], &list[at + 1..]].concat());
    // The second member's index, and its batch's size.
    for other in [changed(45, 0), changed(8, 2), outcome(&list[..49])] {
        assert_ne!(other.unwrap(), outcome(&list).unwrap());
    }
    assert!(matches!(changed(45, 2), Err(Failure::Claim { index: 1, .. })));

    let batch_twice = [&list[..46], &[1, 0, 0], &list[8..41]].concat();
    // A batch that has no number yet; a claim that is no transaction; one past the last; too few bytes; too many.
    let malformed =
        [changed(46, 2), changed(49, 2), changed(49, 4), outcome(&list[..89]), outcome(&[&list[..], &[0]].concat())];
    assert_eq!(Vec::from_iter(malformed.into_iter().chain([outcome(&batch_twice)])), vec![Err(Failure::Members); 6]);
}

#[test]
fn only_a_goal_that_is_equal_in_all_but_its_number_is_a_repeat() {
    let mut workload = Workload::new(4);
    let (account, validators) = (workload.account(), workload.validators_of(4, [Scheme::MlDsa44; 2]));
    let [lattice, hash_based] = [0, 1].map(|key| account[key].sign(b"a", b"b"));
    let quorum = validators.quorum([1; 32]);
    let mut checks =
        vec![Check::Signature(lattice.clone()), Check::Signature(hash_based.clone()), Check::Quorum(quorum.clone())];
    checks.extend([Check::Authorization(Signer::authorize(&account, b"a", b"b")), checks[2].clone()]);
    assert_eq!(statement(&checks).unwrap().repeats, [10, 11, 12]);

    let changes: [fn(&mut SignatureClaim); 3] = [
        |claim| *claim.public_key.last_mut().unwrap() ^= 1,
        |claim| claim.message.push(0),
        |claim| claim.message.insert(0, claim.context.remove(0)),
    ];
    for (change, mut check) in
        changes.into_iter().flat_map(|change| [&lattice, &hash_based].map(|check| (change, check.clone())))
    {
        change(&mut check.claim);
        checks.push(Check::Signature(check));
    }
    let claim = SignatureClaim { scheme: Scheme::SlhDsa128s, ..hash_based.claim };
    checks.extend([
        Check::Signature(SignatureCheck { claim, signature: Vec::new() }),
        Check::Quorum(validators.quorum([2; 32])),
    ]);
    let changes: [fn(&mut Vec<Validator>); 3] = [
        |seats| seats[3].keys[1].key[1311] ^= 1,
        |seats| seats.iter_mut().zip([1, 1, 2, 2]).for_each(|(seat, weight)| seat.weight = weight),
        |seats| seats.iter_mut().zip([2, 2, 1, 1]).for_each(|(seat, weight)| seat.weight = weight),
    ];
    for change in changes {
        let (mut check, mut seats) = (quorum.clone(), quorum.claim.committee.seats().to_vec());
        change(&mut seats);
        check.claim.committee = Committee::new(seats).unwrap();
        checks.push(Check::Quorum(check));
    }
    let Check::Authorization(mut three) = two_of_ten() else { panic!() };
    three.claim.policy.min_signatures = 3;
    checks.extend([two_of_ten(), Check::Authorization(three)]);
    assert_eq!(statement(&checks).unwrap().repeats, [10, 11, 12]);
}

#[test]
fn a_key_of_the_wrong_length_is_no_seat_and_its_weight_is_still_owed() {
    let check = Workload::new(5).validators_of(4, [Scheme::MlDsa44; 2]).quorum([1; 32]);
    let outcome = |spoilt: usize| {
        let mut seats = check.claim.committee.seats().to_vec();
        seats[..spoilt].iter_mut().for_each(|seat| seat.keys[1].key.push(0));
        let claim = Claim::Quorum(QuorumClaim { committee: Committee::new(seats).unwrap(), message: [1; 32] });
        goals_of(0, &claim, 0, None).map(|goals| Vec::from_iter(goals.iter().flat_map(Goal::number)))
    };
    assert_eq!([outcome(0), outcome(1)], [Ok(vec![0]), Ok(vec![2, 3, 4, 5, 6, 7])]);
    assert!(matches!(outcome(2), Err(Failure::Claim { .. })));
}

#[test]
fn no_two_signatures_can_have_one_number() {
    let outcome = |counts: &[u64]| {
        let claims =
            Vec::from_iter(counts.iter().map(|&count| Claim::AuthRoot(AuthRootClaim { root: [0; 32], count })));
        Statement::of(&claims.as_slice(), &[]).map(drop)
    };
    assert_eq!(outcome(&[1 << 30, (1 << 30) - 1]), Ok(()));
    for counts in [&[1 << 30, 1 << 30][..], &[1 << 32], &[1, u64::MAX]] {
        assert_eq!(outcome(counts), Err(Failure::SignatureCount));
    }
}
