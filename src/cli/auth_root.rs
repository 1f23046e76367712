//! `proofhouse auth-root`.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use proofhouse_proto::{files, v1};
use proofhouse_verifier::rules::auth_root::AuthEntry;
use proofhouse_verifier::{Check, Judge, RefusalKind};
use serde_json::json;

use super::io::{self, NewFile};
use super::report::{Row, print, print_json, print_rows, printable};
use super::{Context, Status};

#[derive(clap::Args)]
pub struct Args {
    /// A checks file that has only signature checks, or - for standard input
    file: PathBuf,
    /// Write the auth_root check to this new file, for `check` or `prove`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

/// A root is as good with invalid entries as without, so they do not change the exit status.
pub fn run(args: &Args, context: &Context) -> Result<Status> {
    let out = args.out.as_deref().map(NewFile::exclusive).transpose()?;
    let entry = |entry: files::Entry<Check>| {
        let (place, value) = (entry.place(), entry.value);
        let entry = value.and_then(|check| match check {
            Check::Signature(check) => AuthEntry::try_from(check),
            other => Err(RefusalKind::Malformed
                .because(format!("a root holds signature checks, and this is a {} check", other.kind()))),
        });
        entry.map(|entry| (place, entry)).map_err(|refusal| anyhow!("{place}: {}", printable(&refusal.reason)))
    };
    let (lines, entries): (Vec<_>, Vec<_>) =
        files::checks(&io::read(&args.file)?).into_iter().map(entry).collect::<Result<_>>()?;
    let judge = Judge::new(context.fleet(entries.iter().map(AuthEntry::hashes).sum())?.engine());
    let (check, outcomes) = judge.auth_root(entries);
    let (root, count) = (hex::encode(check.claim.root), check.claim.count);
    if let Some(out) = out {
        out.write((serde_json::to_string(&v1::Check::from(&Check::AuthRoot(check)))? + "\n").as_bytes())?;
    }

    let outcome = |(place, is_valid)| Row {
        place,
        bundle: None,
        outcome: if is_valid { "valid" } else { "invalid" },
        reason: "",
        status: Status::Valid,
    };
    let rows = lines.into_iter().zip(outcomes).map(outcome);
    if context.json {
        let outcomes = Vec::from_iter(rows.map(|row| {
            let mut outcome = json!(row.place);
            outcome["outcome"] = row.outcome.into();
            outcome
        }));
        print_json(&json!({ "root": root, "count": count, "outcomes": outcomes }))?;
    } else {
        print_rows(rows, false)?;
        print(format!("root {root}, of {count} outcomes"))?;
    }
    Ok(Status::Valid)
}
