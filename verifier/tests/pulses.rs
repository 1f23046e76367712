//! The batched verdicts on a Pulse's kinds against the plain ones.

use proofhouse_bench::pulse::auth_root;
use proofhouse_bench::{PlainVerdict, Signer, Workload};
use proofhouse_verifier::rules::quorum::CONTEXT;
use proofhouse_verifier::rules::signature::SignatureCheck;
use proofhouse_verifier::{Backend, Check, Judge, Pending, Scheme, Verdict};
use rand::prelude::*;

/// The bytes of a check's evidence.
fn evidence(check: &mut Check) -> Vec<&mut [u8]> {
    match check {
        Check::Transaction(check) => {
            let path = check.member.iter_mut().map(|member| member.path.as_flattened_mut());
            check.signatures.iter_mut().map(|entry| &mut entry.signature[..]).chain(path).collect()
        }
        Check::Quorum(check) => check.votes.iter_mut().map(|vote| &mut vote.signature[..]).collect(),
        Check::Share(check) => vec![check.path.as_flattened_mut(), check.axis_path.as_flattened_mut()],
        Check::AuthRoot(check) => vec![&mut check.claim.root],
        _ => unreachable!(),
    }
}

#[test]
fn batched_verdicts_are_the_plain_ones_at_once_and_in_turns() {
    let mut workload = Workload::new(1);
    let mut short = SignatureCheck::from(&workload.dual_entries(1, 9)[0]);
    short.signature.pop();
    let entries = [workload.dual_entries(4, 2), vec![short.try_into().unwrap()]].concat();
    let mut checks = [workload.batch(11), vec![Check::Transaction(workload.transaction())]].concat();
    checks.extend((1..=11).map(|bits| Check::Share(workload.share(1 << bits))));
    checks.extend([1, 4].map(|seats| Check::Quorum(workload.validators(seats).quorum([1; 32]))));
    checks.extend([0, 1, 9].map(|count| Check::AuthRoot(auth_root(entries[..count].to_vec()))));
    for index in 0..checks.len() {
        let mut spoilt = checks[index].clone();
        *evidence(&mut spoilt).choose_mut(&mut workload.0).unwrap().choose_mut(&mut workload.0).unwrap() ^= 1;
        checks.push(spoilt);
    }
    checks.shuffle(&mut workload.0);
    let plain = Vec::from_iter(checks.iter().map(Check::judge_plainly));
    assert_eq!(plain.iter().filter(|verdict| **verdict == Verdict::Valid).count(), checks.len() / 2);
    for backend in Backend::available() {
        assert_eq!(Judge::new(backend).judge(&checks), plain, "{backend}");
    }
    for (check, plain) in checks.iter().zip(&plain) {
        let (judge, mut pending) = (Judge::new(Backend::detect()), [Pending::new(check)]);
        let (turns, verdict) = (1..).find_map(|turn| Some((turn, judge.advance(&mut pending, 1).remove(0)?))).unwrap();
        assert_eq!(verdict, *plain);
        if let Check::AuthRoot(check) = check {
            assert_eq!(turns, check.entries.len().max(1));
        }
    }
}

#[test]
fn equal_signatures_are_verified_once_whatever_kinds_bring_them() {
    let mut workload = Workload::new(2);
    let judge = Judge::new(Backend::detect());
    assert_eq!(judge.judge(&workload.batch(50)), vec![Verdict::Valid; 50]);
    assert_eq!(judge.signatures_verified(), 2);

    let validators = workload.validators(4);
    let quorums = [validators.quorum([1; 32]), validators.lone(3, [1; 32])].map(Check::Quorum);
    assert_eq!(judge.judge(&quorums), [Verdict::Valid, Verdict::Valid]);
    assert_eq!(judge.signatures_verified(), 2 + 6);

    let account = [Scheme::MlDsa44, Scheme::SlhDsa128f].map(|scheme| workload.signer(scheme));
    let lone = account[0].sign(CONTEXT, b"message");
    let changes: [fn(&mut SignatureCheck); 4] = [
        |check| check.signature[2000] ^= 1,
        |check| check.claim.public_key[1311] ^= 1,
        |check| check.claim.context[0] ^= 1,
        |check| check.claim.message[0] ^= 1,
    ];
    let mut checks = vec![lone; 6];
    checks.iter_mut().zip(changes).for_each(|(check, change)| change(check));
    let mut checks = Vec::from_iter(checks.into_iter().map(Check::Signature));
    checks.push(Check::Authorization(Signer::authorize(&account, CONTEXT, b"message")));
    let outcomes = Vec::from_iter(judge.judge(&checks).iter().map(|verdict| *verdict == Verdict::Valid));
    assert_eq!(
        (outcomes, judge.signatures_verified()),
        (vec![false, false, false, false, true, true, true], 8 + 4 + 2)
    );
}
