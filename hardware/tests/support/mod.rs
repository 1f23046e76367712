//! Devices that need no GPU.

use std::time::Duration;

use proofhouse_gpu::{Footprint, Found, cuda, skipped};
use proofhouse_hardware::Timing;

/// Small enough that ordinary batches take several launches.
pub const CRAMPED: Footprint = Footprint { input: 1 << 17, scratch: 1 << 18, output: 1 << 15, threads: 1 << 12 };

pub const QUICK: Timing =
    Timing { patience: Duration::from_secs(120), pause: Duration::from_millis(50), calibration: Duration::ZERO };

/// The CUDA source on the CPU.
pub fn host() -> Option<Found> {
    cuda::host::find(CRAMPED).map_err(skipped).ok()
}
