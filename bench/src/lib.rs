//! Seeded workloads for Proofhouse's tests, and the measurements behind `bench`, `plan`, `gpu-check` and `doctor`.
//!
//! ```text
//! Workload ─► measure ─► results (JSON) ─┬─► report: tables, a page of charts, a comparison
//!                                        └─► plan:   machines, memory, bandwidth and cost for a load
//! ```
//!
//! A [`Workload`] makes valid checks of every kind. The rest needs the feature `measure`, which brings the prover, the
//! devices, the scheduler, the client and the peers. The criterion benches under `benches/` are for tuning single kernels.

mod grinding;
#[cfg(feature = "measure")]
pub mod measure;
mod plain;
#[cfg(feature = "measure")]
pub mod plan;
pub mod pulse;
#[cfg(feature = "measure")]
pub mod report;
#[cfg(feature = "measure")]
pub mod results;
mod signer;
mod trees;
mod workload;

pub use plain::PlainVerdict;
pub use signer::{Signer, TRANSACTION};
pub use workload::Workload;
