//! Hashing a file of 2 GiB into its index, as `store add` does, beside `keccak-asm` hashing its leaves alone. Both find
//! the bytes already in memory.

mod support;

use std::hint::black_box;
use std::ops::ControlFlow;

use criterion::{SamplingMode, Throughput};
use proofhouse_prover::deal::hash_file;
use proofhouse_verifier::Backend;
use proofhouse_verifier::rules::storage::LEAF_BYTES;
use rand::prelude::*;

fn main() {
    let (file, mut data) = (tempfile::NamedTempFile::new().unwrap(), vec![0; 2 << 30]);
    StdRng::seed_from_u64(1).fill_bytes(&mut data);
    std::fs::write(&file, &data).unwrap();
    file.as_file().sync_all().unwrap();
    support::on_one_core(|criterion| {
        let mut group = criterion.benchmark_group("2 GiB");
        group.throughput(Throughput::Bytes(data.len() as u64)).sampling_mode(SamplingMode::Flat);
        group.bench_function("keccak-asm", |bencher| {
            bencher.iter(|| data.chunks(LEAF_BYTES).for_each(|leaf| _ = black_box(keccak_asm::Sha3_256::digest(leaf))));
        });
        for backend in Backend::available().filter(|&backend| backend != Backend::PORTABLE) {
            group.bench_function(backend.name(), |bencher| {
                bencher.iter(|| hash_file(&backend, file.path(), &|_| ControlFlow::Continue(())).unwrap());
            });
        }
    });
}
