//! The log, on standard error.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(clap::Args)]
#[group(id = "log")]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// The form of the log
    #[arg(long, global = true, value_enum, value_name = "FORMAT", default_value = "text")]
    log_format: Format,
    /// The least that is logged: error, warn, info, or debug, which adds the end of each job
    #[arg(long, global = true, value_name = "LEVEL", default_value = "info")]
    log_level: Level,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For people
    Text,
    /// An object a line
    Json,
}

/// A command that runs a server only for itself leaves that server's bundles to the level `debug`.
pub fn start(Options { log_format, log_level }: Options, has_own_server: bool) {
    // Format 1's verifier uses Plonky3, which opens a span for each step, which would head every line logged inside it.
    let mut ours = Targets::new().with_default(log_level.min(Level::WARN)).with_target("proofhouse", log_level);
    if has_own_server && log_level == Level::INFO {
        ours = ours.with_target("proofhouse_batch", Level::WARN);
    }
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let log = match log_format {
        Format::Text => log.boxed(),
        Format::Json => log.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(log).with(ours).init();
}
