//! `proofhouse worker`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use futures_util::FutureExt;
use futures_util::future::try_join_all;
use proofhouse_batch::Limits;
use proofhouse_batch::cluster::{LEAST_WORKER_BYTES, MAX_LEASE, WorkerInfo, run_worker};
use proofhouse_batch::jobs::{Name, ProofWorker, local_workers};
use proofhouse_hardware::{Fleet, machine};

use super::nats::Nats;
use super::{Context, Status, limits, signals};
use crate::codec::Protobuf;

#[derive(clap::Args)]
pub struct Args {
    /// How long a leaf or node stays with this worker if it falls silent, at most an hour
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
    let mut workers = Vec::new();
    for worker in local_workers(&format!("{host}-{:.8}", Name::random()), &fleet, *threads, bytes)? {
        let (name, threads, memory) = (worker.status().name.to_string(), worker.threads(), worker.memory());
        ensure!(
            memory >= LEAST_WORKER_BYTES,
            "a worker needs {} for proving, or that for each GPU, and has {}: raise --max-proving-bytes",
            ByteSize(LEAST_WORKER_BYTES),
            ByteSize(memory)
        );
        let gpu = fleet.reports().into_iter().find(|gpu| gpu.id == worker.device).map(|gpu| format!("; {}", gpu.name));
        let hardware = format!("{}, {threads} threads, {backend}, {} for proving", machine::cpu(), ByteSize(memory));
        let hardware = hardware + &gpu.unwrap_or_default();
        workers.push((Arc::new(worker), WorkerInfo { name, hardware, threads, memory, lease: *lease }));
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
        let workers = workers.into_iter().map(|(prover, worker)| {
            tracing::info!(worker = worker.name, hardware = worker.hardware, "waiting for work");
            run_worker(link.clone(), &Protobuf, prover, worker, stop.clone())
        });
        try_join_all(workers).await.map_err(|error| anyhow!("cannot use NATS: {error}"))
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
