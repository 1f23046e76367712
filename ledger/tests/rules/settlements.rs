//! Chains and settlements.

use proofhouse_bench::Workload;
use proofhouse_ledger::rules::settlement::{SettlementCheck, SettlementClaim};
use proofhouse_ledger::{Check, Digest, RefusalKind};

use crate::support::{assert_reasons, spoilt};

fn changed(check: &Check, change: impl FnOnce(&mut SettlementClaim, &mut Vec<Digest>)) -> Check {
    let Check::Settlement(check) = check else { panic!("not a settlement") };
    let (mut claim, mut path) = (*check.claim(), check.path().to_vec());
    change(&mut claim, &mut path);
    Check::Settlement(SettlementCheck::new(claim, path).unwrap())
}

#[test]
fn each_clause_rejects_with_its_own_reason() {
    type Change = fn(&mut SettlementClaim, &mut Vec<Digest>);
    let mut workload = Workload::new(1);
    let (walk, jump) = (workload.walk(10), workload.jump(1000, 64, 130));
    let cases: [(&Check, Change, &str); 17] = [
        (&walk, |claim, _| claim.stream.length = (1 << 32) + 1, "claim: length must be"),
        (&walk, |claim, _| claim.stream.length = 0, "claim: length must be"),
        (&jump, |claim, _| claim.stream.spacing = 1001, "claim: spacing is past"),
        (&walk, |claim, _| claim.stream.spacing = 1, "claim: more than 2^20 checkpoints"),
        (&walk, |claim, _| claim.stream.unit = 0, "claim: unit is zero"),
        (&jump, |claim, _| claim.stream.position = 130, "claim: not past the one"),
        (&walk, |claim, _| claim.stream.length = 9, "claim: past the stream's length"),
        (&walk, |claim, _| claim.stream.escrow -= 1, "claim: escrow"),
        (&walk, |claim, _| (claim.stream.unit, claim.stream.escrow) = (1 << 127, u128::MAX), "claim: escrow"),
        (&walk, |claim, _| (claim.position, claim.stream.escrow) = (65_537, u128::MAX), "claim: 65,536"),
        (&walk, |claim, _| claim.checkpoint = Some(0), "claim: no checkpoints"),
        (&jump, |claim, _| claim.checkpoint = Some(1), "claim: not the last one"),
        (&jump, |_, path| path.push([0; 32]), "path's length"),
        (&jump, |_, path| path.clear(), "path's length"),
        (&walk, |claim, _| claim.stream.head[31] ^= 1, "down to the head"),
        (&jump, |_, path| path.reverse(), "checkpoint root"),
        (&jump, |claim, _| claim.position -= 1, "checkpoint root"),
    ];
    assert_reasons(&cases.map(|(check, change, reason)| (changed(check, change), reason)));
}

#[test]
fn a_settlement_at_the_edge_of_each_bound_is_valid() {
    let mut workload = Workload::new(2);
    let later = changed(&workload.walk(10), |claim, _| (claim.stream.position, claim.position) = (30, 40));
    let longest = changed(&workload.walk(1), |claim, _| claim.stream.length = 1 << 32);
    let checks = [later, longest, workload.walk(65_536), workload.jump(7, 7, 7), workload.jump((1 << 20) - 1, 1, 77)];
    assert_reasons(&checks.map(|check| (check, "")));
    assert_reasons(&Vec::from_iter((0..100).map(|_| (workload.any(9), ""))));
}

#[test]
fn a_chain_must_end_at_its_head() {
    assert_reasons(&spoilt!(Chain, Workload::new(3).chain(5), claim: claim.steps = 4 => "down to the head"));
}

#[test]
fn a_path_without_a_checkpoint_is_malformed() {
    let Check::Settlement(check) = Workload::new(4).walk(1) else { panic!() };
    assert_eq!(SettlementCheck::new(*check.claim(), vec![[0; 32]]).unwrap_err().kind, RefusalKind::Malformed);
}

#[test]
fn the_longest_stream_may_have_just_under_the_most_checkpoints() {
    let is_allowed = |spacing| proofhouse_ledger::rules::settlement::check_shape(1 << 32, spacing).is_ok();
    assert_eq!([4096, 4097].map(is_allowed), [false, true]);
}
