//! A device's profile: the results of a thorough test and measurement, in a format that is saved.

use std::collections::BTreeMap;
use std::time::Duration;

use proofhouse_gpu::proofs::{PeakRates, Workspace};
use proofhouse_gpu::{DiscoveredDevice, Fault, Gpu};
use proofhouse_kernels::Backend;
use proofhouse_proving_kernels::{BLOCK_ROWS, PieceSize};
use serde::Serialize;

use crate::panics::catch_driver_panic;
use crate::self_test::self_test;
use crate::{Fleet, Timing, machine};

/// The format of a profile.
const VERSION: u32 = 2;

/// Batch sizes for the self-test: one item, sizes around one workgroup, and several workgroups.
pub const SHUFFLED_SIZES: [usize; 5] = [1, 63, 64, 65, 500];

/// The measured speed of a device that agreed with the CPU on every kernel.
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
    pub kernels: BTreeMap<&'static str, KernelFigures>,
    /// Peak rates per second. Empty if the device cannot prove.
    pub limits: BTreeMap<&'static str, f64>,
    pub proofs: Vec<ProofFigures>,
    pub signed_proof: Option<ProofFigures>,
}

/// One kernel's speed, including transfers, packing and spot checks.
#[derive(Debug, Serialize)]
#[expect(missing_docs, reason = "the manual describes the format")]
pub struct KernelFigures {
    pub hashes_per_item: u64,
    pub items_per_second: f64,
    pub cpu_items_per_second: f64,
    pub latency_seconds: f64,
    pub crossover_items: usize,
}

/// The time to prove and verify one bundle of settlements. The device's proof was identical to the CPU's.
#[derive(Debug, Serialize)]
#[expect(missing_docs, reason = "the manual describes the format")]
pub struct ProofFigures {
    pub settlements: usize,
    pub hashes: u64,
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub seconds_by_step: BTreeMap<&'static str, f64>,
}

/// Tests a device, and measures it against the current rayon pool of `cpu_threads` threads. `commit` names the build.
///
/// The profile's proofs are left empty. The caller measures those on the returned fleet, which has only this device.
pub fn profile(
    found: DiscoveredDevice,
    cpu: Backend,
    cpu_threads: usize,
    commit: &'static str,
) -> Result<(Profile, Fleet), Fault> {
    let software = found.software;
    let timing = Timing { calibration: Duration::from_millis(300), ..Timing::default() };
    let fleet = Fleet::start(cpu, vec![found], true, timing)?;
    let report = fleet.devices[0].report();
    let active = fleet.devices[0].active().expect("a pinned fleet has started");
    catch_driver_panic(|| self_test(&active.gpu, cpu, &SHUFFLED_SIZES))?;
    let kernels = report.calibrations.into_iter().map(|(name, kernel)| {
        let figures = KernelFigures {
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
        limits: limits(&active.gpu, cpu, software)?,
        proofs: Vec::new(),
        signed_proof: None,
    };
    Ok((profile, fleet))
}

fn limits(gpu: &Gpu, cpu: Backend, software: bool) -> Result<BTreeMap<&'static str, f64>, Fault> {
    // On a real GPU this is several hundred MB, which is more than any cache holds.
    let most_rows = if software { BLOCK_ROWS } else { 1 << 18 };
    let mut sizes = std::iter::successors(Some(most_rows), |&rows| (rows > BLOCK_ROWS).then_some(rows / 2));
    let acquire = |rows| Workspace::acquire(gpu, cpu, &PieceSize { rows, ..PieceSize::default() }, Duration::ZERO);
    let Some(workspace) = sizes.find_map(|rows| acquire(rows).transpose()) else {
        return Ok(BTreeMap::new());
    };
    let PeakRates { launches, bytes_sent, bytes_written, products } = workspace?.measure_peak_rates()?;
    Ok([("launches", launches), ("bytes_sent", bytes_sent), ("bytes_written", bytes_written), ("products", products)]
        .into())
}
