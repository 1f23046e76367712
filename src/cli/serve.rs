//! `proofhouse serve`.

use std::path::PathBuf;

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
use crate::server::{ListenerConfig, LiveSettings, Server};

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file of settings, certificates and clients. Options override it, and SIGHUP applies a change of its
    /// clients, certificate and limits [default: proofhouse.toml, if it is there]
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
    let (nats, proves_locally) =
        (args.nats.or(std::mem::take(&mut config.nats)), !args.no_local_proving && config.local_proving != Some(false));
    ensure!(proves_locally || nats.url.is_some(), "with no local proving there must be workers: give --nats");
    let database = args.database.or(std::mem::take(&mut config.database)).config()?;
    let has_database = database.is_some();
    let limits = limits(&args.limits, &config, has_database)?;
    let data_dir = if has_database { PathBuf::new() } else { config.data_dir(args.data_dir)? };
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
        // Connecting may wait for NATS, so a signal must still end the process then.
        let (link, stop) = (nats.connect().await?, signals::stop()?);
        let settings = Settings { fleet, threads, limits, location, retention, nats: link, proves_locally };
        let server = Server::bind(listener, settings).await?;
        tracing::info!(backend = %context.backend, threads, %data, tls, clients, "listening on {}", server.address()?);
        let path = args.config.unwrap_or(USUAL_PATH.into());
        tokio::spawn(Reloader { path, options: args.limits, has_database, live: server.live.clone() }.run(hangups));
        server.run(stop).await
    });
    // A bundle's thread may still be waiting on its timers, which would panic if they were shut down. The exit ends both.
    std::mem::forget(runtime);
    served.map(|()| Status::Valid)
}

fn limits(options: &limits::Serving, config: &Config, has_database: bool) -> Result<Limits> {
    let limits = options.over(config.limits(Limits::for_memory(machine::memory()))?);
    ensure!(
        limits.data_bytes == u64::MAX || !has_database,
        "max-data-bytes is for a data directory: with a database, set a retention"
    );
    Ok(limits)
}

/// What it takes to read the configuration again.
struct Reloader {
    path: PathBuf,
    options: limits::Serving,
    has_database: bool,
    live: LiveSettings,
}

impl Reloader {
    async fn run(self, mut hangups: impl Stream<Item = ()> + Unpin) {
        while hangups.next().await.is_some() {
            if let Err(error) = block_in_place(|| self.reload()) {
                tracing::error!("SIGHUP: {}", printable(&format!("{error:#}")));
            }
        }
    }

    fn reload(&self) -> Result<()> {
        let read = || {
            // A pipe would now read as a file with no clients.
            ensure!(self.path.is_file(), "there is no file {}", self.path.display());
            let config = Config::read(&self.path)?;
            let (tls, limits) = (config.tls()?, limits(&self.options, &config, self.has_database)?);
            self.live.allow(tls.as_ref(), &limits)?;
            Ok((config.clients()?, tls, limits))
        };
        let (clients, tls, limits) = read().context("the clients, certificate and limits stay as they were")?;
        let count = clients.known.len();
        self.live.apply(clients, tls, limits)?;
        tracing::info!(credentials = count, config = %self.path.display(), "reloaded the clients, certificate and limits; other settings need a restart");
        Ok(())
    }
}
