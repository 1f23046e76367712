//! `proofhouse serve`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use proofhouse_batch::Limits;
use proofhouse_hardware::machine;

use super::config::{Config, USUAL_PATH};
use super::nats::Nats;
use super::{Context, Status, limits, signals};
use crate::server::{Door, Server, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file of settings, certificates and clients. Options override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where to listen; port 0 picks a free one. Any but a loopback address needs TLS and clients [default: 127.0.0.1:7420]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Where jobs, bundles and feeds are kept [default: proofhouse in the user's data folder, ~/.local/share on Linux]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Delete bundles and ended jobs after this long, such as 30d [default: never]
    #[arg(long, value_name = "SPAN")]
    retention: Option<humantime::Duration>,
    /// Leave all proving to the cluster's workers
    #[arg(long)]
    no_local_proving: bool,
    #[command(flatten)]
    nats: Nats,
    #[command(flatten)]
    limits: limits::Serving,
}

pub fn run(args: Args, context: &Context) -> Result<Status> {
    if args.config.is_none() && Path::new(USUAL_PATH).exists() {
        tracing::warn!("{USUAL_PATH} is not read, so its TLS and clients do not apply, unless --config names it");
    }
    let mut config = args.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
    let limits = args.limits.over(config.limits(Limits::for_memory(machine::memory()))?);
    let (nats, proves_locally) =
        (args.nats.or(std::mem::take(&mut config.nats)), !args.no_local_proving && config.local_proving != Some(false));
    ensure!(proves_locally || nats.url.is_some(), "with no local proving there must be workers: give --nats");
    let data_dir =
        args.data_dir.or(config.data_dir.take()).or_else(|| Some(dirs::data_local_dir()?.join("proofhouse")));
    let data_dir = data_dir.context("this user has no data folder: give --data-dir")?;
    let retention = args.retention.map(Into::into).or(config.retention());
    let listen = args.listen.or(config.listen.take()).unwrap_or("127.0.0.1:7420".into());

    let (tls, clients) = (config.tls.is_some(), config.clients.len());
    let door = Door::new(&listen, config.tls()?, config.clients()?)?;
    let (fleet, threads, runtime) = (context.fleet(u64::MAX)?, context.threads, context.runtime()?);
    let served = runtime.block_on(async {
        let (stop, link) = (signals::stop()?, nats.connect().await?);
        let settings = Settings { fleet, threads, limits, data_dir: &data_dir, retention, link, proves_locally };
        let server = Server::bind(door, settings).await?;
        tracing::info!(backend = %context.backend, threads, data = %data_dir.display(), tls, clients, "listening on {}", server.address()?);
        server.run(stop).await
    });
    // A bundle's thread may still be waiting on its timers, which would panic if they were shut down. The exit ends both.
    std::mem::forget(runtime);
    served.map(|()| Status::Valid)
}
