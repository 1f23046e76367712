//! `proofhouse serve`.

use std::path::PathBuf;

use anyhow::Result;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::{Context, Status, limits};
use crate::server::{Server, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// A loopback address; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7420")]
    listen: String,
    /// The service's data directory. This version keeps jobs and bundles in memory, and writes nothing there
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    #[command(flatten)]
    limits: limits::Serving,
}

pub fn run(args: Args, context: Context) -> Result<Status> {
    // Plonky3 opens a span for each step of each proof, which would head every line logged inside it.
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry()
        .with(log)
        .with(Targets::new().with_default(Level::WARN).with_target("proofhouse", Level::INFO))
        .init();
    let Context { backend, threads, .. } = context;
    context.runtime()?.block_on(async {
        let server = Server::bind(&args.listen, Settings { backend, threads, limits: args.limits.limits() }).await?;
        tracing::info!(%backend, threads, "listening on {}", server.address()?);
        if args.data_dir.is_some() {
            tracing::warn!(
                "this version keeps jobs and bundles in memory, not in the data directory: a restart loses them"
            );
        }
        server.run().await?;
        Ok(Status::Valid)
    })
}
