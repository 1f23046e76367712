//! A thorough test and measurement of one device, to keep.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use proofhouse_gpu::{Fault, Found};
use proofhouse_kernels::Backend;
use serde::Serialize;

use crate::accelerator::admit;
use crate::{Timing, machine};

/// The format of a profile.
const VERSION: u32 = 1;

/// Batches on both sides of a workgroup, and one of many workgroups.
pub const SHUFFLED_SIZES: [usize; 5] = [1, 63, 64, 65, 500];

/// What a device that agreed with the CPU on every kernel can do.
#[derive(Debug, Serialize)]
#[expect(missing_docs, reason = "the manual describes the format")]
pub struct Profile {
    pub version: u32,
    pub commit: &'static str,
    pub id: String,
    pub device: String,
    pub driver: String,
    pub software: bool,
    pub cpu: String,
    pub cpu_backend: &'static str,
    pub cpu_threads: usize,
    pub kernels: BTreeMap<&'static str, Figures>,
}

/// One kernel, with its transfers, packing and guard.
#[derive(Debug, Serialize)]
#[expect(missing_docs, reason = "the manual describes the format")]
pub struct Figures {
    pub hashes_per_item: u64,
    pub items_per_second: f64,
    pub cpu_items_per_second: f64,
    pub latency_seconds: f64,
    pub crossover_items: usize,
}

/// Tests and measures a device beside the current rayon pool, which has `cpu_threads`. `commit` is the build's.
pub fn profile(found: Found, cpu: Backend, cpu_threads: usize, commit: &'static str) -> Result<Profile, Fault> {
    let (found, timing) = (Arc::new(found), Timing { calibration: Duration::from_millis(300), ..Timing::default() });
    let calibrations = admit(&found, cpu, timing, &SHUFFLED_SIZES)?.calibrations;
    let kernels = calibrations.into_iter().map(|(name, kernel)| {
        let figures = Figures {
            hashes_per_item: kernel.item_hashes,
            items_per_second: kernel.rate / kernel.item_hashes as f64,
            cpu_items_per_second: kernel.cpu_rate / kernel.item_hashes as f64,
            latency_seconds: kernel.latency,
            crossover_items: kernel.crossover(),
        };
        (name, figures)
    });
    Ok(Profile {
        version: VERSION,
        commit,
        id: found.id.clone(),
        device: found.name.clone(),
        driver: found.driver.clone(),
        software: found.software,
        cpu: machine::cpu(),
        cpu_backend: cpu.name(),
        cpu_threads,
        kernels: kernels.collect(),
    })
}
