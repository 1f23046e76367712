//! `proofhouse serve`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use futures_util::{Stream, StreamExt};
use proofhouse_batch::jobs::Location;
use proofhouse_batch::{Limits, Settings};
use proofhouse_hardware::machine;
use tokio::task::block_in_place;

use super::config::{Config, USUAL_PATH};
use super::database::Database;
use super::nats::Nats;
use super::{Context, Status, limits, printable, signals};
use crate::server::{Access, ListenerConfig, Server};

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file of settings, certificates and clients. Options override it, and SIGHUP applies a change of its
    /// clients [default: proofhouse.toml, if it is there]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where to listen; port 0 picks a free one. Any but a loopback address needs TLS and clients [default: 127.0.0.1:7420]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Where jobs, bundles and feeds are kept, unless in --database [default: proofhouse in the user's data folder, ~/.local/share on Linux]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Delete bundles and ended jobs after this long, such as 30d [default: never]
    #[arg(long, value_name = "SPAN")]
    retention: Option<humantime::Duration>,
    /// With no clients, let everyone on this machine do anything, even if the server has had clients before
    #[arg(long)]
    allow_anonymous: bool,
    /// Leave all proving to the cluster's workers
    #[arg(long)]
    no_local_proving: bool,
    #[command(flatten)]
    database: Database,
    #[command(flatten)]
    nats: Nats,
    #[command(flatten)]
    limits: limits::Serving,
}

pub fn run(args: Args, context: &Context) -> Result<Status> {
    let runtime = context.runtime()?;
    // Opening GPUs and upgrading the data take a while, and SIGHUP must not end either.
    let hangups = runtime.block_on(async { signals::hangups() })?;
    let mut config = Config::find(args.config.as_deref())?;
    config.allow_anonymous = args.allow_anonymous.then_some(true).or(config.allow_anonymous);
    let limits = args.limits.over(config.limits(Limits::for_memory(machine::memory()))?);
    let (nats, proves_locally) =
        (args.nats.or(std::mem::take(&mut config.nats)), !args.no_local_proving && config.local_proving != Some(false));
    ensure!(proves_locally || nats.url.is_some(), "with no local proving there must be workers: give --nats");
    let database = args.database.or(std::mem::take(&mut config.database)).config()?;
    let data_dir = if database.is_some() { PathBuf::new() } else { config.data_dir(args.data_dir)? };
    let (location, data) = match &database {
        Some(database) => (Location::Postgres(database), "PostgreSQL".into()),
        None => (Location::Folder(&data_dir), data_dir.display().to_string()),
    };
    let retention = args.retention.map(Into::into).or(config.retention());
    let listen = args.listen.or(config.listen.take()).unwrap_or("127.0.0.1:7420".into());

    let (tls, clients) = (config.tls.is_some(), config.clients.len());
    let listener = ListenerConfig::new(&listen, config.tls()?, config.clients()?)?;
    let (fleet, threads) = (context.fleet(u64::MAX)?, context.threads);
    let served = runtime.block_on(async {
        let (stop, link) = (signals::stop()?, nats.connect().await?);
        let settings = Settings { fleet, threads, limits, location, retention, nats: link, proves_locally };
        let server = Server::bind(listener, settings).await?;
        tracing::info!(backend = %context.backend, threads, %data, tls, clients, "listening on {}", server.address()?);
        tokio::spawn(reload_at_each(hangups, args.config.unwrap_or(USUAL_PATH.into()), server.access.clone()));
        server.run(stop).await
    });
    // A bundle's thread may still be waiting on its timers, which would panic if they were shut down. The exit ends both.
    std::mem::forget(runtime);
    served.map(|()| Status::Valid)
}

async fn reload_at_each(mut hangups: impl Stream<Item = ()> + Unpin, path: PathBuf, access: Access) {
    while hangups.next().await.is_some() {
        if let Err(error) = block_in_place(|| reload(&path, &access)) {
            tracing::error!("SIGHUP: {}", printable(&format!("{error:#}")));
        }
    }
}

fn reload(path: &Path, access: &Access) -> Result<()> {
    // A pipe would now read as a file with no clients.
    ensure!(path.is_file(), "the clients stay as they were: there is no file {}", path.display());
    let clients = Config::read(path).and_then(|config| config.clients()).context("the clients stay as they were")?;
    let count = clients.known.len();
    access.replace(clients).context("the new clients apply, but the database cannot record that it has any")?;
    tracing::info!(clients = count, config = %path.display(), "reloaded the clients; other settings need a restart");
    Ok(())
}
