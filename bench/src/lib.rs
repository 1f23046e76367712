//! Seeded workloads for Proofhouse's benchmarks and tests. The benchmarks themselves are under `benches/`.

mod workload;

pub use workload::Workload;
