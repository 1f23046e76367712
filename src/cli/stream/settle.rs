//! `proofhouse stream settle`: the most that the ledger would pay for the payments received.
//!
//! A payment gives every element below it, so any lower position can be settled too. That is what is done when the escrow
//! is short, or when no path and no walk reaches the payment itself.

use std::cmp::Reverse;

use anyhow::{Result, ensure};
use proofhouse_batch::Limits;
use proofhouse_proto::forms::Hex;
use proofhouse_proto::v1;
use proofhouse_prover::stream::{PartialTree, Plan};
use proofhouse_verifier::rules::settlement::{MAX_WALK, Stream};
use proofhouse_verifier::{Amount, Check, Digest, Judge, Verdict};

use super::files::{Payment, Terms};
use super::payee::{Received, by_position, follow_chain, verdict_on_reading};
use crate::cli::check::judge;
use crate::cli::report::{print_json, printable};
use crate::cli::{Context, Status};

#[derive(clap::Args)]
pub struct Args {
    /// The ledger's id for the stream, in hex
    #[arg(long, value_name = "HEX", value_parser = Hex::parse::<Digest>)]
    stream_id: Digest,
    /// What each payment is worth
    #[arg(long, value_name = "AMOUNT")]
    unit: Amount,
    /// What the stream's escrow holds now
    #[arg(long, value_name = "AMOUNT")]
    escrow: Amount,
    /// The position that the stream is already settled to
    #[arg(long, value_name = "POSITION", default_value_t = 0)]
    settled: u64,
    #[command(flatten)]
    received: Received,
}

/// A settlement that the ledger would accept.
struct Settlement {
    position: u64,
    hashes: u64,
    check: Check,
}

/// The search for the largest settlement.
struct Search<'a> {
    args: &'a Args,
    terms: Terms,
    limits: Limits,
    /// The highest position that the escrow covers.
    covered: u64,
    best: Option<Settlement>,
    context: &'a Context,
}

pub fn run(args: &Args, context: &Context) -> Result<Status> {
    ensure!(args.unit > 0, "--unit is zero, and the ledger holds no such stream");
    let (terms, entries) = args.received.read(context)?;
    let mut verdicts: Vec<_> = entries.iter().map(verdict_on_reading).collect();
    let covered = args.settled.saturating_add((args.escrow / args.unit).try_into().unwrap_or(u64::MAX));
    let mut search = Search { args, terms, limits: args.received.limits.limits(), covered, best: None, context };
    let highest_true = search.run(&mut by_position(&entries, &mut verdicts))?;
    let reached = search.best.as_ref().map_or(args.settled, |best| best.position);

    let mut status = Status::Valid;
    for (entry, verdict) in entries.iter().zip(&verdicts).filter(|(_, verdict)| **verdict != Verdict::Valid) {
        if !entry.value.as_ref().is_ok_and(|payment| payment.position <= highest_true.max(reached)) {
            eprintln!("line {} is left out as {}: {}", entry.line, verdict.outcome(), printable(verdict.reason()));
            status = status.max(verdict.into());
        }
    }
    if highest_true > reached {
        let cause = if reached == covered {
            format!(
                "the escrow covers {} from position {}, which --settled gives",
                covered - args.settled,
                args.settled
            )
        } else {
            format!("no path leads higher, and a walk has at most {MAX_WALK} steps. Go on with --settled {reached}")
        };
        eprintln!("positions {} to {highest_true} are left: {cause}", reached + 1);
        status = status.max(Status::Invalid);
    }
    let Some(best) = search.best else {
        eprintln!("there is nothing that the ledger would pay past position {}", args.settled);
        return Ok(status.max(Status::Invalid));
    };
    if status != Status::Valid {
        eprintln!("this settles up to position {reached}");
    }
    print_json(&v1::Check::from(&best.check)).map(|()| status)
}

impl Search<'_> {
    /// Tries the payments, which are lowest first, and returns the highest position that it found true. If it has to follow
    /// the chain, the payments get their verdicts.
    fn run(&mut self, payments: &mut [(&Payment, &mut Verdict)]) -> Result<u64> {
        let by_path = self.with_valid_paths(payments)?;
        for payment in by_path.iter().rev() {
            self.try_jump(payment, Some(payment))?;
        }
        let highest_by_path = by_path.first().map_or(0, |payment| payment.position);
        let highest = payments.last().map_or(0, |(payment, _)| payment.position);
        // Following the chain takes a hash for every position, so it is done only if it could change or explain the result.
        let cannot_be_bettered = |best: &Settlement| {
            best.position == highest.min(self.covered) && best.hashes <= best.position - self.args.settled
        };
        if highest == highest_by_path && self.best.as_ref().is_some_and(cannot_be_bettered) {
            return Ok(highest);
        }

        follow_chain(self.terms, payments, &self.limits, &Judge::new(self.context.fleet(0)?.engine()));
        let Some(&(on_chain, _)) = payments.iter().rfind(|(_, verdict)| **verdict == Verdict::Valid) else {
            return Ok(highest_by_path);
        };
        if on_chain.position > highest_by_path {
            self.try_jump(on_chain, by_path.first().copied())?;
        }
        let position = on_chain.position.min(self.covered).min(self.args.settled.saturating_add(MAX_WALK));
        self.try_settling(self.lowered(on_chain, position, None))?;
        Ok(on_chain.position.max(highest_by_path))
    }

    /// The highest payment whose own jump holds. If the escrow is short of that, then also the highest that it covers: a
    /// payer's tree need not follow its chain, and then only the paths that came with payments are good.
    fn with_valid_paths<'p>(&self, payments: &[(&'p Payment, &mut Verdict)]) -> Result<Vec<&'p Payment>> {
        let (mut found, opened) = (Vec::new(), self.terms.opened(1, Amount::MAX));
        for &(payment, _) in payments.iter().rev().filter(|(payment, _)| payment.path.is_some()) {
            let is_covered = payment.position <= self.covered;
            if (is_covered || found.is_empty())
                && self.is_valid(&payment.settlement(Digest::default(), opened, true))?
            {
                found.push(payment);
                if is_covered {
                    break;
                }
            }
        }
        Ok(found)
    }

    /// Tries the highest jump that a true payment gives, with the valid path of one that is not above it.
    fn try_jump(&mut self, payment: &Payment, with_path: Option<&Payment>) -> Result<()> {
        let (Terms { length, spacing, .. }, position) = (self.terms, payment.position.min(self.covered));
        let reached = self.best.as_ref().map_or(self.args.settled, |best| best.position);
        if spacing == 0 || position <= reached {
            return Ok(());
        }
        let known = with_path.and_then(|payment| Some((payment.position / spacing, payment.path.as_deref()?)));
        if let Some((_, path)) = known.filter(|&(checkpoint, _)| checkpoint == position / spacing) {
            return self.try_settling(self.lowered(payment, position, Some(path.into())));
        }
        // The payment is the seed of the stream's lower part. One below the first spacing has no checkpoint but the anchor.
        let Ok(lower_part) = Plan::new(payment.value, payment.position, spacing) else { return Ok(()) };
        let lower_part = super::build(lower_part, self.context);
        let Some(tree) = PartialTree::new(length / spacing + 1, lower_part.elements(), known) else { return Ok(()) };
        let position = position.min(tree.known_leaves() * spacing - 1);
        let value = super::walk(Vec::from_iter(lower_part.walk_to(position)), self.context)[0];
        self.try_settling(Payment { position, value, path: Some(tree.path(position / spacing)) })
    }

    /// The payment at a position that is not above that of a true one.
    fn lowered(&self, payment: &Payment, position: u64, path: Option<Vec<Digest>>) -> Payment {
        let value = super::walk(vec![(payment.value, payment.position - position)], self.context)[0];
        Payment { position, value, path }
    }

    /// Keeps a payment's jump, or with no path its walk, if the ledger would pay more for it, or as much for fewer hashes.
    fn try_settling(&mut self, payment: Payment) -> Result<()> {
        let &Args { stream_id, unit, escrow, settled, .. } = self.args;
        if payment.position <= settled {
            return Ok(());
        }
        let mut stream = Stream { position: settled, ..self.terms.opened(unit, escrow) };
        // The ledger's head is the element at the settled position. A jump does not read it, and the payment of a walk is
        // known to lead to the anchor.
        if settled > 0 {
            stream.head = self.lowered(&payment, settled, None).value;
        }
        let check = payment.settlement(stream_id, stream, true);
        let Ok(hashes) = check.hashes() else { return Ok(()) };
        let rank = |settlement: &Settlement| (settlement.position, Reverse(settlement.hashes));
        let found = Settlement { position: payment.position, hashes, check };
        if self.best.as_ref().is_none_or(|best| rank(&found) > rank(best)) && self.is_valid(&found.check)? {
            self.best = Some(found);
        }
        Ok(())
    }

    fn is_valid(&self, check: &Check) -> Result<bool> {
        Ok(judge(&[self.limits.screen(Ok(check.clone()))], self.context)? == [Verdict::Valid])
    }
}
