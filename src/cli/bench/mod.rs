//! `proofhouse bench`.

mod rig;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, Result, ensure};
use proofhouse_bench::measure::{Case, Size};
use proofhouse_bench::report::{self, Table};
use proofhouse_bench::results::{self, Build, Results};

use super::io::{self, NewFile, Progress};
use super::report::{print, print_json, printable};
use super::{Context, Status, remote};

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
    /// The results in a file, with this price in place of their own if one was given.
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
        Size::Quick
    } else if args.full {
        Size::Full
    } else {
        Size::Standard
    };
    let (cases, started) = (args.cases(size)?, humantime::format_rfc3339_seconds(SystemTime::now()).to_string());
    let name = args.out.clone().unwrap_or_else(|| format!("bench-{}", started.replace(':', "")).into());
    let name =
        if name.extension().is_some_and(|it| it == "json" || it == "html") { name.with_extension("") } else { name };
    let paths = ["json", "html"].map(|extension| name.with_added_extension(extension));
    let (json, html) = (NewFile::first(&paths[0])?, NewFile::first(&paths[1])?);

    let (runtime, folder) = (context.runtime()?, tempfile::tempdir().context("cannot make a temporary folder")?);
    let (rig, machine) = rig::assemble(size, args.load.server.is_none(), context)?;
    let server = runtime.block_on(rig::server(args, &rig, folder.path(), context))?;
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
        progress.aside(|| tracing::info!("measuring {}, {number} of {}", case.name(), cases.len()));
        case.measure(&rig, &server, &mut results).with_context(|| format!("in {}", case.name()))?;
        _ = progress.add(1);
    }
    drop(progress);

    json.write((serde_json::to_string_pretty(&results)? + "\n").as_bytes())?;
    html.write(report::page(&results).as_bytes())?;
    show(&results, context)?;
    tracing::info!("wrote {} and {}", paths[0].display(), paths[1].display());
    Ok(())
}

impl Args {
    fn cases(&self, size: Size) -> Result<Vec<Case>> {
        let is_remote = self.load.server.is_some();
        let mut cases: Vec<_> = Case::all(size).filter(|case| !is_remote || case.needs_server()).collect();
        let names: Vec<_> = cases.iter().map(|case| case.name()).collect();
        let parts: Vec<_> = self.only.iter().map(|part| part.trim().to_lowercase()).collect();
        for part in &parts {
            ensure!(
                names.iter().any(|name| name.contains(part)),
                "this run has no {part}. It has {}",
                names.join(", ")
            );
        }
        cases.retain(|case| {
            // Bundles stay on a server, so one that is not ours gets jobs only if they are asked for by name.
            if is_remote && case.publishes() {
                return parts.contains(&case.name());
            }
            if parts.is_empty() { case.is_usual(size) } else { parts.iter().any(|part| case.name().contains(part)) }
        });
        ensure!(
            !cases.is_empty(),
            "to leave bundles on that server, name the workload in full, as in --only service/jobs"
        );
        Ok(cases)
    }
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
    print_circumstances(results)?;
    print_tables(&report::tables(results))
}

fn compare(first: &Path, second: &Path, context: &Context) -> Result<()> {
    let (first, second) = (Price::default().read(first)?, Price::default().read(second)?);
    let changes = report::changes([&first, &second]);
    ensure!(!changes.is_empty(), "the two runs have no workload in common");
    if context.json {
        return changes.iter().try_for_each(print_json);
    }
    for (title, results) in [("First", &first), ("\nSecond", &second)] {
        print(title).and_then(|()| print_circumstances(results))?;
    }
    print_tables(&[report::comparison(&changes)])
}

pub fn print_circumstances(results: &Results) -> Result<()> {
    report::circumstances(results).iter().try_for_each(|(name, text)| print(format!("{name:9} {}", printable(text))))
}

pub fn print_tables(tables: &[Table]) -> Result<()> {
    let mut lines = tables.iter().flat_map(|table| [String::new()].into_iter().chain(table.lines()));
    lines.try_for_each(|line| print(printable(&line)))
}
