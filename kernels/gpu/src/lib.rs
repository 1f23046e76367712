//! Proofhouse's hashing, signature and proving kernels for CUDA and wgpu. Both load their drivers at run time.
//!
//! ```text
//! items ─► Kernel::pack ─► input ─► passes on a Device ─► output ─► Kernel::unpack ─► results
//! ```
//!
//! Every kernel has the same shape on every device: three buffers of words and a few passes. So the
//! packing, chunking and result code is written once, and a [`Device`] only moves words and runs passes.
//!
//! [`proofs`] has the prover's passes. They have that shape too, and keep a proof's data in scratch between launches.
//!
//! This crate only runs kernels. `proofhouse-hardware` decides what to send to a device, and checks its results.

pub mod cuda;
mod device;
mod fault;
mod gpu;
pub mod kernels;
mod program;
mod proof_slots;
pub mod proofs;
mod resident;
mod source;
mod translate;
mod watchdog;
pub mod wgpu;

pub use device::{Device, DiscoveredDevice, Features, Footprint, LaunchPlan, Output, Pass, Slot};
pub use fault::{Fault, FaultKind};
pub use gpu::{COMPILE_TIMEOUT_FACTOR, Gpu, SLOTS};
pub use program::Program;
pub use proof_slots::PROOF_SLOTS;
pub use watchdog::call_with_timeout;

/// Reports that a test was skipped for lack of a device or a compiler. Panics if `PROOFHOUSE_TEST_ALL` is set.
#[cfg(any(test, feature = "host-cuda"))]
pub fn skipped(reason: impl std::fmt::Display) {
    assert!(std::env::var_os("PROOFHOUSE_TEST_ALL").is_none(), "{reason}");
    // Bypasses the test harness's output capture, so that a passing run shows it.
    std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: {reason}\n").as_bytes()).ok();
}
