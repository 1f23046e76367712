//! `proofhouse check`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use proofhouse_batch::verdicts::judge_watched;
use proofhouse_proto::files;
use proofhouse_verifier::{Check, Judge, Refusal, Verdict};

use super::io::{self, Progress};
use super::report::{Row, print_rows};
use super::{Context, Status, limits, remote};

#[derive(clap::Args)]
pub struct Args {
    /// A checks file, or - for standard input
    file: PathBuf,
    /// Ask this server for the verdicts. Its limits then apply
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    credentials: remote::Credentials,
    #[command(flatten)]
    limits: limits::Hashing,
}

pub fn run(args: Args, context: &Context) -> Result<Status> {
    args.credentials.are_for(args.server.as_deref())?;
    let (lines, checks) = read_checks(&args.file)?;
    let verdicts = match &args.server {
        Some(url) => context.runtime()?.block_on(remote::check(url, &args.credentials, &checks))?,
        None => {
            let limits = args.limits.limits();
            let prechecked: Vec<_> = checks.into_iter().map(|check| limits.precheck(check)).collect();
            judge(&prechecked, context)?
        }
    };
    print_rows(lines.iter().zip(&verdicts).map(Row::of), context.json)
}

/// A check, or why its entry cannot be read.
type Parsed = Result<Check, Refusal>;

/// Each entry's line, and its check.
pub fn read_checks(path: &Path) -> Result<(Vec<usize>, Vec<Parsed>)> {
    let entries = files::checks(&io::read(path)?);
    ensure!(!entries.is_empty(), "{} has no checks", path.display());
    Ok(entries.into_iter().map(|entry| (entry.line, entry.value)).unzip())
}

pub fn total_hashes(prechecked: &[Result<(Check, u64), Verdict>]) -> u64 {
    prechecked.iter().flatten().map(|(_, hashes)| *hashes).fold(0, u64::saturating_add)
}

/// Judges on this machine. Each entry is a check with its hashes, or a verdict that needed no hashing.
pub fn judge(prechecked: &[Result<(Check, u64), Verdict>], context: &Context) -> Result<Vec<Verdict>> {
    let judge = Judge::new(context.fleet(total_hashes(prechecked))?.engine());
    let progress = Progress::new("checking");
    Ok(judge_watched(&judge, prechecked, &mut |done| progress.set_fraction(done)).expect("nothing stops it"))
}
