//! The rules on trees clause by clause, and the batched verdicts against the plain ones.

use proofhouse_bench::Workload;
use proofhouse_verifier::rules::state::Entry;
use proofhouse_verifier::{Backend, Check, Judge, Verdict};

/// Each change to a valid check, with the reason that it must be rejected for.
macro_rules! spoilt {
    ($kind:ident, $valid:expr, $check:ident: $($change:expr => $reason:literal),* $(,)?) => {{
        let valid = $valid;
        let changed = [$({
            let Check::$kind(mut $check) = valid.clone() else { panic!("another kind") };
            $change;
            (Check::$kind($check), $reason)
        }),*];
        [(valid, "")].into_iter().chain(changed).collect::<Vec<_>>()
    }};
}

#[test]
fn each_clause_rejects_with_its_own_reason() {
    let mut workload = Workload::new(1);
    let cases = [
        spoilt!(Storage, workload.storage(1000, 3, 4096), check:
            check.claim.size = 0 => "1 to 2^40",
            check.claim.size = (1 << 40) + 1 => "1 to 2^40",
            check.claim.challenges = 0 => "1 to 16",
            check.claim.challenges = 17 => "1 to 16",
            check.leaves.pop() => "one leaf for each",
            check.leaves[2].data.push(0) => "longer than 4,096",
            check.leaves[1].path.resize(41, [0; 32]) => "longer than any",
            check.leaves[1].path.pop() => "length does not fit",
            check.leaves[2].data[4095] ^= 1 => "does not lead",
            check.leaves[0].path[3][0] ^= 1 => "does not lead",
        ),
        spoilt!(Inclusion, workload.inclusion(77, 300), check:
            check.claim.index = 77 => "past the tree",
            check.path.push([0; 32]) => "length does not fit",
            check.claim.data.pop() => "does not lead",
        ),
        spoilt!(Log, workload.log(6, 11), check:
            check.claim.old_size = 12 => "shrunk",
            (check.claim.old_size, check.claim.new_size) = (0, 0) => "empty root",
            check.claim.old_size = 11 => "root has changed",
            check.claim.old_size = 0 => "length does not fit",
            check.path.clear() => "length does not fit",
            check.claim.old_root[0] ^= 1 => "old root",
            check.claim.new_root[0] ^= 1 => "lead to the root",
        ),
        spoilt!(Cohort, workload.cohort(5), check:
            check.claim.count = (1 << 20) + 1 => "more than 2^20",
            check.claim.index = 5 => "past the cohort",
            check.path.pop() => "length does not fit",
            check.path[1].sums.burst = u128::MAX => "overflows",
            check.claim.root.sums.rate += 1 => "not the root's",
            check.claim.member.budget ^= 1 => "does not lead",
            check.path.swap(0, 1) => "does not lead",
        ),
        spoilt!(State, workload.state(200, true), check:
            check.siblings.resize(257, [0; 32]) => "more than 256",
            check.claim.value = None => "another value",
            check.terminal = None => "another value",
            (check.claim.value, check.terminal) = (None, Some(Entry { key: [0; 32], value: [0; 32] })) => "elsewhere",
            (check.claim.value, check.terminal) = (None, None) => "does not lead",
            check.siblings[0][0] ^= 1 => "does not lead",
        ),
    ];
    let (checks, reasons): (Vec<_>, Vec<_>) = cases.concat().into_iter().unzip();
    let plain: Vec<_> = checks.iter().map(Check::judge_plainly).collect();
    for (verdict, reason) in plain.iter().zip(reasons) {
        let outcome = if reason.is_empty() { "valid" } else { "invalid" };
        assert!(verdict.outcome() == outcome && verdict.reason().contains(reason), "{verdict:?} for {reason}");
    }
    Backend::available().for_each(|backend| assert_eq!(Judge::new(backend).judge(&checks), plain, "{backend}"));
}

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
