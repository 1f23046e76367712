//! `proofhouse gpu-check`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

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

/// Settlements that nearly fill 2¹⁰, 2¹⁷, 2²⁰ and 2²² cells.
const BUNDLES: [usize; 4] = [1, 244, 1952, 7810];
/// Settlements that, with their dual signatures, nearly fill 2²³ cells.
const SIGNED: usize = 48;
/// A bundle is not tried if, at the rate of the one before, it would take longer.
const LONGEST_SECONDS: f64 = 100.0;
/// A proof that takes longer is timed only once.
const REPEATED_SECONDS: f64 = 1.0;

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

    let mut status = Status::Valid;
    for device in devices {
        let (id, words) = (device.id.clone(), format!("{} {}", device.name, device.id).to_lowercase());
        let words: Vec<_> = words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let file = NewFile::public(&args.out.join(words.join("-") + ".json"))?;
        tracing::info!(device = id, name = device.name, "testing and measuring");
        match examine(device, context) {
            Ok(profile) => {
                file.write((serde_json::to_string_pretty(&profile)? + "\n").as_bytes())?;
                if context.json { print_json(&profile) } else { show(&profile) }?;
            }
            Err(fault) => {
                tracing::error!(device = id, "failed: {fault:#}");
                status = Status::Refused;
            }
        }
    }
    Ok(status)
}

fn examine(device: Found, context: &Context) -> Result<Profile> {
    let (mut profile, fleet) = profile(device, context.backend, context.threads, env!("PROOFHOUSE_COMMIT"))?;
    let mut workload = Workload::new(1);
    for settlements in BUNDLES {
        let each = |last: &ProofFigures| last.seconds.max(last.cpu_seconds) / last.settlements as f64;
        if profile.proofs.last().is_some_and(|last| each(last) * settlements as f64 > LONGEST_SECONDS) {
            break;
        }
        let checks: Vec<_> = (0..settlements).map(|_| workload.typical_jump(512)).collect();
        let Some(figures) = time_proofs(&checks, &fleet, context)? else { break };
        profile.proofs.push(figures);
    }
    // That is about as much work as the largest of the others.
    if profile.proofs.len() == BUNDLES.len() {
        let checks: Vec<_> =
            (0..SIGNED).flat_map(|_| [workload.typical_jump(512), workload.dual_signature()]).collect();
        profile.signed_proof = time_proofs(&checks, &fleet, context)?;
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
