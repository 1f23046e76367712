//! The measurements of `proofhouse gpu-check`: a device's kernels, and then proofs of growing size.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use proofhouse_hardware::profile::{Profile, ProofFigures, profile};
use proofhouse_hardware::{DiscoveredDevice, Fault, Fleet, machine};
use proofhouse_prover::Prover;
use proofhouse_verifier::{Backend, Check, VerifiedBundle};

use super::error::{MeasureError, Result};
use crate::Workload;

/// From a small part of a leaf to enough leaves to keep a device busy.
const BUNDLES: [Bundle; 7] = [
    Bundle::Plain(1),
    Bundle::Plain(244),
    Bundle::Plain(1952),
    Bundle::Signed(48),
    Bundle::Plain(7810),
    Bundle::Signed(400),
    Bundle::Plain(31_240),
];
/// The time for all devices together. A bundle is skipped if it would overrun its device's share.
const TIME_LIMIT: Duration = Duration::from_secs(7 * 60);
/// The number of times that a slow bundle is proved: twice on the device and twice on the CPU.
const RUNS: f64 = 4.0;
/// A proof that takes longer is timed only once.
const REPEATED_SECONDS: f64 = 1.0;

/// A bundle of this many settlements, without or with their dual signatures.
#[derive(Clone, Copy)]
enum Bundle {
    Plain(usize),
    Signed(usize),
}

impl Bundle {
    /// The number of plain settlements that take about as long to prove.
    fn work(self) -> f64 {
        match self {
            Self::Plain(count) => count as f64,
            Self::Signed(count) => 20.0 * count as f64,
        }
    }

    fn checks(self, workload: &mut Workload) -> Vec<Check> {
        match self {
            Self::Plain(count) => (0..count).map(|_| workload.typical_jump(512)).collect(),
            Self::Signed(count) => {
                (0..count).flat_map(|_| [workload.typical_jump(512), workload.dual_signature()]).collect()
            }
        }
    }
}

/// Profiles devices one after another, dividing a fixed time limit among them.
pub struct GpuProfiler {
    cpu: Backend,
    threads: usize,
    commit: &'static str,
    end: Instant,
    devices_left: usize,
}

impl GpuProfiler {
    /// Starts the time limit for `devices` devices. `threads` is the size of the current rayon pool, and `commit` names
    /// the build.
    pub fn new(cpu: Backend, threads: usize, commit: &'static str, devices: usize) -> Self {
        Self { cpu, threads, commit, end: Instant::now() + TIME_LIMIT, devices_left: devices }
    }

    /// Profiles the next device. `save` is called after each step, so that an interrupted run keeps what it measured.
    pub fn profile<E: From<MeasureError>>(
        &mut self,
        device: DiscoveredDevice,
        save: impl Fn(&Profile) -> Result<(), E>,
    ) -> Result<Profile, E> {
        let time_left = self.end.saturating_duration_since(Instant::now());
        let deadline = Instant::now() + time_left / self.devices_left.max(1) as u32;
        self.devices_left = self.devices_left.saturating_sub(1);

        let (mut profile, fleet) = profile(device, self.cpu, self.threads, self.commit).map_err(MeasureError::from)?;
        save(&profile)?;
        let mut workload = Workload::new(1);
        let mut seconds_each = 0.0;
        for bundle in BUNDLES {
            if Instant::now() + Duration::from_secs_f64(RUNS * seconds_each * bundle.work()) > deadline {
                break;
            }
            let Some(figures) = time_proofs(&bundle.checks(&mut workload), &fleet, self.cpu)? else { continue };
            seconds_each = figures.seconds.midpoint(figures.cpu_seconds) / bundle.work();
            match bundle {
                Bundle::Plain(_) => profile.proofs.push(figures),
                Bundle::Signed(_) => profile.signed_proof = Some(figures),
            }
            save(&profile)?;
        }
        Ok(profile)
    }
}

/// One timed proof.
struct ProofRun {
    seconds: f64,
    /// The device's time in each step. It is empty if the device took no part.
    seconds_by_step: BTreeMap<&'static str, f64>,
    bundle: VerifiedBundle,
}

/// Times a proof on the fleet's only device and on the CPU. Returns `None` if it does not fit on the device.
fn time_proofs(checks: &[Check], fleet: &Fleet, cpu: Backend) -> Result<Option<ProofFigures>> {
    let memory = machine::memory() / 2;
    let ProofRun { seconds, seconds_by_step, bundle } =
        median_run(&Prover::new(fleet.engine(), memory), checks, fleet)?;
    if seconds_by_step.is_empty() {
        return Ok(None);
    }
    let on_cpu = median_run(&Prover::new(cpu, memory), checks, fleet)?;
    let settlements = checks.iter().filter(|check| matches!(check, Check::Settlement(_))).count();
    if bundle.proof() != on_cpu.bundle.proof() {
        return Err(Fault::new(format!("its proof of {settlements} settlements is not the CPU's")).into());
    }
    let hashes = checks.iter().flat_map(Check::hashes).sum();
    Ok(Some(ProofFigures { settlements, hashes, seconds, cpu_seconds: on_cpu.seconds, seconds_by_step }))
}

fn median_run(prover: &Prover, checks: &[Check], fleet: &Fleet) -> Result<ProofRun> {
    let run = || timed_run(prover, checks, fleet);
    // The first run compiles kernels and allocates memory, so it is not counted.
    run()?;
    let mut runs = vec![run()?];
    if runs[0].seconds < REPEATED_SECONDS {
        runs.extend([run()?, run()?]);
    }
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(runs.swap_remove(runs.len() / 2))
}

fn timed_run(prover: &Prover, checks: &[Check], fleet: &Fleet) -> Result<ProofRun> {
    let before = fleet.reports().remove(0).proving_seconds;
    let started = Instant::now();
    let bundle = rayon::scope(|_| prover.prove(checks))?;
    let seconds = started.elapsed().as_secs_f64();
    let after = fleet.reports().remove(0);
    if after.faults > 0 {
        return Err(Fault::new(after.quarantined.as_deref().unwrap_or("it faulted")).into());
    }
    let steps = after.proving_seconds.into_iter().map(|(step, all)| (step, all - before.get(step).unwrap_or(&0.0)));
    let seconds_by_step = steps.filter(|&(_, seconds)| seconds > 0.0).collect();
    Ok(ProofRun { seconds, seconds_by_step, bundle })
}
