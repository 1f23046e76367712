//! The command line. Results go to standard output; progress and logs go to standard error.

mod auth_root;
mod backup;
mod bench;
mod build_kernels;
mod bundles;
mod certify;
mod check;
mod config;
mod config_edit;
mod context;
mod coverage;
mod data_root;
mod database;
mod deadline;
mod demo;
mod doctor;
mod export_matrices;
mod feed;
mod gpu_check;
mod grant;
mod info;
mod install;
mod io;
mod job;
mod limits;
mod log;
mod migrate;
mod nats;
mod plan;
mod prove;
mod remote;
mod report;
mod revoke;
mod serve;
mod signals;
mod store;
mod stream;
mod tokens;
mod verify;
mod worker;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use self::context::Context;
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
    #[command(flatten)]
    options: context::Options,
    #[command(flatten)]
    log: log::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Run the main job end to end: build streams and deals, prove them, verify the bundles
    Demo,
    /// Run the gRPC service
    Serve(Box<serve::Args>),
    /// Prove bundles for the servers of a cluster, or list a server's workers
    Worker(worker::Args),
    /// Make a token for a client of a server, and with --hosts the server's certificate
    Grant(grant::Args),
    /// Remove a client's tokens and certificates from a server's configuration
    Revoke(revoke::Args),
    /// List the tokens and certificates in a server's configuration
    Tokens(tokens::Args),
    /// Make or renew the server's certificate
    Certify(certify::Args),
    /// Show a server's version, devices and limits
    Info(remote::Server),
    /// Copy the data of a running or stopped server, and check the copy
    Backup(backup::Args),
    /// Copy a data directory into PostgreSQL, so that several servers can share it
    Migrate(migrate::Args),
    /// Submit, list, show, watch, explain, cancel and retry a server's jobs
    Job(job::Args),
    /// List a server's feeds, and fetch or follow their bundles
    Feed(feed::Args),
    /// Give each check in a file its verdict
    Check(check::Args),
    /// Prove a file's valid checks in one bundle, and list the others
    Prove(prove::Args),
    /// Check bundles, and show what they claim or whether they cover your own claims
    Verify(verify::Args),
    /// Compute a Pulse's data root
    DataRoot(data_root::Args),
    /// Put signature checks and their true outcomes, failures too, under one root
    AuthRoot(auth_root::Args),
    /// Build payment streams, and reveal, audit and settle their payments
    #[command(subcommand)]
    Stream(stream::Command),
    /// Keep files as storage deals, and answer or prove their rounds
    Store(store::Args),
    /// Write the fixed matrices of proof format 2, for another verifier, and print their SHA3-256
    ExportMatrices(export_matrices::Args),
    /// Show what this machine has, and test it
    Doctor,
    /// Test every GPU against the CPU, measure it, and write its profile
    GpuCheck(gpu_check::Args),
    /// Compile the CUDA kernels ahead of time, for machines with an older NVRTC or none
    BuildKernels(build_kernels::Args),
    /// Measure every workload on every backend against other libraries, or put a server under load
    Bench(bench::Args),
    /// Work out the machines, bandwidth and cost that a load needs, from a benchmark
    Plan(plan::Args),
    /// Print a shell's script for completing commands
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write a man page for each command
    Man {
        /// The folder for them, such as ~/.local/share/man/man1
        folder: std::path::PathBuf,
    },
}

impl Cli {
    pub fn run(self) -> Result<Status> {
        let has_own_server = matches!(self.command, Command::Demo | Command::Bench(_));
        log::start(self.log, has_own_server);
        let context = &Context::new(self.options)?;
        let status = match self.command {
            Command::Demo => demo::run(context),
            Command::Serve(args) => serve::run(*args, context),
            Command::Worker(args) => worker::run(args, context),
            Command::Grant(args) => grant::run(args, context),
            Command::Revoke(args) => revoke::run(args, context),
            Command::Tokens(args) => tokens::run(&args, context),
            Command::Certify(args) => certify::run(args, context),
            Command::Info(server) => info::run(&server, context),
            Command::Backup(args) => backup::run(args, context),
            Command::Migrate(args) => migrate::run(args, context),
            Command::Job(args) => job::run(args, context),
            Command::Feed(args) => feed::run(args, context),
            Command::Check(args) => check::run(args, context),
            Command::Prove(args) => prove::run(args, context),
            Command::Verify(args) => verify::run(&args, context),
            Command::DataRoot(args) => data_root::run(&args, context),
            Command::AuthRoot(args) => auth_root::run(&args, context),
            Command::Stream(command) => stream::run(command, context),
            Command::Store(args) => store::run(args, context),
            Command::ExportMatrices(args) => export_matrices::run(&args),
            Command::Doctor => doctor::run(context),
            Command::GpuCheck(args) => gpu_check::run(&args, context),
            Command::BuildKernels(args) => build_kernels::run(&args),
            Command::Bench(args) => bench::run(args, context),
            Command::Plan(args) => plan::run(args, context),
            Command::Completions { shell } => install::completions(Self::command(), shell),
            Command::Man { folder } => install::man(Self::command(), &folder),
        };
        context.log_devices();
        status
    }
}
