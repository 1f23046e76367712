//! `proofhouse serve`.

use std::path::PathBuf;

use anyhow::Result;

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

pub fn run(args: Args, context: &Context) -> Result<Status> {
    let (backend, threads) = (context.backend, context.threads);
    let settings = Settings { fleet: context.fleet(u64::MAX)?, threads, limits: args.limits.limits() };
    context.runtime()?.block_on(async {
        let server = Server::bind(&args.listen, settings).await?;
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
