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
    /// Ask this server, whose limits then apply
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
            judge(&checks.into_iter().map(|check| limits.screen(check)).collect::<Vec<_>>(), context)?
        }
    };
    print_rows(lines.iter().zip(&verdicts).map(Row::of), context.json)
}

/// A check, or why its entry cannot be read.
pub type Parsed = Result<Check, Refusal>;

/// Each entry's line, and its check.
pub fn read_checks(path: &Path) -> Result<(Vec<usize>, Vec<Parsed>)> {
    let entries = files::checks(&io::read(path)?);
    ensure!(!entries.is_empty(), "{} has no checks", path.display());
    Ok(entries.into_iter().map(|entry| (entry.line, entry.value)).unzip())
}

pub fn total_hashes(screened: &[Result<(Check, u64), Verdict>]) -> u64 {
    screened.iter().flatten().map(|(_, hashes)| *hashes).fold(0, u64::saturating_add)
}

pub fn judge(screened: &[Result<(Check, u64), Verdict>], context: &Context) -> Result<Vec<Verdict>> {
    let (judge, progress) = (Judge::new(context.fleet(total_hashes(screened))?.engine()), Progress::new("checking"));
    Ok(judge_watched(&judge, screened, &mut |done| progress.share(done)).expect("nothing stops it"))
}
