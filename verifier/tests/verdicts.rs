//! The settlement rule clause by clause, and the batched verdicts against the plain ones.

use proofhouse_bench::Workload;
use proofhouse_verifier::rules::chain::ChainClaim;
use proofhouse_verifier::rules::settlement::{SettlementCheck, SettlementClaim};
use proofhouse_verifier::{Backend, Check, Digest, Judge, Verdict};
use rand::prelude::*;

fn changed(check: &Check, change: impl FnOnce(&mut SettlementClaim, &mut Vec<Digest>)) -> Check {
    let Check::Settlement(check) = check else { panic!("not a settlement") };
    let (mut claim, mut path) = (*check.claim(), check.path().to_vec());
    change(&mut claim, &mut path);
    Check::Settlement(SettlementCheck::new(claim, path).unwrap())
}

#[test]
fn a_step_is_sha3_of_the_domain_and_the_value() {
    // hashlib.sha3_256(b"\x00\x10sion/stream/step" + bytes(32))
    let head = hex::FromHex::from_hex("c3554100449b35e45d1f21f458d76b91c756cfbfc8999e71890efff7eec2f6c9").unwrap();
    let check = Check::Chain(ChainClaim { head, value: [0; 32], steps: 1 });
    assert_eq!(check.judge_plainly(), Verdict::Valid);
    assert_eq!(Judge::new(Backend::detect()).judge(&[&check, &check]), [Verdict::Valid, Verdict::Valid]);
}

#[test]
fn each_clause_rejects_with_its_own_reason() {
    type Change = fn(&mut SettlementClaim, &mut Vec<Digest>);
    let mut workload = Workload::new(1);
    let (walk, jump) = (workload.walk(10), workload.jump(1000, 64, 130));
    let cases: [(&Check, Change, &str); 17] = [
        (&walk, |claim, _| claim.stream.length = (1 << 32) + 1, "length must be"),
        (&walk, |claim, _| claim.stream.length = 0, "length must be"),
        (&jump, |claim, _| claim.stream.spacing = 1001, "spacing is past"),
        (&walk, |claim, _| claim.stream.spacing = 1, "more than 2^20 checkpoints"),
        (&walk, |claim, _| claim.stream.unit = 0, "unit is zero"),
        (&jump, |claim, _| claim.stream.position = 130, "not past the one"),
        (&walk, |claim, _| claim.stream.length = 9, "past the stream's length"),
        (&walk, |claim, _| claim.stream.escrow -= 1, "escrow"),
        (&walk, |claim, _| (claim.stream.unit, claim.stream.escrow) = (1 << 127, u128::MAX), "escrow"),
        (&walk, |claim, _| (claim.position, claim.stream.escrow) = (65_537, u128::MAX), "65,536"),
        (&walk, |claim, _| claim.checkpoint = Some(0), "no checkpoints"),
        (&jump, |claim, _| claim.checkpoint = Some(1), "not the last one"),
        (&jump, |_, path| path.push([0; 32]), "path's length"),
        (&jump, |_, path| path.clear(), "path's length"),
        (&walk, |claim, _| claim.stream.head[31] ^= 1, "down to the head"),
        (&jump, |_, path| path.reverse(), "checkpoint root"),
        (&jump, |claim, _| claim.position -= 1, "checkpoint root"),
    ];
    for (check, change, reason) in cases {
        assert_eq!(check.judge_plainly(), Verdict::Valid);
        let verdict = changed(check, change).judge_plainly();
        assert!(verdict.outcome() == "invalid" && verdict.reason().contains(reason), "{verdict:?} for {reason}");
    }
    assert_eq!(workload.walk(65_536).judge_plainly(), Verdict::Valid);
}

#[test]
fn batched_verdicts_are_the_plain_ones() {
    let mut workload = Workload::new(2);
    for count in (0..=20).chain([1500]) {
        let mut checks: Vec<_> = (0..count).map(|_| workload.any(30)).collect();
        for check in checks.iter_mut().filter(|check| matches!(check, Check::Settlement(_))) {
            *check = changed(check, |claim, path| match workload.0.random_range(0..6) {
                0 => claim.value[0] ^= 1,
                1 => claim.stream.escrow = 0,
                2 => path.iter_mut().take(1).for_each(|sibling| sibling[5] ^= 1),
                _ => {}
            });
        }
        let plain: Vec<_> = checks.iter().map(Check::judge_plainly).collect();
        for backend in Backend::available() {
            assert_eq!(Judge::new(backend).judge(&checks), plain, "{backend}, {count} checks");
        }
    }
}
