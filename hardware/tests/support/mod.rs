//! Devices that need no GPU.
#![allow(dead_code, reason = "each test file uses a part")]

use std::time::{Duration, Instant};

use proofhouse_gpu::{DiscoveredDevice, Footprint, cuda, skipped, wgpu};
use proofhouse_hardware::{Fleet, Timing};
use proofhouse_kernels::keccak::{Chain, Merkle};
use proofhouse_ledger::rules::chain::STEP;
use proofhouse_ledger::tree::NODE;

/// Small enough that ordinary batches take several launches.
pub const SMALL_CAPACITY: Footprint = Footprint { input: 1 << 17, scratch: 1 << 18, output: 1 << 15, threads: 1 << 12 };

pub const QUICK: Timing =
    Timing { timeout: Duration::from_secs(120), backoff: Duration::from_millis(50), calibration: Duration::ZERO };

/// The CUDA source on the CPU, with scratch for the nodes of a tree, but not for a leaf of a million rows.
pub fn host() -> Option<DiscoveredDevice> {
    host_with_scratch(1 << 28)
}

/// The same with this many words of scratch for proofs.
pub fn host_with_scratch(scratch: usize) -> Option<DiscoveredDevice> {
    let for_proofs = Footprint { input: 1 << 22, scratch, output: 1 << 21, threads: 1 << 31 };
    cuda::host::find([SMALL_CAPACITY, for_proofs]).map_err(skipped).ok()
}

pub fn vulkan() -> Option<DiscoveredDevice> {
    wgpu::find().map_err(skipped).ok()?.into_iter().next()
}

pub fn wait_for_recovery(fleet: &Fleet) {
    let started = Instant::now();
    while fleet.reports()[0].quarantined.is_some() {
        assert!(started.elapsed() < Duration::from_secs(120), "{:?}", fleet.reports());
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub const CHAIN: Chain = Chain { prefix: STEP.prefix() };
pub const MERKLE: Merkle = Merkle { prefix: NODE.prefix() };
