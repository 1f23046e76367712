//! The backends and the server that a benchmark runs on.

use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use proofhouse_batch::Limits;
use proofhouse_bench::measure::{Rig, Runner, Server, Size};
use proofhouse_bench::results::{Device, Machine};
use proofhouse_hardware::discovery::{self, Api};
use proofhouse_hardware::{Fleet, Found, Timing, machine};
use proofhouse_verifier::Backend;

use super::Args;
use crate::cli::Context;
use crate::cli::remote::Credentials;
use crate::{allocator, server};

/// A GPU is measured on at least as much input as this many cores would be, which fills it.
const GPU_WIDTH: usize = 16;
/// One connection is read by one thread, which would be the limit.
const CONNECTIONS: usize = 8;

/// Every backend that the options allow. The last runner is what a server would use.
pub fn assemble(size: Size, uses_gpus: bool, context: &Context) -> Result<(Rig, Machine)> {
    let &Context { backend, threads, .. } = context;
    let cpus = Backend::available().filter(|&cpu| cpu == backend || !context.is_pinned());
    let mut runners = cpus.map(Runner::one_core).collect::<Result<Vec<_>, _>>()?;
    runners.push(Runner::machine(backend.name(), Fleet::cpu_only(backend), threads)?);

    let (mut devices, mut width) = (Vec::<Device>::new(), threads);
    for (name, gpus, pinned) in if uses_gpus { gpu_sets(context)? } else { Vec::new() } {
        if size != Size::Quick && gpus.iter().any(|gpu| !gpu.software) {
            width = width.max(GPU_WIDTH);
        }
        let fleet = Fleet::start(backend, gpus, pinned, Timing::default()).context(UNUSABLE)?;
        for report in fleet.reports() {
            if let Some(cause) = report.quarantined {
                bail!("{UNUSABLE}: {}: {cause}", report.id);
            }
            if devices.iter().all(|device| device.id != report.id) {
                devices.push(Device { id: report.id, name: report.name, driver: report.driver });
            }
        }
        runners.push(Runner::machine(&name, fleet, threads)?);
    }

    let memory_bytes = machine::memory();
    let proving_bytes = Limits::for_memory(memory_bytes).proving_bytes;
    let rig = Rig { size, runners, width, proving_bytes, release_memory: allocator::release_freed_memory };
    Ok((rig, Machine { cpu: machine::cpu(), threads, memory_bytes, system: machine::system(), devices }))
}

const UNUSABLE: &str = "nothing was measured (pin a CPU --backend to measure the CPU alone)";

/// Each runner's name and GPUs, and whether those get all the work: each model alone through each API, and then all
/// that a server would use, sharing the work with the CPU.
fn gpu_sets(context: &Context) -> Result<Vec<(String, Vec<Found>, bool)>> {
    if context.is_pinned() && context.api.is_none() {
        return Ok(Vec::new());
    }
    let choice = discovery::choose(context.api, &context.devices).context(UNUSABLE)?;
    ensure!(choice.complaints.is_empty(), "{UNUSABLE}: {}", choice.complaints.join("; "));
    if choice.devices.is_empty() {
        return Ok(Vec::new());
    }
    let mut sets = Vec::new();
    if context.api.is_none() && context.devices.is_empty() {
        for mut found in Api::ALL.into_iter().flat_map(Api::find) {
            found.dedup_by(|a, b| a.name == b.name);
            sets.extend(found.into_iter().filter(|gpu| !gpu.software).map(|gpu| (gpu.id.clone(), vec![gpu], true)));
        }
    }
    sets.push((context.api.map_or("auto", Api::name).into(), choice.devices, context.api.is_some()));
    Ok(sets)
}

/// The server that the options name, or else a real one on loopback that keeps its data in `folder`.
pub async fn server(
    Args { load, credentials, .. }: &Args,
    rig: &Rig,
    folder: &Path,
    context: &Context,
) -> Result<Server> {
    let (name, url, credentials) = match &load.server {
        Some(url) => ("remote".into(), url.clone(), credentials),
        None => {
            let runner = rig.runners.last().expect("the CPU is always there");
            let address = server::Server::spawn_on_loopback(runner.fleet.clone(), context.threads, folder).await?;
            (runner.name.clone(), address.to_string(), &Credentials::default())
        }
    };
    let mut connections = Vec::new();
    for _ in 0..CONNECTIONS {
        let (channel, token) = credentials.connect(&url).await?;
        connections.push(token.on(channel));
    }
    let (runtime, checks) = (tokio::runtime::Handle::current(), load.checks.map(|checks| checks as usize));
    Ok(Server { name, is_local: load.server.is_none(), connections, runtime, rate: load.rate, checks })
}
