//! The batched verdicts on chains and settlements against the plain ones.

use proofhouse_bench::{PlainVerdict, Workload};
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
