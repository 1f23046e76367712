//! `proofhouse check`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use proofhouse_batch::verdicts::judge_watched;
use proofhouse_proto::files::{self, Place};
use proofhouse_verifier::{Check, Judge, Refusal, Scheme, Verdict};

use super::io::{self, Progress};
use super::report::{Row, print_rows};
use super::{Context, Status, limits, remote};

#[derive(clap::Args)]
pub struct Args {
    /// A checks file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    server: remote::OptionalServer,
    #[command(flatten)]
    limits: limits::Hashing,
}

pub fn run(args: Args, context: &Context) -> Result<Status> {
    let server = args.server.chosen()?;
    let (lines, checks) = read_checks(&args.file)?;
    let verdicts = match server {
        Some(server) => context.runtime()?.block_on(remote::check(&server, &checks))?,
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
pub fn read_checks(path: &Path) -> Result<(Vec<Place>, Vec<Parsed>)> {
    let entries = files::checks(&io::read(path)?);
    ensure!(!entries.is_empty(), "{} has no checks", path.display());
    if let Some((place, bytes)) =
        entries.iter().find_map(|entry| Some((entry.place(), key_in_der(entry.value.as_ref().ok()?)?)))
    {
        tracing::warn!(
            "a key at {place} looks like DER, which the ledger rejects. The raw key is its last {bytes} bytes"
        );
    }
    Ok(entries.into_iter().map(|entry| (entry.place(), entry.value)).unzip())
}

/// The length of the raw key, if a check has one that seems to be wrapped as X.509 does it.
fn key_in_der(check: &Check) -> Option<usize> {
    /// It starts a SEQUENCE.
    const DER_TAG: u8 = 0x30;
    let wrapped = |scheme: Scheme, key: &[u8]| {
        Some(scheme.lengths().0).filter(|raw| (raw + 16..=raw + 24).contains(&key.len()) && key[0] == DER_TAG)
    };
    match check {
        Check::Signature(check) => wrapped(check.claim.scheme, &check.claim.public_key),
        Check::Authorization(check) => {
            check.claim.policy.keys.iter().find_map(|key| wrapped(key.scheme.into(), &key.key))
        }
        _ => None,
    }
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
