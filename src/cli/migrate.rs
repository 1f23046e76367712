//! `proofhouse migrate`.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use proofhouse_batch::jobs::{Migrated, migrate};
use serde_json::json;

use super::config::Config;
use super::database::Database;
use super::report::{print, print_json};
use super::{Context, Status};
use crate::codec::Protobuf;

#[derive(clap::Args)]
pub struct Args {
    /// The data directory of a server that is stopped [default: the one that `serve` would use]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The server's configuration file, for its data-dir and database [default: proofhouse.toml, if it is there]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    database: Database,
}

pub fn run(Args { data_dir, config, database }: Args, context: &Context) -> Result<Status> {
    let config = Config::find(config.as_deref())?;
    let data_dir = config.data_dir(data_dir)?;
    let database = database.or(config.database).config()?.context("give --database")?;
    let from = data_dir.display().to_string();
    let Migrated { jobs, bundles } =
        migrate(&data_dir, &database, &Protobuf).with_context(|| format!("cannot copy {from} to the database"))?;
    if context.json {
        print_json(&json!({ "data_dir": from, "jobs": jobs, "bundles": bundles }))?;
    } else {
        print(format!("copied {jobs} jobs and {bundles} bundles from {from}. From now on, serve with --database"))?;
    }
    Ok(Status::Valid)
}
