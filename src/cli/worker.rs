//! `proofhouse worker`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use futures_util::FutureExt;
use futures_util::future::try_join_all;
use proofhouse_batch::Limits;
use proofhouse_batch::cluster::{MAX_LEASE, WorkerInfo, run_worker};
use proofhouse_batch::jobs::{LocalWorker, Name, provers};
use proofhouse_hardware::{Fleet, machine};

use super::nats::Nats;
use super::{Context, Status, limits, signals};
use crate::codec::Protobuf;

#[derive(clap::Args)]
pub struct Args {
    /// How long a bundle stays with this worker if it falls silent, at most an hour
    #[arg(long, value_name = "SPAN", default_value = "15s")]
    lease: humantime::Duration,
    #[command(flatten)]
    nats: Nats,
    #[command(flatten)]
    memory: limits::Memory,
}

pub fn run(Args { lease, nats, memory }: Args, context: &Context) -> Result<Status> {
    ensure!((Duration::from_secs(1)..=MAX_LEASE).contains(&*lease), "--lease must be from 1s to 1h");
    let (bytes, runtime) = (memory.over(Limits::for_memory(machine::memory())).proving_bytes, context.runtime()?);
    // A worker has nothing to read again, but is often signalled along with its server.
    let _hangups = runtime.block_on(async { signals::hangups() })?;
    let link = runtime.block_on(nats.connect())?.context("a worker needs --nats")?;
    let (fleet, Context { threads, backend, .. }) = (context.fleet(u64::MAX)?, context);
    let host: String =
        machine::name().chars().filter(|c| c.is_ascii_alphanumeric() || ".-".contains(*c)).take(64).collect();
    let mut hands = Vec::new();
    for (device, prover) in provers(&fleet, bytes) {
        let gpu = fleet.reports().into_iter().find(|gpu| gpu.id == device).map(|gpu| format!("; {}", gpu.name));
        let hardware = format!("{}, {threads} threads, {backend}, {} for proving", machine::cpu(), ByteSize(bytes));
        let (name, hardware) = (format!("{host}-{:.8}/{device}", Name::random()), hardware + &gpu.unwrap_or_default());
        let bench = Arc::new(LocalWorker::new(&name, prover, *threads)?);
        hands.push((bench, WorkerInfo { name, hardware, threads: *threads, lease: *lease }));
    }
    runtime.block_on(async {
        let (signalled, fleet) = (signals::stop()?, fleet.clone());
        let stop = async move {
            tokio::select! {
                () = signalled => {}
                () = until_a_device_is_lost(&fleet) => {}
            }
        };
        let stop = stop.shared();
        let hands = hands.into_iter().map(|(bench, worker)| {
            tracing::info!(worker = worker.name, hardware = worker.hardware, "waiting for work");
            run_worker(link.clone(), &Protobuf, bench, worker, stop.clone())
        });
        try_join_all(hands).await.map_err(|error| anyhow!("cannot use NATS: {error}"))
    })?;
    runtime.shutdown_background();
    match lost_device(&fleet) {
        Some(id) => bail!("{id} is lost to this process, so the worker stops: start it again"),
        None => Ok(Status::Valid),
    }
}

fn lost_device(fleet: &Fleet) -> Option<String> {
    fleet.reports().into_iter().find(|device| device.needs_restart).map(|device| device.id)
}

/// A worker that went on would be given a GPU's share of the work, and do it on its CPU.
async fn until_a_device_is_lost(fleet: &Fleet) {
    while lost_device(fleet).is_none() {
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}
