//! The payments that a payee has received, and their audit.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use proofhouse_batch::Limits;
use proofhouse_proto::files::{self, Entry};
use proofhouse_verifier::rules::chain::ChainClaim;
use proofhouse_verifier::rules::settlement::{SettlementCheck, SettlementClaim, Stream};
use proofhouse_verifier::{Amount, Check, Digest, Judge, RefusalKind, Rejection, Verdict};
use serde_json::json;

use super::files::{Payment, Terms};
use crate::cli::check::judge;
use crate::cli::io::{self, Progress};
use crate::cli::report::{Row, print, print_json, print_rows};
use crate::cli::{Context, Status, limits};

#[derive(clap::Args)]
pub struct Received {
    /// The stream's terms, as `stream build` printed them
    terms: PathBuf,
    /// Payments as `stream reveal` printed them, in any order, or - for standard input
    payments: PathBuf,
    #[command(flatten)]
    pub limits: limits::Hashing,
}

#[derive(clap::Args)]
pub struct Audit {
    #[command(flatten)]
    received: Received,
}

impl Received {
    pub fn read(&self, context: &Context) -> Result<(Terms, Vec<Entry<Payment>>)> {
        let (terms, payments) = (Terms::read(&self.terms, context)?, files::objects(&io::read(&self.payments)?));
        ensure!(!payments.is_empty(), "{} has no payments", self.payments.display());
        Ok((terms, payments))
    }
}

impl Terms {
    /// The stream as the ledger holds it when it is opened.
    pub fn opened(self, unit: Amount, escrow: Amount) -> Stream {
        let Self { anchor, length, spacing, checkpoints } = self;
        Stream { unit, length, position: 0, head: anchor, escrow, spacing, checkpoints }
    }
}

impl Payment {
    /// Its settlement: a jump if asked for and it has a path, and otherwise a walk.
    pub fn settlement(&self, stream_id: Digest, stream: Stream, jump: bool) -> Check {
        let path = self.path.clone().filter(|_| jump);
        let checkpoint = path.as_ref().map(|_| self.position.checked_div(stream.spacing).unwrap_or(0));
        let claim = SettlementClaim { stream_id, stream, position: self.position, value: self.value, checkpoint };
        Check::Settlement(
            SettlementCheck::new(claim, path.unwrap_or_default()).expect("a path comes with its checkpoint"),
        )
    }
}

/// Refused if the entry is no payment, and otherwise valid until it is found false.
pub fn verdict_on_reading(entry: &Entry<Payment>) -> Verdict {
    entry.value.as_ref().err().cloned().map_or(Verdict::Valid, Verdict::Refused)
}

/// The payments among the entries, lowest first, each with its verdict.
pub fn by_position<'a>(
    entries: &'a [Entry<Payment>],
    verdicts: &'a mut [Verdict],
) -> Vec<(&'a Payment, &'a mut Verdict)> {
    let payments =
        entries.iter().zip(verdicts).filter_map(|(entry, verdict)| Some((entry.value.as_ref().ok()?, verdict)));
    let mut payments: Vec<_> = payments.collect();
    payments.sort_by_key(|(payment, _)| payment.position);
    payments
}

pub fn audit(Audit { received }: &Audit, context: &Context) -> Result<Status> {
    let ((terms, entries), limits) = (received.read(context)?, received.limits.limits());
    let mut verdicts: Vec<_> = entries.iter().map(verdict_on_reading).collect();
    let mut payments = by_position(&entries, &mut verdicts);
    follow_chain(terms, &mut payments, &limits, &Judge::new(context.fleet(0)?.engine()));

    // A true element is still a bad payment if the path that came with it would not settle.
    let mut jumps: Vec<_> = payments
        .iter_mut()
        .filter(|(payment, verdict)| payment.path.is_some() && **verdict == Verdict::Valid)
        .collect();
    let jump = |payment: &Payment| {
        limits.screen(Ok(payment.settlement(Digest::default(), terms.opened(1, Amount::MAX), true)))
    };
    let screened: Vec<_> = jumps.iter().map(|(payment, _)| jump(payment)).collect();
    jumps.iter_mut().zip(judge(&screened, context)?).for_each(|((_, verdict), found)| **verdict = found);

    let owed =
        payments.iter().rfind(|(_, verdict)| **verdict == Verdict::Valid).map_or(0, |(payment, _)| payment.position);
    let rows = entries.iter().map(|entry| &entry.line).zip(&verdicts).map(Row::of);
    let status = print_rows(rows.filter(|row| row.status != Status::Valid), context.json)?;
    let (count, valid) = (entries.len(), verdicts.iter().filter(|verdict| **verdict == Verdict::Valid).count());
    if context.json {
        print_json(&json!({ "payments": count, "valid": valid, "units_owed": owed }))?;
    } else {
        print(format!("{valid} of {count} payments are valid; the highest is worth {owed} units"))?;
    }
    Ok(status)
}

/// Walks each payment, lowest first, down to the last good one, so that a good run costs its length once.
pub fn follow_chain(terms: Terms, payments: &mut [(&Payment, &mut Verdict)], limits: &Limits, judge: &Judge) {
    let progress = Progress::counting("auditing", payments.len() as u64);
    let (mut position, mut head) = (0, terms.anchor);
    // Each false payment costs a walk of its own, so together they get as much hashing as one check.
    let mut allowance = limits.check_hashes;
    for (payment, verdict) in payments {
        let steps = payment.position - position;
        **verdict = if !(1..=terms.length).contains(&payment.position) {
            Verdict::Invalid(Rejection("the position is outside the stream".into()))
        } else if steps > allowance {
            Verdict::Refused(
                RefusalKind::Limit.because(format!(
                    "it is {steps} steps above the last good payment, past what max-check-hashes leaves"
                )),
            )
        } else if judge.judge(&[Check::Chain(ChainClaim { head, value: payment.value, steps })]) == [Verdict::Valid] {
            (position, head) = (payment.position, payment.value);
            Verdict::Valid
        } else {
            allowance -= steps;
            Verdict::Invalid(Rejection("the value is not the stream's element at this position".into()))
        };
        _ = progress.add(1);
    }
}
