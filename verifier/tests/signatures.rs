//! The signature kernels against the `ml-dsa` and `slh-dsa` crates, on every backend and in every lane.

use proofhouse_bench::{PlainVerdict, Signer, TRANSACTION, Workload};
use proofhouse_kernels::ml_dsa::MlDsa;
use proofhouse_kernels::reference::Sample;
use proofhouse_ledger::SignedMessage;
use proofhouse_verifier::rules::authorization::{AuthorizationCheck, PolicyScheme};
use proofhouse_verifier::rules::batch::{BatchCheck, BatchClaim};
use proofhouse_verifier::rules::signature::{SignatureCheck, SignatureClaim};
use proofhouse_verifier::{Backend, Check, Judge, Pending, Scheme, Verdict};
use rand::prelude::*;

/// One more than the widest vector, and than a group.
const LANES: usize = 17;

fn changed<T: Clone>(check: &T, change: impl FnOnce(&mut T)) -> T {
    let mut check = check.clone();
    change(&mut check);
    check
}

/// `odd` gets its plain verdict in each place among valid checks, which stay valid, with its key new and then known.
fn in_every_lane(odd: SignatureCheck, others: &[Check], outcome: &str) {
    let odd = Check::Signature(odd);
    let expected = odd.judge_plainly();
    assert_eq!(expected.outcome(), outcome, "{}", expected.reason());
    for backend in Backend::available() {
        let judge = Judge::new(backend);
        assert_eq!(judge.judge(&[&odd])[0], expected, "{backend}, alone");
        for lane in 0..LANES {
            let batch: Vec<_> =
                (0..LANES).map(|at| if at == lane { &odd } else { &others[at % others.len()] }).collect();
            let wanted: Vec<_> =
                (0..LANES).map(|at| if at == lane { expected.clone() } else { Verdict::Valid }).collect();
            assert_eq!(judge.judge(&batch), wanted, "{backend}, lane {lane}");
        }
    }
}

fn signed(seed: u64, scheme: Scheme, count: usize) -> (Signer, Vec<Check>) {
    let mut workload = Workload::new(seed);
    let signers: Vec<_> = (0..count).map(|_| workload.signer(scheme)).collect();
    let checks = signers.iter().map(|signer| workload.signature(signer)).collect();
    (workload.signer(scheme), checks)
}

#[test]
fn contexts_messages_and_lengths_at_their_edges() {
    for scheme in Scheme::ALL {
        let (signer, others) = signed(1, scheme, 2);
        let (bare, full) = (signer.sign(b"", b""), signer.sign(&[7; 255], &[9; 300]));
        in_every_lane(bare.clone(), &others, "valid");
        in_every_lane(full.clone(), &others, "valid");
        let faults: [fn(&mut SignatureCheck); 6] = [
            |check| check.claim.context.push(check.claim.message.remove(0)),
            |check| check.claim.message.insert(0, check.claim.context.pop().unwrap()),
            |check| check.signature.push(0),
            |check| check.signature.truncate(check.signature.len() - 1),
            |check| check.signature.truncate(1),
            |check| check.claim.public_key.push(0),
        ];
        faults.into_iter().for_each(|fault| in_every_lane(changed(&full, fault), &others, "invalid"));
        // If its length wrapped to zero, this context would read as the start of the message.
        let wrapped = changed(&signer.sign(b"", &[5; 256]), |check| {
            std::mem::swap(&mut check.claim.context, &mut check.claim.message)
        });
        in_every_lane(wrapped, &others, "invalid");
    }
}

#[test]
fn every_message_length_around_a_block() {
    for (scheme, lengths) in [(Scheme::MlDsa44, 0..350), (Scheme::SlhDsa128f, 0..20)] {
        let signer = Workload::new(2).signer(scheme);
        let checks: Vec<_> =
            lengths.map(|length| Check::Signature(signer.sign(&vec![1; length % 80], &vec![2; length]))).collect();
        for backend in Backend::available() {
            assert_eq!(Judge::new(backend).judge(&checks), vec![Verdict::Valid; checks.len()], "{scheme} on {backend}");
        }
    }
}

#[test]
fn hints_that_say_the_same_in_another_way() {
    for (scheme, omega, k) in [(Scheme::MlDsa44, 80, 4), (Scheme::MlDsa65, 55, 6), (Scheme::MlDsa87, 75, 8)] {
        let (signer, others) = signed(3, scheme, LANES);
        let start = signer.sign(b"", b"").signature.len() - omega - k;
        let roomy = |check: &SignatureCheck| {
            usize::from(check.signature[start + omega + k - 1]) < omega && check.signature[start + omega] >= 2
        };
        let check = (0..).map(|message| signer.sign(b"", &[message])).find(roomy).unwrap();
        let repeated = changed(&check, |check| {
            check.signature.copy_within(start..start + omega - 1, start + 1);
            check.signature[start + omega..].iter_mut().for_each(|end| *end += 1);
        });
        in_every_lane(repeated, &others, "invalid");
        in_every_lane(changed(&check, |check| check.signature.swap(start, start + 1)), &others, "invalid");
        in_every_lane(changed(&check, |check| check.signature[start + omega - 1] = 1), &others, "invalid");
        in_every_lane(check, &others, "valid");
    }
}

#[test]
fn the_bound_on_z_and_hints_at_zero_decide_alone() {
    for (scheme, set) in Scheme::ALL.into_iter().zip([MlDsa::LEVEL_44, MlDsa::LEVEL_65, MlDsa::LEVEL_87]) {
        let (_, others) = signed(9, scheme, 2);
        for (Sample { key, context, message, signature }, holds) in set.edge_cases() {
            let check =
                SignatureCheck { claim: SignatureClaim { scheme, public_key: key, context, message }, signature };
            in_every_lane(check, &others, if holds { "valid" } else { "invalid" });
        }
    }
}

#[test]
fn keys_that_differ_in_their_last_byte_do_not_meet() {
    for scheme in [Scheme::MlDsa44, Scheme::MlDsa65, Scheme::MlDsa87, Scheme::SlhDsa128f] {
        let check = Workload::new(4).signer(scheme).sign(TRANSACTION, b"message");
        let near = changed(&check, |check| *check.claim.public_key.last_mut().unwrap() ^= 1);
        in_every_lane(near, &[Check::Signature(check)], "invalid");
    }
}

#[test]
fn mutated_signatures_get_the_references_verdicts() {
    let mut rng = StdRng::seed_from_u64(5);
    let mut checks = Vec::new();
    for scheme in Scheme::ALL {
        let (_, valid) = signed(5, scheme, 3);
        for round in 0..150 {
            let Check::Signature(mut check) = valid[round % 3].clone() else { panic!() };
            let SignatureCheck { claim, signature } = &mut check;
            let tail = signature.len() - 90;
            let field = match round % 10 {
                0 => &mut claim.public_key[..],
                1 => &mut claim.message,
                2 => &mut claim.context,
                3 | 4 => &mut signature[tail..],
                5 => &mut signature[..64],
                _ => signature,
            };
            field[rng.random_range(0..field.len())] ^= if round % 10 < 8 { 1 << rng.random_range(0..8) } else { 0 };
            checks.push(Check::Signature(check));
        }
    }
    checks.shuffle(&mut rng);
    let plain: Vec<_> = checks.iter().map(Check::judge_plainly).collect();
    assert_eq!(plain.iter().filter(|verdict| **verdict == Verdict::Valid).count(), checks.len() / 5);
    for backend in Backend::available() {
        assert_eq!(Judge::new(backend).judge(&checks), plain, "{backend}");
    }
}

#[test]
fn each_clause_of_an_authorization_rejects_with_its_own_reason() {
    type Change = fn(&mut AuthorizationCheck);
    let mut workload = Workload::new(6);
    let signers = [Scheme::SlhDsa128f, Scheme::MlDsa44, Scheme::MlDsa44].map(|scheme| workload.signer(scheme));
    let check =
        changed(&Signer::authorize(&signers, TRANSACTION, b"message"), |check| check.claim.policy.min_signatures = 2);
    let cases: [(Change, &str); 17] = [
        (|_| {}, ""),
        (|check| check.signatures.reverse(), ""),
        (|check| (_, check.claim.policy.keys[2].key) = (check.signatures.pop(), vec![1]), ""),
        (|check| check.claim.policy.keys.clear(), "1 to 255 keys"),
        (|check| check.claim.policy.keys.resize(256, check.claim.policy.keys[0].clone()), "1 to 255 keys"),
        (|check| check.claim.policy.keys.push(check.claim.policy.keys[1].clone()), "equal bytes"),
        (|check| check.claim.policy.min_signatures = 0, "at least one signature"),
        (|check| check.claim.policy.min_families = 1, "at least two families"),
        (|check| check.signatures[2].key_index = 3, "the policy lacks"),
        (|check| check.signatures[2] = check.signatures[1].clone(), "the same key"),
        (|check| check.signatures[0].scheme = PolicyScheme::SLH_DSA_128S, "not its key's"),
        (|check| check.claim.policy.min_signatures = 4, "too few signatures"),
        (|check| _ = check.signatures.remove(0), "too few families"),
        (|check| check.claim.context = vec![0; 256], "context"),
        (|check| check.signatures[2].signature[40] ^= 1, "ML-DSA-44 signature does not verify"),
        (|check| *check.signatures[0].signature.last_mut().unwrap() ^= 1, "128f signature does not verify"),
        (|check| check.claim.message[0] ^= 1, "ML-DSA-44 signature does not verify"),
    ];
    // One judge for all, so that what it remembers of one case meets every other.
    let judge = Judge::new(Backend::detect());
    for (change, reason) in cases.iter().chain(&cases) {
        let check = Check::Authorization(changed(&check, change));
        let verdict = check.judge_plainly();
        assert!(
            verdict.reason().contains(reason) && (verdict == Verdict::Valid) == reason.is_empty(),
            "{verdict:?} for {reason}"
        );
        assert_eq!(judge.judge(&[check]), [verdict]);
    }
}

#[test]
fn a_batchs_members_cost_one_authorization_however_they_arrive() {
    let (signer, digests) = ([3; 32], (0..=255).map(|member| [member; 32]).collect::<Vec<_>>());
    let member = Signer::authorize(
        &Workload::new(7).account(),
        b"batch",
        &SignedMessage::Batch { signer: &signer, digests: &digests }.bytes(),
    );
    let claim = BatchClaim { policy: member.claim.policy.clone(), context: b"batch".into(), signer, digests };
    let batch = BatchCheck { claim, signatures: member.signatures.clone() };

    let judge = Judge::new(Backend::detect());
    let members = vec![Check::Authorization(member.clone()); 20];
    for checks in [&members[..], &members[..1], &[Check::Batch(batch.clone())]] {
        assert_eq!(judge.judge(checks), vec![Verdict::Valid; checks.len()]);
    }
    assert_eq!(judge.signatures_verified(), 2);

    let others: [fn(&mut BatchCheck); 9] = [
        |batch| batch.claim.digests.swap(0, 1),
        |batch| batch.claim.digests.push([0; 32]),
        |batch| batch.claim.digests.clear(),
        |batch| batch.claim.signer[31] ^= 1,
        |batch| batch.claim.context[4] ^= 1,
        |batch| *batch.claim.policy.keys[0].key.last_mut().unwrap() ^= 1,
        |batch| *batch.claim.policy.keys[1].key.last_mut().unwrap() ^= 1,
        |batch| batch.signatures[0].signature[0] ^= 1,
        |batch| batch.claim.policy.min_signatures = 3,
    ];
    for change in others {
        assert_eq!(judge.judge(&[Check::Batch(changed(&batch, change))])[0].outcome(), "invalid");
    }
}

#[test]
fn a_costly_authorization_is_verified_in_turns_and_stops_at_a_forgery() {
    let mut workload = Workload::new(8);
    let signers =
        [Scheme::MlDsa44, Scheme::MlDsa44, Scheme::MlDsa44, Scheme::SlhDsa128f].map(|scheme| workload.signer(scheme));
    let valid = Signer::authorize(&signers, TRANSACTION, b"message");
    for forged in 0..=4 {
        let check = changed(&valid, |check| {
            check.signatures.iter_mut().skip(forged).take(1).for_each(|entry| entry.signature[0] ^= 1)
        });
        let (check, judge) = (Check::Authorization(check), Judge::new(Backend::detect()));
        let mut pending = [Pending::new(&check)];
        let (turns, verdict) = (1..).find_map(|turn| Some((turn, judge.advance(&mut pending, 1).remove(0)?))).unwrap();
        assert_eq!((turns, verdict), (4.min(forged + 1), check.judge_plainly()));
    }
}
