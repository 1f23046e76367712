//! `proofhouse worker`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use bytesize::ByteSize;
use futures_util::FutureExt;
use futures_util::future::join_all;
use proofhouse_batch::Limits;
use proofhouse_batch::cluster::{Worker, work};
use proofhouse_batch::jobs::{LocalBench, Name};
use proofhouse_hardware::machine;

use super::nats::Nats;
use super::{Context, Status, limits, signals};
use crate::codec::Protobuf;
use crate::server::provers;

#[derive(clap::Args)]
pub struct Args {
    /// How long a bundle stays with a worker that has fallen silent. The first worker on a NATS sets it for all
    #[arg(long, value_name = "SPAN", default_value = "15s")]
    lease: humantime::Duration,
    #[command(flatten)]
    nats: Nats,
    #[command(flatten)]
    memory: limits::Memory,
}

pub fn run(Args { lease, nats, memory }: Args, context: &Context) -> Result<Status> {
    ensure!(*lease >= Duration::from_secs(1), "--lease must be at least 1s");
    let (bytes, runtime) = (memory.over(Limits::for_memory(machine::memory())).proving_bytes, context.runtime()?);
    let link = runtime.block_on(nats.connect())?.context("a worker needs --nats")?;
    let (fleet, Context { threads, backend, .. }) = (context.fleet(u64::MAX)?, context);
    let gpus: String = fleet.reports().iter().map(|device| format!("; {}", device.name)).collect();
    let hardware = format!("{}, {threads} threads, {backend}, {} for proving{gpus}", machine::cpu(), ByteSize(bytes));
    let benches = provers(&fleet, bytes)
        .into_iter()
        .map(|prover| LocalBench::new(prover, *threads))
        .collect::<Result<Vec<_>, _>>()?;
    runtime.block_on(async {
        let stop = signals::stop()?.shared();
        let hands = benches.into_iter().map(|bench| {
            let worker =
                Worker { name: format!("{}-{:.8}", machine::name(), Name::random()), hardware: hardware.clone() };
            tracing::info!(worker.name, worker.hardware, "waiting for work");
            work(link.clone(), &Protobuf, Arc::new(bench), worker, *lease, stop.clone())
        });
        join_all(hands).await;
        anyhow::Ok(())
    })?;
    runtime.shutdown_background();
    Ok(Status::Valid)
}
