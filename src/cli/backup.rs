//! `proofhouse backup`.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use proofhouse_batch::jobs::{Backup, back_up};
use serde_json::json;

use super::config::Config;
use super::report::{print, print_json, printable};
use super::{Context, Status};

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the copy, which `serve --data-dir` opens. It is made if need be, and must not hold a database
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The server's data directory [default: the one that `serve` would use]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The server's configuration file, for its data-dir [default: proofhouse.toml, if it is there]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(Args { out, data_dir, config }: Args, context: &Context) -> Result<Status> {
    let configured = || {
        let config = Config::find(config.as_deref())?;
        ensure!(config.database.url.is_none(), "this server keeps its data in PostgreSQL: back that up with pg_dump");
        config.data_dir(None)
    };
    let data_dir = data_dir.map_or_else(configured, Ok)?;
    let (from, to) = (data_dir.display().to_string(), out.display().to_string());
    let Backup { jobs, bundles, damage } =
        back_up(&data_dir, &out).with_context(|| format!("cannot back up {from} to {to}"))?;
    let damage = Vec::from_iter(damage.iter().map(ToString::to_string));
    if context.json {
        print_json(&json!({ "backup": to, "data_dir": from, "jobs": jobs, "bundles": bundles, "damage": damage }))?;
    } else {
        print(format!("{to}: {jobs} jobs and {bundles} bundles from {from}"))?;
        damage.iter().try_for_each(|damage| print(format!("  {}", printable(damage))))?;
    }
    ensure!(damage.is_empty(), "the copy was made, but holds damaged data: keep your older backups");
    Ok(Status::Valid)
}
