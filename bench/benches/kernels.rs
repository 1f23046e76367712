//! The Keccak kernels beside their peers, on one core, for tuning them. Throughput is in permutations.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use p3_symmetric::Permutation;
use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::{Sponge, permute_many};
use shake::ExtendableOutput;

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
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(|| {
        let mut criterion = Criterion::default().configure_from_args();
        permutations(&mut criterion);
        sponges(&mut criterion);
        criterion.final_summary();
    });
}
