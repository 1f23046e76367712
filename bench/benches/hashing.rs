//! The Keccak kernels beside their peers. Throughput is in permutations.

mod support;
#[path = "support/yardstick.rs"]
mod yardstick;

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use p3_symmetric::Permutation;
use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::{Sponge, Walk, permute_many};
use proofhouse_verifier::rules::chain::{CHAIN, walk};
use rand::prelude::*;
use shake::ExtendableOutput;
use yardstick::keccak_asm_walk;

fn chains(criterion: &mut Criterion, name: &str, count: usize) {
    let mut rng = StdRng::seed_from_u64(1);
    let chains: Vec<([u8; 32], u64)> = (0..count).map(|_| (rng.random(), rng.random_range(1..4096))).collect();
    let by = |walk: fn([u8; 32], u64) -> [u8; 32]| {
        chains.iter().map(|&(value, steps)| walk(value, steps)).collect::<Vec<_>>()
    };
    let expected = by(walk);

    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(chains.iter().map(|(_, steps)| steps).sum()));
    group.bench_function("keccak-asm", |bencher| bencher.iter(|| assert!(by(keccak_asm_walk) == expected)));
    group.bench_function("sha3", |bencher| bencher.iter(|| by(walk)));
    for backend in Backend::available() {
        group.bench_function(backend.name(), |bencher| {
            bencher.iter(|| {
                let mut ends = vec![[0; 32]; count];
                let walks = chains.iter().zip(&mut ends).map(|(&(value, steps), end)| Walk::to(value, steps, end));
                CHAIN.walk(backend, walks.collect());
                assert!(ends == expected);
            });
        });
    }
}

fn permutations(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("keccak-f");
    group.throughput(Throughput::Elements(64));
    let mut vectors = vec![[[1; p3_keccak::VECTOR_LEN]; 25]; 64 / p3_keccak::VECTOR_LEN];
    group.bench_function("p3-keccak", |bencher| {
        bencher
            .iter(|| vectors.iter_mut().for_each(|states: &mut [[u64; _]; 25]| p3_keccak::KeccakF.permute_mut(states)));
    });
    for backend in Backend::available() {
        let mut states = [[1; 25]; 64];
        group.bench_function(backend.name(), |bencher| bencher.iter(|| permute_many(backend, black_box(&mut states))));
    }
}

fn sponges(criterion: &mut Criterion) {
    let leaves: Vec<_> = (0..64).map(|leaf| [leaf; 4096]).collect();
    let mut group = criterion.benchmark_group("sha3-256 of 4 KiB");
    group.throughput(Throughput::Elements(64 * 31));
    group.bench_function("keccak-asm", |bencher| {
        bencher.iter(|| leaves.iter().map(keccak_asm::Sha3_256::digest).collect::<Vec<_>>())
    });
    for backend in Backend::available() {
        group.bench_function(backend.name(), |bencher| {
            bencher.iter(|| Sponge::SHA3_256.hash_many::<32>(backend, &leaves))
        });
    }
    group.finish();

    let seeds: Vec<_> = (0..64).map(|seed| [seed; 34]).collect();
    let mut group = criterion.benchmark_group("shake128 of 5 blocks");
    group.throughput(Throughput::Elements(64 * 5));
    group.bench_function("shake", |bencher| {
        bencher.iter(|| seeds.iter().for_each(|seed| shake::Shake128::digest_xof(seed, black_box(&mut [0; 840]))));
    });
    for backend in Backend::available() {
        group.bench_function(backend.name(), |bencher| {
            bencher.iter(|| Sponge::SHAKE128.hash_many::<840>(backend, &seeds))
        });
    }
}

fn main() {
    support::on_one_core(|criterion| {
        chains(criterion, "64 chains", 64);
        chains(criterion, "lone chain", 1);
        permutations(criterion);
        sponges(criterion);
    });
}
