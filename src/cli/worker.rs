//! `proofhouse worker`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use futures_util::future::try_join_all;
use proofhouse_batch::Limits;
use proofhouse_batch::cluster::{Activity, LEAST_WORKER_BYTES, MAX_LEASE, Stopping, WorkerInfo, run_worker};
use proofhouse_batch::jobs::{Name, ProofWorker, local_workers};
use proofhouse_hardware::{Fleet, machine};
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::nats::Nats;
use super::{Context, Status, info, limits, remote, signals};
use crate::codec::Protobuf;
use crate::server::monitor;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Its name, which no other running worker may have [default: the machine's, and some random digits]
    #[arg(long, value_parser = name)]
    name: Option<String>,
    /// Answer /readyz and /metrics here, over plain HTTP and to anyone
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// How long a leaf or node stays with this worker if it falls silent, at most an hour
    #[arg(long, value_name = "SPAN", default_value = "15s")]
    lease: humantime::Duration,
    #[command(flatten)]
    nats: Nats,
    #[command(flatten)]
    memory: limits::Memory,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List a server's workers, least healthy first
    List(remote::Server),
}

/// Each of its workers adds a device to it.
fn name(text: &str) -> Result<String> {
    ensure!(text.len() <= 100, "it has over 100 characters");
    Ok(Name::parse("it", text)?.to_string())
}

fn usual_name() -> String {
    let host = machine::name();
    let host = host.chars().filter(|c| c.is_ascii_alphanumeric() || ".-".contains(*c)).take(64);
    format!("{}-{:.8}", String::from_iter(host), Name::random())
}

pub fn run(Args { command, name, listen, lease, nats, memory }: Args, context: &Context) -> Result<Status> {
    if let Some(Command::List(server)) = command {
        return info::list_workers(&server, context);
    }
    ensure!((Duration::from_secs(1)..=MAX_LEASE).contains(&*lease), "--lease must be from 1s to 1h");
    let (bytes, runtime) = (memory.over(Limits::for_memory(machine::memory())).proving_bytes, context.runtime()?);
    // A worker has nothing to read again, but is often signalled along with its server.
    let _hangups = runtime.block_on(async { signals::hangups() })?;
    let nats = runtime.block_on(nats.connect())?.context("a worker needs --nats")?;
    let fleet = context.fleet(u64::MAX)?;
    let provers = local_workers(&name.unwrap_or_else(usual_name), &fleet, context.threads, bytes)?;
    let (needed, found) = (ByteSize(LEAST_WORKER_BYTES), ByteSize(provers[0].memory()));
    ensure!(
        found >= needed,
        "a worker needs {needed} for proving, or that for each GPU, and has {found}: raise --max-proving-bytes"
    );

    let (stopping, activity) = (watch::Sender::new(Stopping::No), Arc::<Activity>::default());
    runtime.block_on(async {
        tokio::spawn(stop_when_asked(signals::stop()?, fleet.clone(), stopping.clone()));
        if let Some(address) = listen {
            let listener = TcpListener::bind(&address).await.with_context(|| format!("cannot listen on {address}"))?;
            tracing::info!("listening on {}", listener.local_addr()?);
            let (nats, fleet, activity) = (nats.clone(), fleet.clone(), activity.clone());
            tokio::spawn(monitor::Workers { nats, fleet, activity, stopping: stopping.subscribe() }.serve(listener));
        }
        let workers = provers.into_iter().map(|prover| {
            let (name, hardware, slowness) = (prover.status().name.to_string(), prover.hardware(), prover.slowness);
            tracing::info!(worker = name, hardware, "waiting for work");
            let worker = WorkerInfo {
                name,
                hardware,
                threads: prover.threads(),
                slowness,
                memory: prover.memory(),
                lease: *lease,
            };
            run_worker(nats.clone(), &Protobuf, Arc::new(prover), worker, activity.clone(), stopping.subscribe())
        });
        try_join_all(workers).await.map_err(|error| anyhow!("cannot use NATS: {error}"))
    })?;
    runtime.shutdown_background();
    match lost_device(&fleet) {
        Some(id) => bail!("{id} is lost to this process, so the worker stops: start it again"),
        None => Ok(Status::Valid),
    }
}

async fn stop_when_asked(signalled: impl Future<Output = ()>, fleet: Fleet, stopping: watch::Sender<Stopping>) {
    let signalled_twice = async {
        signalled.await;
        let again = signals::stop();
        tracing::info!("stopping after the pieces that are under way; a second signal stops at once");
        stopping.send_replace(Stopping::AfterTask);
        if let Ok(again) = again {
            again.await;
        }
    };
    tokio::select! {
        () = signalled_twice => {}
        () = until_a_device_is_lost(&fleet) => {}
    }
    stopping.send_replace(Stopping::Now);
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
