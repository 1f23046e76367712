//! Proving and verifying, from checks to proof bytes, beside one `keccak-asm` step. Throughput is in the hashes that the
//! checks need, so overhead is the ratio of the two throughputs.

mod support;
#[path = "support/yardstick.rs"]
mod yardstick;

use std::cell::LazyCell;

use criterion::{Criterion, SamplingMode, Throughput};
use proofhouse_bench::Workload;
use proofhouse_prover::Prover;
use proofhouse_verifier::{Backend, Check, Judge, VerifiedBundle};
use rand::prelude::*;

fn job(criterion: &mut Criterion, name: &str, checks: &[Check], backends: &[Backend]) {
    let hashes = checks.iter().flat_map(Check::hashes).sum();
    let prove = |backend| Prover::new(backend, 8 << 30).prove(checks).unwrap();
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(hashes)).sampling_mode(SamplingMode::Flat);
    group.bench_function("keccak-asm", |bencher| bencher.iter(|| yardstick::keccak_asm_walk([1; 32], hashes)));
    for &backend in backends {
        group.bench_function(format!("prove {backend}"), |bencher| bencher.iter(|| prove(backend)));
    }
    let bundle = LazyCell::new(|| {
        let bundle = prove(Backend::detect());
        println!("{name}: {hashes} hashes in a proof of {} bytes", bundle.proof().len());
        bundle
    });
    group.bench_function("verify", |bencher| {
        let (claims, proof) = (bundle.claims(), bundle.proof());
        bencher.iter(|| VerifiedBundle::verify(claims.to_vec(), proof.to_vec()).unwrap());
    });
    let judge = Judge::new(Backend::detect());
    group.bench_function("verdicts", |bencher| bencher.iter(|| judge.judge(checks)));
}

fn main() {
    support::on_one_core(|criterion| {
        let (mut workload, best) = (Workload::new(1), [Backend::detect()]);
        let jumps: Vec<_> = (0..1000).map(|_| workload.typical_jump(512)).collect();
        let mut rng = StdRng::seed_from_u64(2);
        let uneven: Vec<_> = (0..250).map(|_| workload.typical_jump(rng.random_range(0..1024))).collect();
        job(criterion, "one step", &[workload.chain(1)], &best);
        job(criterion, "62 jumps", &jumps[..62], &Backend::available().collect::<Vec<_>>());
        job(criterion, "250 jumps", &jumps[..250], &best);
        job(criterion, "250 uneven jumps", &uneven, &best);
        job(criterion, "1000 jumps", &jumps, &best);
        job(criterion, "1000 deals", &Vec::from_iter((0..1000).map(|_| workload.typical_deal())), &best);
        job(criterion, "whole stream", &[workload.chain(1 << 20)], &best);
    });
}
