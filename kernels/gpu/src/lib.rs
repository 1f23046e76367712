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
//! Nothing here trusts or distrusts a device. `proofhouse-hardware` decides what to send and what to believe.

pub mod cuda;
mod device;
mod fault;
mod gpu;
pub mod kernels;
pub mod proofs;
mod source;
mod watchdog;
pub mod wgpu;

pub use device::{Device, Features, Footprint, Found, Output, Pass, Plan, Program, Slot};
pub use fault::{Fault, FaultKind};
pub use gpu::{COMPILING, Gpu, SLOTS};
pub use watchdog::watched;

/// Says that a test could not run for lack of a device or a compiler. With `PROOFHOUSE_TEST_ALL` set, that fails it.
#[cfg(any(test, feature = "host-cuda"))]
pub fn skipped(reason: impl std::fmt::Display) {
    assert!(std::env::var_os("PROOFHOUSE_TEST_ALL").is_none(), "{reason}");
    // Written past the test harness's capture, so that a passing run shows it.
    std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: {reason}\n").as_bytes()).ok();
}
