//! `proofhouse gpu-check`.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use proofhouse_hardware::discovery::{self, Api};
use proofhouse_hardware::profile::{Profile, profile};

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
    ensure!(!devices.is_empty(), "there is no GPU to check. {}", lacks.join("; "));
    lacks.iter().for_each(|lack| tracing::warn!("{lack}"));
    std::fs::create_dir_all(&args.out).with_context(|| format!("cannot make {}", args.out.display()))?;

    let mut status = Status::Valid;
    for device in devices {
        let (id, words) = (device.id.clone(), format!("{} {}", device.name, device.id).to_lowercase());
        let words: Vec<_> = words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let file = NewFile::public(&args.out.join(words.join("-") + ".json"))?;
        tracing::info!(device = id, name = device.name, "testing and measuring");
        match profile(device, context.backend, context.threads, env!("PROOFHOUSE_COMMIT")) {
            Ok(profile) => {
                file.write((serde_json::to_string_pretty(&profile)? + "\n").as_bytes())?;
                if context.json { print_json(&profile) } else { show(&profile) }?;
            }
            Err(fault) => {
                tracing::error!(device = id, "failed: {fault}");
                status = Status::Refused;
            }
        }
    }
    Ok(status)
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
    })
}
