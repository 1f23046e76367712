//! A thorough test and measurement of one device, to keep.

use std::collections::BTreeMap;
use std::time::Duration;

use proofhouse_gpu::proofs::Limits;
use proofhouse_gpu::{Fault, Found, Gpu};
use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{BLOCK_ROWS, Size};
use serde::Serialize;

use crate::accelerator::contained;
use crate::probes::self_test;
use crate::{Fleet, Timing, machine};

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
    /// What a second holds at most, unless the device has no room to prove.
    pub limits: BTreeMap<&'static str, f64>,
    pub proofs: Vec<ProofFigures>,
    pub signed_proof: Option<ProofFigures>,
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

/// One bundle of settlements, from checks to a verified proof with the CPU's bytes.
#[derive(Debug, Serialize)]
#[expect(missing_docs, reason = "the manual describes the format")]
pub struct ProofFigures {
    pub settlements: usize,
    pub hashes: u64,
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub seconds_by_step: BTreeMap<&'static str, f64>,
}

/// Tests and measures a device beside the current rayon pool, which has `cpu_threads`. `commit` is the build's.
///
/// The profile has no proofs yet. They are for the caller to make, on the fleet of this one device.
pub fn profile(
    found: Found,
    cpu: Backend,
    cpu_threads: usize,
    commit: &'static str,
) -> Result<(Profile, Fleet), Fault> {
    let (software, timing) = (found.software, Timing { calibration: Duration::from_millis(300), ..Timing::default() });
    let fleet = Fleet::start(cpu, vec![found], true, timing)?;
    let (report, ready) = (fleet.devices[0].report(), fleet.devices[0].ready().expect("a pinned fleet has started"));
    contained(|| self_test(&ready.gpu, cpu, &SHUFFLED_SIZES))?;
    let kernels = report.calibrations.into_iter().map(|(name, kernel)| {
        let figures = Figures {
            hashes_per_item: kernel.item_hashes,
            items_per_second: kernel.rate / kernel.item_hashes as f64,
            cpu_items_per_second: kernel.cpu_rate / kernel.item_hashes as f64,
            latency_seconds: kernel.latency,
            crossover_items: kernel.crossover(),
        };
        (name, figures)
    });
    let profile = Profile {
        version: VERSION,
        commit,
        id: report.id,
        device: report.name,
        driver: report.driver,
        software,
        cpu: machine::cpu(),
        cpu_backend: cpu.name(),
        cpu_threads,
        kernels: kernels.collect(),
        limits: limits(&ready.gpu, software)?,
        proofs: Vec::new(),
        signed_proof: None,
    };
    Ok((profile, fleet))
}

fn limits(gpu: &Gpu, software: bool) -> Result<BTreeMap<&'static str, f64>, Fault> {
    // Several hundred MB, which no GPU caches.
    let most_rows = if software { BLOCK_ROWS } else { 1 << 18 };
    let sizes = std::iter::successors(Some(most_rows), |&rows| (rows > BLOCK_ROWS).then_some(rows / 2));
    let mut sizes = sizes.map(|rows| Size { rows, cells: rows, codeword: 0, chips: Default::default() });
    let Some(workspace) = sizes.find_map(|size| gpu.workspace(size).transpose()) else { return Ok(BTreeMap::new()) };
    let Limits { launches, bytes_sent, bytes_written, products } = workspace?.measure_limits()?;
    Ok([("launches", launches), ("bytes_sent", bytes_sent), ("bytes_written", bytes_written), ("products", products)]
        .into())
}
