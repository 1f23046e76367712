//! Answering and proving a round.

use std::collections::HashMap;
use std::io::{BufWriter, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context as _, Result, anyhow, ensure};
use bytesize::ByteSize;
use proofhouse_hardware::Fleet;
use proofhouse_proto::forms::{Hex, Integer};
use proofhouse_proto::{files, v1};
use proofhouse_prover::deal::{Deal, DealError, resolve};
use proofhouse_verifier::rules::storage::{MAX_CHALLENGES, StorageClaim};
use proofhouse_verifier::{Check, Digest, Verdict};
use prost::Message;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::serde_as;

use super::manage::shown;
use super::shelf::{Shelf, Shelved, are_touched};
use super::timeout::{self, Heartbeat, TimedOut};
use crate::cli::io::{self, Progress};
use crate::cli::prove::{Destination, Job, in_time};
use crate::cli::report::{print, print_json, printable};
use crate::cli::{Context, Status};

/// The root that stands in for a missing id would draw other challenges than the ledger's.
const NO_LEDGER_ID: &str = "it has no ledger id, which decides its challenges: give that with `store add FILE --id ID`, or beside its root in --deals";

#[derive(clap::Args)]
pub struct Round {
    /// The beacon of the round's first Pulse
    #[arg(long, value_name = "HEX", value_parser = Hex::parse::<Digest>, required_unless_present = "deals")]
    beacon: Option<Digest>,
    /// The round's number
    #[arg(long, value_name = "N", required_unless_present = "deals")]
    round: Option<u32>,
    /// The challenges for each deal
    #[arg(long, value_name = "N", required_unless_present = "deals")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=i64::from(MAX_CHALLENGES)))]
    challenges: Option<u8>,
    /// The deals that are due, as JSON objects: deal_id, and any of root, size, beacon, round and challenges. The options
    /// above fill in what is left out [default: every deal in the store, each under the id that `add --id` gave it]
    #[arg(long, value_name = "FILE")]
    deals: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Prove {
    #[command(flatten)]
    round: Round,
    /// Give up at this time, such as 2027-01-31T12:00:00Z, or after this long, such as 90s
    #[arg(long, value_name = "WHEN", value_parser = deadline)]
    deadline: Option<SystemTime>,
    #[command(flatten)]
    destination: Destination,
}

fn deadline(text: &str) -> Result<SystemTime> {
    let after = humantime::parse_duration(text).ok().and_then(|span| SystemTime::now().checked_add(span));
    after
        .or_else(|| humantime::parse_rfc3339(text).ok())
        .context("expected a span such as 90s, or a time in UTC such as 2027-01-31T12:00:00Z")
}

/// An entry of a deals file.
#[serde_as]
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object")]
struct Terms {
    #[serde_as(as = "Hex")]
    deal_id: Digest,
    /// Finds the file for a deal that was not added under its id.
    #[serde_as(as = "Option<Hex>")]
    root: Option<Digest>,
    #[serde_as(as = "Option<Integer>")]
    size: Option<u64>,
    #[serde_as(as = "Option<Hex>")]
    beacon: Option<Digest>,
    #[serde_as(as = "Option<Integer>")]
    round: Option<u32>,
    #[serde_as(as = "Option<Integer>")]
    challenges: Option<u8>,
    /// What `store list --json` also prints.
    #[serde(default, rename = "file")]
    _file: IgnoredAny,
    #[serde(default, rename = "bytes")]
    _bytes: IgnoredAny,
}

/// A claim to answer, and the deal in the store that has its tree.
struct Due {
    claim: StorageClaim,
    deal: Deal,
}

#[derive(Serialize)]
struct Failure {
    /// The deal's file, id or line: whichever is known first.
    deal: String,
    reason: String,
}

/// The deals that get no answer, each reported as soon as it is known.
#[derive(Default)]
struct Failures {
    all: Vec<Failure>,
    status: Status,
}

impl Failures {
    fn add(&mut self, status: Status, deal: String, reason: impl std::fmt::Display) {
        let reason = format!("{reason:#}");
        tracing::error!("{} gets no answer: {}", printable(&deal), printable(&reason));
        self.all.push(Failure { deal, reason });
        self.status = self.status.max(status);
    }
}

impl Due {
    fn name(&self) -> String {
        format!("{} (deal {})", self.deal.path.display(), hex::encode(self.claim.deal_id))
    }
}

impl Round {
    fn due(&self, shelf: &Shelf, shelved: &[Shelved], failures: &mut Failures) -> Result<Vec<Due>> {
        let entries: Vec<(String, _)> = match &self.deals {
            Some(path) => {
                let entries = files::objects::<Terms>(&io::read(path)?).into_iter();
                entries.map(|entry| (format!("line {} of {}", entry.line, path.display()), entry.value)).collect()
            }
            None => {
                shelved.iter().map(|&(deal_id, _)| (String::new(), Ok(Terms { deal_id, ..Terms::default() }))).collect()
            }
        };
        ensure!(!entries.is_empty(), "{} has no deals", self.deals.as_ref().unwrap_or(&shelf.0).display());

        let by_id: HashMap<_, _> = shelved.iter().map(|(id, deal)| (*id, deal)).collect();
        let by_root: HashMap<_, _> = shelved.iter().flat_map(|(_, deal)| deal).map(|deal| (deal.root, deal)).collect();
        let find = |terms: &Terms| {
            let own = by_id.get(&terms.deal_id).map(|deal| deal.as_ref().map_err(|error| anyhow!("{error}")));
            let deal = match terms.root {
                None => own.context("the store has no deal of this id: give its root too")??,
                Some(root) => own
                    .and_then(Result::ok)
                    .filter(|deal| deal.root == root)
                    .or(by_root.get(&root).copied())
                    .context("the store has no deal with its root")?,
            };
            ensure!(
                terms.size.is_none_or(|size| size == deal.stamp.leaves()),
                "the tree of that root has size {}",
                deal.stamp.leaves()
            );
            Ok(deal)
        };
        let mut due = Vec::new();
        for (place, terms) in entries {
            match terms.map_err(anyhow::Error::from).and_then(|terms| Ok((self.fill_in(&terms)?, terms))) {
                Err(error) => failures.add(Status::Refused, place, error),
                Ok(((beacon, round, challenges), terms)) => match find(&terms) {
                    Ok(deal) if terms.deal_id == deal.root => {
                        failures.add(Status::Refused, deal.path.display().to_string(), NO_LEDGER_ID);
                    }
                    Ok(deal) => due.push(Due {
                        claim: StorageClaim { deal_id: terms.deal_id, ..deal.claim(beacon, round, challenges) },
                        deal: deal.clone(),
                    }),
                    Err(error) => failures.add(Status::Invalid, format!("deal {}", hex::encode(terms.deal_id)), error),
                },
            }
        }
        Ok(due)
    }

    fn fill_in(&self, terms: &Terms) -> Result<(Digest, u32, u8)> {
        let missing = |field: &str| format!("it has no {field}, and there is no --{field}");
        Ok((
            terms.beacon.or(self.beacon).with_context(|| missing("beacon"))?,
            terms.round.or(self.round).with_context(|| missing("round"))?,
            terms.challenges.or(self.challenges).with_context(|| missing("challenges"))?,
        ))
    }
}

/// Fails the deals whose files are gone, hang or have changed. One that may have changed is read whole to tell, but no
/// file may cost the other deals their round: with a deadline, that reading gets a share of the time that is left.
fn vet(
    due: Vec<Due>,
    shelf: &Shelf,
    deadline: Option<SystemTime>,
    failures: &mut Failures,
    context: &Context,
) -> Vec<Due> {
    let touched: Vec<_> = are_touched(due.iter().map(|due| &due.deal), deadline).collect();
    let until = deadline.map(|deadline| SystemTime::now() + timeout::share_of_time_left(deadline));
    let mut changes = HashMap::new();
    let sound = due.into_iter().zip(touched).filter_map(|(due, touched)| {
        let failure = match touched {
            Ok(false) => None,
            Ok(true) => {
                changes.entry(due.deal.id).or_insert_with(|| find_change(&due.deal, shelf, until, context)).clone()
            }
            Err(error) => Some(format!("{error:#}")),
        };
        failure.map(|reason| failures.add(Status::Invalid, due.name(), reason)).is_none().then_some(due)
    });
    sound.collect()
}

/// Reads a deal's whole file, unless `until` comes first, and says how it has changed if it has.
fn find_change(deal: &Deal, shelf: &Shelf, until: Option<SystemTime>, context: &Context) -> Option<String> {
    tracing::warn!("{} has been written to or copied, so all of it is read", shown(&deal.path));
    let (shelf, id, fleet) = (shelf.clone(), deal.id, Fleet::cpu_only(context.backend));
    let scrub = move |heartbeat: &Heartbeat| {
        let watch = |_| {
            heartbeat.beat();
            if in_time(until) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        watch(0).continue_value().ok_or(DealError::Stopped)?;
        shelf.scrub(&id, &fleet, &watch)
    };
    match timeout::run(scrub, timeout::before(until)) {
        Ok(None) => None,
        Ok(Some(damage)) => {
            tracing::warn!("{}, and is now mended", printable(&damage.to_string()));
            None
        }
        Err(error) if error.is::<TimedOut>() || matches!(error.downcast_ref(), Some(DealError::Stopped)) => {
            tracing::warn!("there is no time for that, so only its challenged leaves are checked");
            None
        }
        Err(error) => Some(format!("{error:#}")),
    }
}

/// The answers, read on every thread and, unless a file hangs, no further ahead than a few megabytes.
fn answers<'a, 'due: 'a>(
    due: &'due [Due],
    shelf: &'a Shelf,
    deadline: Option<SystemTime>,
    failures: &'a mut Failures,
    context: &'a Context,
) -> impl Iterator<Item = (&'due Due, Check)> {
    /// An answer takes many reads, so with more of them under way a slow disk would finish none in time.
    const AT_ONCE: usize = 64;
    let answer = move |&Due { claim, ref deal }: &Due| {
        let (shelf, id, backend) = (shelf.clone(), deal.id, context.backend);
        move |_: &Heartbeat| {
            let saved = shelf.open(&id)?;
            ensure!(saved.deal.root == claim.root, "the deal has just been replaced");
            Ok(Check::Storage(saved.answer(backend, claim)?))
        }
    };
    let progress = Progress::counting("reading", due.len() as u64);
    let checks = timeout::run_all(due.iter().map(answer), AT_ONCE, timeout::before(deadline));
    due.iter().take_while(move |_| in_time(deadline)).zip(checks).filter_map(move |(due, check)| {
        _ = progress.add(1);
        let check = check.map_err(|error| progress.aside(|| failures.add(Status::Invalid, due.name(), error)));
        Some((due, check.ok()?))
    })
}

pub fn answer(round: &Round, shelf: &Shelf, context: &Context) -> Result<Status> {
    let (mut failures, mut out) = (Failures::default(), BufWriter::new(std::io::stdout().lock()));
    let due = vet(round.due(shelf, &shelf.deals()?, &mut failures)?, shelf, None, &mut failures, context);
    for (_, check) in answers(&due, shelf, None, &mut failures, context) {
        writeln!(out, "{}", serde_json::to_string(&v1::Check::from(&check))?)?;
    }
    out.flush()?;
    Ok(failures.status)
}

pub fn prove(Prove { round, deadline, destination }: &Prove, shelf: &Shelf, context: &Context) -> Result<Status> {
    let (out, mut failures, mut sent) = (destination.file()?, Failures::default(), Vec::new());
    let (shelved, path) = (shelf.deals()?, resolve(&destination.out)?);
    let is_a_deals = shelved.iter().flat_map(|(_, deal)| deal).any(|deal| deal.path == path);
    ensure!(!is_a_deals, "{} is a deal's file, so it is not overwritten", destination.out.display());
    let due = vet(round.due(shelf, &shelved, &mut failures)?, shelf, *deadline, &mut failures, context);
    let deals = due.len() + failures.all.len();
    let checks = answers(&due, shelf, *deadline, &mut failures, context).map(|(due, check)| {
        sent.push(due);
        check
    });
    let Job { verdicts, bundle } = destination.prove(checks, *deadline, context)?;
    for (due, verdict) in sent.into_iter().zip(&verdicts).filter(|(_, verdict)| **verdict != Verdict::Valid) {
        failures.add(verdict.into(), due.name(), verdict.reason());
    }
    if let Some(bundle) = &bundle {
        out.write(&bundle.encode_to_vec())?;
    }

    let (proved, proof_bytes) = bundle.as_ref().map_or((0, 0), |bundle| (bundle.claims.len(), bundle.proof.len()));
    let path = destination.out.display().to_string();
    match bundle {
        _ if context.json => print_json(&json!({
            "bundle": bundle.map(|_| path), "deals": deals, "proved": proved, "proof_bytes": proof_bytes, "failed": failures.all,
        })),
        Some(_) => print(format!("{path}: {proved} of {deals} deals, in a proof of {}", ByteSize(proof_bytes as u64))),
        None => print("no deal could be answered, so no bundle was written"),
    }?;
    Ok(failures.status)
}
