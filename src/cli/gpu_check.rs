//! `proofhouse gpu-check`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use proofhouse_bench::Workload;
use proofhouse_hardware::discovery::{self, Api};
use proofhouse_hardware::profile::{Profile, ProofFigures, profile};
use proofhouse_hardware::{Fleet, Found, machine};
use proofhouse_prover::Prover;
use proofhouse_verifier::Check;

use super::io::NewFile;
use super::report::{print, print_json};
use super::{Context, Status};

/// Settlements that nearly fill 2¹⁰, 2¹⁷, 2²⁰ and 2²² cells; and among them, those that with their dual signatures nearly fill 2²³.
const BUNDLES: [Bundle; 5] =
    [Bundle::Plain(1), Bundle::Plain(244), Bundle::Plain(1952), Bundle::Signed(48), Bundle::Plain(7810)];
/// The time for all devices together. A bundle that would pass its device's share is not tried.
const TIME_LIMIT: Duration = Duration::from_secs(7 * 60);
/// The most proofs of a slow bundle: two on the device and two on the CPU.
const RUNS: f64 = 4.0;
/// A proof that takes longer is timed only once.
const REPEATED_SECONDS: f64 = 1.0;

/// A count of settlements.
#[derive(Clone, Copy)]
enum Bundle {
    Plain(usize),
    Signed(usize),
}

impl Bundle {
    /// As many plain settlements as take about as long to prove.
    fn work(self) -> f64 {
        match self {
            Self::Plain(count) => count as f64,
            Self::Signed(count) => 40.0 * count as f64,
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

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the profiles
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
}

pub fn run(args: &Args, context: &Context) -> Result<Status> {
    let (mut devices, mut lacks) = (Vec::new(), Vec::new());
    if context.api.is_some() || !context.devices.is_empty() {
        devices = discovery::choose(context.api, &context.devices)?.devices;
    } else {
        // Each model once through each API, so that a machine of eight GPUs takes no longer than one of one.
        for api in Api::ALL {
            let mut found = api.find().unwrap_or_else(|missing| {
                lacks.push(format!("{}: {missing}", api.name()));
                Vec::new()
            });
            found.dedup_by(|a, b| a.name == b.name);
            devices.extend(found.into_iter().filter(|device| !device.software));
        }
    }
    ensure!(
        !devices.is_empty(),
        "there is no GPU to check; a software adapter needs --backend wgpu. {}",
        lacks.join("; ")
    );
    lacks.iter().for_each(|lack| tracing::warn!("{lack}"));
    std::fs::create_dir_all(&args.out).with_context(|| format!("cannot make {}", args.out.display()))?;

    let (mut status, end, count) = (Status::Valid, Instant::now() + TIME_LIMIT, devices.len());
    for (done, device) in devices.into_iter().enumerate() {
        let (id, words) = (device.id.clone(), format!("{} {}", device.name, device.id).to_lowercase());
        let words: Vec<_> = words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let path = args.out.join(words.join("-") + ".json");
        // A folder that cannot be written to is found out before any time is spent.
        drop(NewFile::public(&path)?);
        let save = |profile: &Profile| {
            NewFile::public(&path)?.write((serde_json::to_string_pretty(profile)? + "\n").as_bytes())
        };
        let deadline = Instant::now() + end.saturating_duration_since(Instant::now()) / (count - done) as u32;
        tracing::info!(device = id, name = device.name, "testing and measuring");
        match examine(device, context, deadline, save) {
            Ok(profile) if context.json => print_json(&profile)?,
            Ok(profile) => show(&profile)?,
            Err(fault) => {
                tracing::error!(device = id, "failed: {fault:#}");
                status = Status::Refused;
            }
        }
    }
    Ok(status)
}

/// Saves the profile as it grows, so that a run which is cut short or fails still leaves what it measured.
fn examine(
    device: Found,
    context: &Context,
    deadline: Instant,
    save: impl Fn(&Profile) -> Result<()>,
) -> Result<Profile> {
    let (mut profile, fleet) = profile(device, context.backend, context.threads, env!("PROOFHOUSE_COMMIT"))?;
    save(&profile)?;
    let (mut workload, mut seconds_each) = (Workload::new(1), 0.0);
    for bundle in BUNDLES {
        if Instant::now() + Duration::from_secs_f64(RUNS * seconds_each * bundle.work()) > deadline {
            break;
        }
        let Some(figures) = time_proofs(&bundle.checks(&mut workload), &fleet, context)? else { continue };
        seconds_each = figures.seconds.midpoint(figures.cpu_seconds) / bundle.work();
        match bundle {
            Bundle::Plain(_) => profile.proofs.push(figures),
            Bundle::Signed(_) => profile.signed_proof = Some(figures),
        }
        save(&profile)?;
    }
    Ok(profile)
}

/// Proves on the CPU and on the fleet's one device, unless that has no room.
fn time_proofs(checks: &[Check], fleet: &Fleet, context: &Context) -> Result<Option<ProofFigures>> {
    let (memory, report) = (machine::memory() / 2, || fleet.reports().remove(0));
    let time = |prover: &Prover| {
        let (before, started) = (report().proving_seconds, Instant::now());
        let bundle = rayon::scope(|_| prover.prove(checks))?;
        let (seconds, after) = (started.elapsed().as_secs_f64(), report());
        ensure!(after.faults == 0, "{}", after.quarantined.as_deref().unwrap_or("it faulted"));
        let steps = after.proving_seconds.into_iter().map(|(step, all)| (step, all - before.get(step).unwrap_or(&0.0)));
        Ok((seconds, steps.filter(|&(_, seconds)| seconds > 0.0).collect::<BTreeMap<_, _>>(), bundle))
    };
    // The first run compiles and allocates.
    let median = |prover: Prover| {
        let mut runs = vec![time(&prover).and_then(|_| time(&prover))?];
        if runs[0].0 < REPEATED_SECONDS {
            runs.extend([time(&prover)?, time(&prover)?]);
        }
        runs.sort_by(|a, b| a.0.total_cmp(&b.0));
        anyhow::Ok(runs.swap_remove(runs.len() / 2))
    };
    let (seconds, mut seconds_by_step, bundle) = median(Prover::new(fleet.engine(), memory))?;
    if seconds_by_step.is_empty() {
        return Ok(None);
    }
    seconds_by_step.insert("host", seconds - seconds_by_step.values().sum::<f64>());
    let (cpu_seconds, _, expected) = median(Prover::new(context.backend, memory))?;
    let settlements = checks.iter().filter(|check| matches!(check, Check::Settlement(_))).count();
    ensure!(bundle.proof() == expected.proof(), "its proof of {settlements} settlements is not the CPU's");
    let hashes = checks.iter().flat_map(Check::hashes).sum();
    Ok(Some(ProofFigures { settlements, hashes, seconds, cpu_seconds, seconds_by_step }))
}

fn show(profile: &Profile) -> Result<()> {
    print(format!("{} {} ({}) agrees with the CPU on every kernel", profile.id, profile.device, profile.driver))?;
    print(format!(
        "{:18} {:>11} {:>14} {:>14} {:>11} {:>10}",
        "kernel", "hashes each", "items/s", "CPU items/s", "latency ms", "crossover"
    ))?;
    profile.kernels.iter().try_for_each(|(name, kernel)| {
        let (hashes, latency, crossover) =
            (kernel.hashes_per_item, 1e3 * kernel.latency_seconds, kernel.crossover_items);
        print(format!(
            "{name:18} {hashes:11} {:14.0} {:14.0} {latency:11.2} {crossover:10}",
            kernel.items_per_second, kernel.cpu_items_per_second
        ))
    })?;
    let limits = profile.limits.iter().map(|(name, rate)| format!("{rate:.2e} {}", name.replace('_', " ")));
    print(format!("at most, in a second: {}", limits.collect::<Vec<_>>().join(", ")))?;
    let proofs = profile.proofs.iter().map(|proof| ("", proof));
    proofs.chain(profile.signed_proof.iter().map(|proof| ("signed ", proof))).try_for_each(|(signed, proof)| {
        let ProofFigures { settlements, hashes, seconds, cpu_seconds, seconds_by_step } = proof;
        let [rate, cpu_rate] = [seconds, cpu_seconds].map(|seconds| *hashes as f64 / seconds);
        print(format!(
            "{settlements} {signed}settlements are proved in {seconds:.3} s: {rate:.0} hashes/s, and {cpu_rate:.0} on the CPU"
        ))?;
        let steps = seconds_by_step.iter().map(|(step, seconds)| format!("{step} {:.0}", 1e3 * seconds));
        print(format!("  in ms: {}", steps.collect::<Vec<_>>().join(", ")))
    })
}
