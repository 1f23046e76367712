//! `proofhouse gpu-check`.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use proofhouse_bench::measure::GpuProfiler;
use proofhouse_hardware::discovery::{self, Selection};
use proofhouse_hardware::profile::{Profile, ProofFigures};

use super::io::NewFile;
use super::report::{print, print_json};
use super::{Context, Status};

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the profiles
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
}

pub fn run(args: &Args, context: &Context) -> Result<Status> {
    let Selection { devices, complaints } = if context.api.is_some() || !context.devices.is_empty() {
        // The operator chose the devices, so what else the machine has is of no interest.
        Selection { complaints: Vec::new(), ..discovery::choose(context.api, &context.devices)? }
    } else {
        discovery::one_of_each_model()
    };
    ensure!(
        !devices.is_empty(),
        "there is no GPU to check; a software adapter needs --backend wgpu. {}",
        complaints.join("; ")
    );
    for complaint in &complaints {
        tracing::warn!("{complaint}");
    }
    std::fs::create_dir_all(&args.out).with_context(|| format!("cannot make {}", args.out.display()))?;

    let mut profiler = GpuProfiler::new(context.backend, context.threads, env!("PROOFHOUSE_COMMIT"), devices.len());
    let mut status = Status::Valid;
    for device in devices {
        let id = device.id.clone();
        let path = args.out.join(file_name(&device.name, &id));
        // Fail now if the folder is not writable, before any time is spent on measuring.
        drop(NewFile::public(&path)?);
        let save = |profile: &Profile| {
            anyhow::Ok(NewFile::public(&path)?.write((serde_json::to_string_pretty(profile)? + "\n").as_bytes())?)
        };
        tracing::info!(device = id, name = device.name, "testing and measuring");
        match profiler.profile(device, save) {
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

/// A name such as `nvidia-h100-80gb-hbm3-cuda-0.json`.
fn file_name(model: &str, id: &str) -> String {
    let name = format!("{model} {id}").to_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("-") + ".json"
}

fn show(profile: &Profile) -> Result<()> {
    print(format!("{} {} ({}) agrees with the CPU on every kernel", profile.id, profile.device, profile.driver))?;
    print(format!(
        "{:18} {:>11} {:>14} {:>14} {:>11} {:>10}",
        "kernel", "hashes each", "items/s", "CPU items/s", "latency ms", "crossover"
    ))?;
    for (name, kernel) in &profile.kernels {
        print(format!(
            "{name:18} {:11} {:14.0} {:14.0} {:11.2} {:10}",
            kernel.hashes_per_item,
            kernel.items_per_second,
            kernel.cpu_items_per_second,
            1e3 * kernel.latency_seconds,
            kernel.crossover_items
        ))?;
    }
    let limits = profile.limits.iter().map(|(name, rate)| format!("{rate:.2e} {}", name.replace('_', " ")));
    print(format!("at most, in a second: {}", limits.collect::<Vec<_>>().join(", ")))?;
    for proof in &profile.proofs {
        show_proof(proof, "settlements")?;
    }
    if let Some(proof) = &profile.signed_proof {
        show_proof(proof, "signed settlements")?;
    }
    Ok(())
}

fn show_proof(proof: &ProofFigures, noun: &str) -> Result<()> {
    let ProofFigures { settlements, hashes, seconds, cpu_seconds, seconds_by_step } = proof;
    let [rate, cpu_rate] = [seconds, cpu_seconds].map(|seconds| *hashes as f64 / seconds);
    print(format!(
        "{settlements} {noun} are proved in {seconds:.3} s: {rate:.0} hashes/s, and {cpu_rate:.0} on the CPU"
    ))?;
    let steps = seconds_by_step.iter().map(|(step, seconds)| format!("{step} {:.0}", 1e3 * seconds));
    print(format!("  in ms: {}", steps.collect::<Vec<_>>().join(", ")))
}
