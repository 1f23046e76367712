//! The batched verdicts on trees against the plain ones.

use proofhouse_bench::{PlainVerdict, Workload};
use proofhouse_verifier::{Backend, Check, Judge, Verdict};
use rand::prelude::*;

/// The workload builds its paths by the RFC's recursions, which the rules do not use.
#[test]
fn every_small_log_and_any_tree_is_valid() {
    let mut workload = Workload::new(2);
    let sizes = (0..40).flat_map(|new| (0..=new).map(move |old| (old, new)));
    let mut checks: Vec<_> = sizes.map(|(old, new)| workload.log(old, new)).collect();
    checks.extend((0..600).map(|_| workload.any_tree()));
    checks.extend([63, 64, 65, 128, 256].map(|depth| workload.state(depth, depth % 2 == 0)));
    assert!(checks.iter().all(|check| check.judge_plainly() == Verdict::Valid));
    for backend in Backend::available() {
        assert!(Judge::new(backend).judge(&checks).iter().all(|verdict| *verdict == Verdict::Valid), "{backend}");
    }
}

#[test]
fn spoilt_checks_among_valid_ones_get_their_plain_verdicts() {
    let mut workload = Workload::new(1);
    let mut checks: Vec<_> = (0..600).map(|_| workload.any_tree()).collect();
    checks.extend([65, 200].repeat(4).into_iter().map(|depth| workload.state(depth, true)));
    for check in &mut checks {
        match (check, workload.0.random_range(0..4)) {
            (Check::Storage(check), 0) => check.leaves[0].data.push(0),
            (Check::Storage(check), 1) => check.leaves[0].path.push([0; 32]),
            (Check::Storage(check), 2) => check.leaves.reverse(),
            (Check::Inclusion(check), 0) => check.claim.data.push(0),
            (Check::Inclusion(check), 1) => check.claim.index += 1,
            (Check::Log(check), 0) => check.claim.old_root[0] ^= 1,
            (Check::Log(check), 1) => check.claim.new_root[0] ^= 1,
            (Check::Cohort(check), 0) => check.claim.member.budget ^= 1,
            (Check::Cohort(check), 1) => check.path.reverse(),
            (Check::State(check), 0) => (check.claim.value, check.terminal) = (None, None),
            (Check::State(check), 1) => check.siblings.reverse(),
            _ => {}
        }
    }
    let plain: Vec<_> = checks.iter().map(Check::judge_plainly).collect();
    for reason in ["lead to the root", "old root", "length does not fit", "past the tree"] {
        assert!(plain.iter().any(|verdict| verdict.reason().contains(reason)), "{reason}");
    }
    Backend::available().for_each(|backend| assert_eq!(Judge::new(backend).judge(&checks), plain, "{backend}"));
}
