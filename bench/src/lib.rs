//! Seeded workloads for Proofhouse's benchmarks and tests. The benchmarks themselves are under `benches/`, and
//! the load generator and the scheduler's measurements under `examples/`.

mod signer;
mod trees;
mod workload;

pub use signer::{Signer, TRANSACTION};
pub use workload::Workload;
