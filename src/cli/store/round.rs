//! Answering and proving a round.

use std::io::{BufWriter, Write};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use proofhouse_offchain::store::{Catalog, DealStore, DueDeal, Round, RoundEvent, Scrubbed};
use proofhouse_proto::v1;
use proofhouse_verifier::{Check, Claim, Verdict};
use serde_json::json;

use super::due::RoundOptions;
use super::failures::Failures;
use super::manage::describe_repair;
use crate::cli::io::Progress;
use crate::cli::prove::Destination;
use crate::cli::report::{print, print_json, printable, printable_path};
use crate::cli::{Context, Status, deadline};

#[derive(clap::Args)]
pub struct Prove {
    #[command(flatten)]
    round: RoundOptions,
    /// Give up at this time, such as 2027-01-31T12:00:00Z, or after this long, such as 90s
    #[arg(long, value_name = "WHEN", value_parser = deadline::parse)]
    deadline: Option<SystemTime>,
    #[command(flatten)]
    destination: Destination,
}

pub fn claims(options: &RoundOptions, store: &DealStore) -> Result<Status> {
    let mut failures = Failures::default();
    for due in options.due(store, &Catalog::new(&store.deals()?), &mut failures)? {
        print_json(&v1::Claim::from(&Claim::Storage(due.claim)))?;
    }
    Ok(failures.status)
}

pub fn answer(options: &RoundOptions, store: &DealStore, context: &Context) -> Result<Status> {
    let round = Round { store, backend: context.backend, deadline: None };
    let mut failures = Failures::default();
    let due = options.due(store, &Catalog::new(&store.deals()?), &mut failures)?;
    let due = round.keep_unchanged(due, &mut |event| log_event(event, &mut failures));

    let mut out = BufWriter::new(std::io::stdout().lock());
    for (_, check) in read_answers(round, &due, &mut failures) {
        writeln!(out, "{}", serde_json::to_string(&v1::Check::from(&check))?)?;
    }
    out.flush()?;
    Ok(failures.status)
}

pub fn prove(args: &Prove, store: &DealStore, context: &Context) -> Result<Status> {
    let Prove { round: options, deadline, destination } = args;
    let out = destination.file()?;
    let path = destination.out.display().to_string();
    let stored = store.deals()?;
    let catalog = Catalog::new(&stored);
    ensure!(!catalog.has_file(&destination.out)?, "{path} is a deal's file, so it is not overwritten");

    let round = Round { store, backend: context.backend, deadline: *deadline };
    let mut failures = Failures::default();
    let due = options.due(store, &catalog, &mut failures)?;
    let due = round.keep_unchanged(due, &mut |event| log_event(event, &mut failures));
    let deals = due.len() + failures.all.len();

    let mut answered = Vec::new();
    let checks = read_answers(round, &due, &mut failures).map(|(due, check)| {
        answered.push(due);
        check
    });
    let outcome = destination.prove(checks, *deadline, context)?;
    for (due, verdict) in answered.into_iter().zip(&outcome.verdicts) {
        if *verdict != Verdict::Valid {
            failures.add_due(verdict.into(), due, verdict.reason());
        }
    }
    outcome.save(out)?;

    let proved = outcome.claim_count();
    let proof_bytes = outcome.proof_bytes();
    if context.json {
        print_json(&json!({
            "bundle": outcome.bundle.map(|_| path),
            "deals": deals,
            "proved": proved,
            "proof_bytes": proof_bytes,
            "failed": failures.all,
        }))?;
    } else if outcome.bundle.is_some() {
        print(format!("{path}: {proved} of {deals} deals, in a proof of {}", ByteSize(proof_bytes)))?;
    } else {
        print("no deal could be answered, so no bundle was written")?;
    }
    Ok(failures.status)
}

fn log_event(event: RoundEvent, failures: &mut Failures) {
    match event {
        RoundEvent::Rereading(deal) => {
            tracing::warn!("{} has been written to or copied, so all of it is read", printable_path(&deal.path));
        }
        RoundEvent::Reread(Scrubbed::Intact) => {}
        RoundEvent::Reread(Scrubbed::Repaired(index)) => tracing::warn!("{}", printable(&describe_repair(&index))),
        RoundEvent::Reread(Scrubbed::TimeNotSaved(error)) => tracing::warn!("the file is sound, but {error}"),
        RoundEvent::RereadAbandoned => {
            tracing::warn!("there is no time to read all of it, so only its challenged leaves are checked");
        }
        RoundEvent::Failed(due, error) => failures.add_due(Status::Invalid, due, error),
    }
}

/// The answers that can be read. The others go to `failures`.
fn read_answers<'due>(
    round: Round,
    due: &'due [DueDeal],
    failures: &mut Failures,
) -> impl Iterator<Item = (&'due DueDeal, Check)> {
    let progress = Progress::counting("reading", due.len() as u64);
    round.answers(due).filter_map(move |(due, answer)| {
        _ = progress.add(1);
        match answer {
            Ok(check) => Some((due, Check::Storage(check))),
            Err(error) => {
                progress.suspend(|| failures.add_due(Status::Invalid, due, error));
                None
            }
        }
    })
}
