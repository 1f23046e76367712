//! Turning a driver's panics into faults.

use std::panic::{AssertUnwindSafe, catch_unwind};

use proofhouse_gpu::Fault;

/// Runs `work`, and reports a panic in it as a fault of the device.
pub(crate) fn catch_driver_panic<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Fault::new("its driver panicked")))
}
