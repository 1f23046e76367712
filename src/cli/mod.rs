//! The command line. Results go to standard output; progress and logs go to standard error.

mod check;
mod demo;
mod doctor;
mod io;
mod limits;
mod prove;
mod remote;
mod report;
mod serve;
mod stream;
mod verify;

use std::num::NonZero;

use anyhow::{Context as _, Result, bail};
use clap::builder::PossibleValuesParser;
use clap::{Parser, Subcommand};
use proofhouse_verifier::Backend;
use tokio::runtime::Runtime;

pub use self::report::{Status, printable};

/// Verdicts and succinct proofs for the validators of a post-quantum ledger.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 if all is valid, 1 if something is invalid or not covered, \
    2 if something was refused or the command could not run."
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print machine-readable results
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    /// The most worker threads for each kind of work [default: one for each core]
    #[arg(long, global = true, help_heading = "Global options", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
    /// Pin the backend that hashes and proves
    #[arg(long, global = true, help_heading = "Global options", default_value = "auto")]
    #[arg(value_parser = PossibleValuesParser::new([&["auto"][..], &Backend::NAMES, &["cuda", "wgpu"]].concat()))]
    backend: String,
}

#[derive(Subcommand)]
enum Command {
    /// Run the main job end to end: build streams, prove their settlements, verify the bundle
    Demo,
    /// Run the gRPC service
    Serve(serve::Args),
    /// Give each check in a file its verdict
    Check(check::Args),
    /// Prove a file's valid checks in one bundle, and list the others
    Prove(prove::Args),
    /// Check a bundle, and show what it claims or whether it covers your own claims
    Verify(verify::Args),
    /// Build payment streams, and reveal, audit and settle their payments
    #[command(subcommand)]
    Stream(stream::Command),
    /// Show what this machine has, and test it
    Doctor,
}

/// What the global options come to.
#[derive(Clone, Copy)]
struct Context {
    json: bool,
    threads: usize,
    backend: Backend,
}

impl Cli {
    pub fn run(self) -> Result<Status> {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let threads = self.threads.map_or_else(cores, usize::from);
        let context = Context { json: self.json, threads, backend: backend(&self.backend)? };
        rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
        match self.command {
            Command::Demo => demo::run(context),
            Command::Serve(args) => serve::run(args, context),
            Command::Check(args) => check::run(args, context),
            Command::Prove(args) => prove::run(args, context),
            Command::Verify(args) => verify::run(args, context),
            Command::Stream(command) => stream::run(command, context),
            Command::Doctor => doctor::run(context),
        }
    }
}

impl Context {
    fn runtime(self) -> Result<Runtime> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(self.threads).enable_all().build();
        runtime.context("cannot start the network threads")
    }
}

fn backend(name: &str) -> Result<Backend> {
    let present = || Backend::available().map(Backend::name).collect::<Vec<_>>().join(", ");
    match Backend::named(name) {
        Some(backend) => Ok(backend),
        None if name == "auto" => Ok(Backend::detect()),
        None if Backend::NAMES.contains(&name) => bail!("this CPU lacks the {name} backend; it has {}", present()),
        None => bail!("this version has no {name} backend; it has {}", present()),
    }
}
