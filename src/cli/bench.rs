//! `proofhouse bench`.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, Result, ensure};
use proofhouse_bench::measure::{BackendOptions, BenchSetup, Callers, Case, RunSize, TargetServer};
use proofhouse_bench::report::{self, Table};
use proofhouse_bench::results::{self, Build, Results};
use tokio::runtime::Runtime;

use super::io::{self, NewFile, Progress};
use super::report::{print, print_json, printable};
use super::{Context, Status, remote};
use crate::{allocator, server};

/// The connections to the server. One thread reads each, so a single connection would limit the rate.
const CONNECTIONS: usize = 8;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    saved: Option<Saved>,
    /// Small inputs and few runs: under 30 seconds
    #[arg(long, conflicts_with = "full")]
    quick: bool,
    /// Longer runs, proofs of every kind over a range of sizes, and the scheduler: about ten minutes
    #[arg(long)]
    full: bool,
    /// Only the workloads whose names contain one of these, such as proofs/ or dual
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,
    /// Write NAME.json and NAME.html, which replace no files [default: bench- and the time]
    #[arg(long, value_name = "NAME")]
    out: Option<PathBuf>,
    #[command(flatten)]
    price: Price,
    #[command(flatten)]
    load: Load,
    #[command(flatten)]
    credentials: remote::Credentials,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Loading a server")]
struct Load {
    /// Load this server, and measure nothing else
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// Send this many checks a second, whatever comes back [default: as fast as they are answered]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    rate: Option<u32>,
    /// Send this many checks for each workload [default: by the size of the run]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    checks: Option<u32>,
}

#[derive(clap::Subcommand)]
enum Saved {
    /// Print the tables of an earlier run
    Show {
        /// Its JSON file
        file: PathBuf,
        #[command(flatten)]
        price: Price,
    },
    /// Set two runs side by side
    Compare {
        /// The JSON file of one
        first: PathBuf,
        /// The JSON file of the other
        second: PathBuf,
    },
}

#[derive(Default, clap::Args)]
pub struct Price {
    /// What the machine costs, in any currency
    #[arg(long, value_name = "PRICE", value_parser = amount)]
    price_per_hour: Option<f64>,
}

/// A finite number that is not negative.
pub fn amount(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok().filter(|amount: &f64| amount.is_finite() && amount.is_sign_positive());
    amount.ok_or("write a plain number, such as 12000 or 2.49")
}

impl Price {
    /// Reads saved results. If a price was given, it replaces the one in the file.
    pub fn read(&self, path: &Path) -> Result<Results> {
        let results =
            Results::from_json(&io::read_text(path)?).with_context(|| format!("cannot use {}", path.display()))?;
        Ok(Results { price_per_hour: self.price_per_hour.or(results.price_per_hour), ..results })
    }
}

pub fn run(args: Args, context: &Context) -> Result<Status> {
    match args.saved {
        None => measure(&args, context)?,
        Some(Saved::Show { file, price }) => show(&price.read(&file)?, context)?,
        Some(Saved::Compare { first, second }) => compare(&first, &second, context)?,
    }
    Ok(Status::Valid)
}

fn measure(args: &Args, context: &Context) -> Result<()> {
    args.credentials.are_for(args.load.server.as_deref())?;
    let size = if args.quick {
        RunSize::Quick
    } else if args.full {
        RunSize::Full
    } else {
        RunSize::Standard
    };
    let cases = Case::select(size, args.load.server.is_some(), &args.only)?;
    let started = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let name = args.out.clone().unwrap_or_else(|| format!("bench-{}", started.replace(':', "")).into());
    let name =
        if name.extension().is_some_and(|it| it == "json" || it == "html") { name.with_extension("") } else { name };
    let paths = ["json", "html"].map(|extension| name.with_added_extension(extension));
    let json = NewFile::exclusive(&paths[0])?;
    let html = NewFile::exclusive(&paths[1])?;

    let runtime = context.runtime()?;
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let backends = BackendOptions {
        cpu: context.backend,
        threads: context.threads,
        is_pinned: context.is_pinned(),
        api: context.api,
        devices: &context.devices,
        uses_gpus: args.load.server.is_none(),
    };
    let (setup, machine) = BenchSetup::new(size, &backends, allocator::release_freed_memory)?;
    let server = connect(args, &setup, folder.path(), &runtime, context)?;
    let mut results = Results {
        bench_version: results::VERSION,
        started,
        size: size.name().into(),
        build: this_build(),
        machine,
        server: args.load.server.clone(),
        price_per_hour: args.price.price_per_hour,
        ..Results::default()
    };
    let progress = Progress::counting("measuring", cases.len() as u64);
    for (number, case) in (1..).zip(&cases) {
        progress.suspend(|| tracing::info!("measuring {}, {number} of {}", case.name(), cases.len()));
        case.measure(&setup, &server, &mut results).with_context(|| format!("in {}", case.name()))?;
        _ = progress.add(1);
    }
    drop(progress);

    json.write((serde_json::to_string_pretty(&results)? + "\n").as_bytes())?;
    html.write(report::page(&results).as_bytes())?;
    show(&results, context)?;
    tracing::info!("wrote {} and {}", paths[0].display(), paths[1].display());
    Ok(())
}

/// Connects to the server that the options name. If they name none, starts one on loopback with its data in `folder`.
fn connect(
    args: &Args,
    setup: &BenchSetup,
    folder: &Path,
    runtime: &Runtime,
    context: &Context,
) -> Result<TargetServer> {
    let Args { load, credentials, .. } = args;
    let (name, url, credentials) = match &load.server {
        Some(url) => ("remote".into(), url.clone(), credentials),
        None => {
            let runner = setup.server_runner();
            let address =
                runtime.block_on(server::Server::spawn_on_loopback(runner.fleet.clone(), context.threads, folder))?;
            (runner.name.clone(), address.to_string(), &remote::Credentials::default())
        }
    };
    let connect_on = |runtime: &Runtime| {
        (0..CONNECTIONS).map(|_| Ok(runtime.block_on(credentials.connect(&url))?.current())).collect::<Result<_>>()
    };
    let callers = Callers::new(context.threads).context("cannot start the callers' threads")?;
    let flood_runtime = context.runtime()?;
    Ok(TargetServer {
        name,
        is_local: load.server.is_none(),
        connections: connect_on(&callers.runtime)?,
        callers,
        flood_connections: connect_on(&flood_runtime)?,
        flood_runtime,
        rate: load.rate,
        checks: load.checks.map(|checks| checks as usize),
    })
}

fn this_build() -> Build {
    Build {
        version: env!("CARGO_PKG_VERSION").into(),
        commit: env!("PROOFHOUSE_COMMIT").into(),
        compiler: env!("PROOFHOUSE_COMPILER").into(),
        target: env!("PROOFHOUSE_TARGET").into(),
        profile: env!("PROOFHOUSE_PROFILE").into(),
        flags: env!("PROOFHOUSE_FLAGS").into(),
    }
}

fn show(results: &Results, context: &Context) -> Result<()> {
    if context.json {
        return print_json(results);
    }
    print_environment(results)?;
    print_tables(&report::tables(results))
}

fn compare(first: &Path, second: &Path, context: &Context) -> Result<()> {
    let first = Price::default().read(first)?;
    let second = Price::default().read(second)?;
    let changes = report::changes([&first, &second]);
    ensure!(!changes.is_empty(), "the two runs have no workload in common");
    if context.json {
        return changes.iter().try_for_each(print_json);
    }
    for (title, results) in [("First", &first), ("\nSecond", &second)] {
        print(title)?;
        print_environment(results)?;
    }
    print_tables(&[report::comparison(&changes)])
}

pub fn print_environment(results: &Results) -> Result<()> {
    for (name, text) in report::environment(results) {
        print(format!("{name:9} {}", printable(&text)))?;
    }
    Ok(())
}

pub fn print_tables(tables: &[Table]) -> Result<()> {
    for table in tables {
        print("")?;
        for line in table.lines() {
            print(printable(&line))?;
        }
    }
    Ok(())
}
