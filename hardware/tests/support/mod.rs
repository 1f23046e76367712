//! Devices that need no GPU.

use std::time::Duration;

use proofhouse_gpu::{Footprint, Found, cuda, skipped, wgpu};
use proofhouse_hardware::Timing;

/// Small enough that ordinary batches take several launches.
pub const CRAMPED: Footprint = Footprint { input: 1 << 17, scratch: 1 << 18, output: 1 << 15, threads: 1 << 12 };

/// Room for some 40,000 rows, whose cells take several launches.
const FOR_PROOFS: Footprint = Footprint { input: 1 << 18, scratch: 1 << 25, output: 1 << 17, threads: 1 << 31 };

pub const QUICK: Timing =
    Timing { patience: Duration::from_secs(120), pause: Duration::from_millis(50), calibration: Duration::ZERO };

/// The CUDA source on the CPU.
pub fn host() -> Option<Found> {
    cuda::host::find([CRAMPED, FOR_PROOFS]).map_err(skipped).ok()
}

#[allow(dead_code, reason = "faults are injected into the host's device alone")]
pub fn vulkan() -> Option<Found> {
    wgpu::find().map_err(skipped).ok()?.into_iter().next()
}
