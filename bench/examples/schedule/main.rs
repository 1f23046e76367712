//! Measures the scheduler: in simulation, and on a server that is running. `docs/scheduler.md` has the results.

mod interference;
mod replay;
mod simulated;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use proofhouse_proto::Client;

#[derive(Parser)]
#[command(about = "Measures Proofhouse's scheduler")]
struct Args {
    #[command(subcommand)]
    command: Command,
    /// The server, for the commands that need one. It must ask for no token
    #[arg(long, global = true, default_value = "http://127.0.0.1:7420")]
    server: String,
    /// The first seed. The scheduler was tuned on seed 1
    #[arg(long, global = true, default_value_t = 101)]
    seed: u64,
}

#[derive(Subcommand)]
enum Command {
    /// Compare the policies on simulated fleets
    Compare {
        /// How many seeds each figure is summed over
        #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
        seeds: u64,
        /// Only the scenarios whose names have this text
        #[arg(long, default_value = "")]
        only: String,
    },
    /// Time decisions with 10,000 jobs waiting
    Decide,
    /// Run jobs on a server whose workers are alike and idle, and hold the forecasts and the simulator against that run
    Replay,
    /// Time lone signature checks on a server, while it is idle and while it proves
    Interference,
}

/// The value that this share of the others do not pass.
fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

fn main() -> Result<()> {
    let Args { command, server, seed } = Args::parse();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let connect = async { Client::endpoint(&server)?.connect().await.context("cannot reach the server") };
    match command {
        Command::Compare { seeds, only } => simulated::compare(seed..seed + seeds, &only),
        Command::Decide => simulated::decide(seed),
        Command::Replay => runtime.block_on(async { replay::run(connect.await?, seed).await })?,
        Command::Interference => runtime.block_on(async { interference::run(connect.await?, seed).await })?,
    }
    Ok(())
}
