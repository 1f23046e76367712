//! Whole signature checks beside their peers. Every signature in a batch is distinct, and every verdict is checked.

#[path = "support/peers.rs"]
mod peers;
mod support;

use criterion::{BatchSize, Criterion, Throughput};
use proofhouse_bench::Workload;
use proofhouse_verifier::{Backend, Check, Judge, Scheme, Verdict};

type Peer = (&'static str, fn(&Check));

/// The `ml-dsa` and `slh-dsa` crates are the plain rule.
fn plainly(check: &Check) {
    assert_eq!(check.judge_plainly(), Verdict::Valid);
}

/// Each timed batch gets a judge that remembers only `seen`.
fn compare(criterion: &mut Criterion, name: &str, checks: &[Check], seen: &[Check], peers: &[Peer]) {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(checks.len() as u64));
    for &(peer, verify) in peers {
        group.bench_function(peer, |bencher| bencher.iter(|| checks.iter().for_each(verify)));
    }
    for backend in Backend::available() {
        let prepare = || {
            let judge = Judge::new(backend);
            judge.judge(seen);
            judge
        };
        let judge = |judge: &mut Judge| assert!(judge.judge(checks).iter().all(|verdict| *verdict == Verdict::Valid));
        group.bench_function(backend.name(), |bencher| {
            bencher.iter_batched_ref(prepare, judge, BatchSize::PerIteration)
        });
    }
}

fn under_new_keys(workload: &mut Workload, scheme: Scheme, count: usize) -> Vec<Check> {
    let sign = |_| {
        let signer = workload.signer(scheme);
        workload.signature(&signer)
    };
    (0..count).map(sign).collect()
}

fn main() {
    support::on_one_core(|criterion| {
        let workload = &mut Workload::new(1);
        let lattice: [Peer; 2] = [("libcrux", peers::libcrux), ("ml-dsa", plainly)];
        // Past what the key cache holds, so that evicting is counted.
        let new_keys = under_new_keys(workload, Scheme::MlDsa44, 8192);
        compare(criterion, "ML-DSA-44 new keys", &new_keys[4096..], &new_keys[..4096], &lattice);
        compare(criterion, "ML-DSA-44 alone", &new_keys[..1], &[], &lattice);
        let signers: Vec<_> = (0..64).map(|_| workload.signer(Scheme::MlDsa44)).collect();
        let known: Vec<_> = signers.iter().cycle().take(128 + 1024).map(|signer| workload.signature(signer)).collect();
        compare(criterion, "ML-DSA-44 known keys", &known[128..], &known[..128], &lattice);
        for scheme in [Scheme::MlDsa65, Scheme::MlDsa87] {
            compare(
                criterion,
                &format!("{scheme} new keys"),
                &under_new_keys(workload, scheme, 256),
                &[],
                &lattice[1..],
            );
        }

        let hash_based: [Peer; 1] = [("slh-dsa", plainly)];
        let fast = under_new_keys(workload, Scheme::SlhDsa128f, 64);
        compare(criterion, "SLH-DSA-128f", &fast, &[], &hash_based);
        compare(criterion, "SLH-DSA-128f alone", &fast[..1], &[], &hash_based);
        compare(criterion, "SLH-DSA-128s", &under_new_keys(workload, Scheme::SlhDsa128s, 16), &[], &hash_based);

        let dual: Vec<_> = (0..64).map(|_| workload.dual_signature()).collect();
        compare(criterion, "dual", &dual, &[], &[("fips204 and fips205", peers::ledger)]);
    });
}
