//! The payee's commands: `stream audit` and `stream settle`.

use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use proofhouse_offchain::stream::{ChainHasher, LedgerState, Payee, Received, Shortfall, ShortfallCause};
use proofhouse_proto::files::Place;
use proofhouse_proto::forms::Hex;
use proofhouse_proto::v1;
use proofhouse_verifier::rules::settlement::MAX_WALK;
use proofhouse_verifier::{Amount, Check, Digest, Judge, Verdict};
use serde_json::json;

use super::json::{read_payments, read_terms};
use crate::cli::check::judge;
use crate::cli::report::{Row, print, print_json, print_rows, printable};
use crate::cli::{Context, Status, limits};

#[derive(clap::Args)]
pub struct Audit {
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(clap::Args)]
pub struct Settle {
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
    inputs: Inputs,
}

#[derive(clap::Args)]
struct Inputs {
    /// The stream's terms, as `stream build` printed them
    terms: PathBuf,
    /// Payments as `stream reveal` printed them, in any order, or - for standard input
    payments: PathBuf,
    #[command(flatten)]
    limits: limits::Hashing,
}

impl Inputs {
    /// Reads the files, and calls `work` with the payee and its payments. Also returns each payment's line.
    fn with_payee<T>(
        &self,
        hasher: ChainHasher,
        context: &Context,
        work: impl FnOnce(&Payee<anyhow::Error>, &[Received]) -> Result<T>,
    ) -> Result<(Vec<Place>, T)> {
        let terms = read_terms(&self.terms, hasher)?;
        let (lines, payments) = read_payments(&self.payments)?;
        let limits = self.limits.limits();
        let chain_judge = Judge::new(context.fleet(0)?.engine());
        let payee = Payee {
            terms,
            hasher,
            max_check_hashes: limits.check_hashes,
            judge_chain: &|claim| chain_judge.judge(&[Check::Chain(claim)]).remove(0),
            judge_settlements: &|checks| {
                let prechecked: Vec<_> = checks.into_iter().map(|check| limits.precheck(Ok(check))).collect();
                judge(&prechecked, context)
            },
        };
        Ok((lines, work(&payee, &payments)?))
    }
}

pub fn audit(args: &Audit, hasher: ChainHasher, context: &Context) -> Result<Status> {
    let (lines, audit) = args.inputs.with_payee(hasher, context, |payee, payments| payee.audit(payments))?;
    let rows = lines.iter().zip(&audit.verdicts).map(Row::of);
    let status = print_rows(rows.filter(|row| row.status != Status::Valid), context.json)?;

    let count = lines.len();
    let valid = audit.verdicts.iter().filter(|verdict| **verdict == Verdict::Valid).count();
    let owed = audit.units_owed;
    if context.json {
        print_json(&json!({ "payments": count, "valid": valid, "units_owed": owed }))?;
    } else {
        print(format!("{valid} of {count} payments are valid; the highest is worth {owed} units"))?;
    }
    Ok(status)
}

pub fn settle(args: &Settle, hasher: ChainHasher, context: &Context) -> Result<Status> {
    let unit = NonZero::new(args.unit).context("--unit is zero, and the ledger holds no such stream")?;
    let ledger = LedgerState { stream_id: args.stream_id, unit, escrow: args.escrow, settled: args.settled };
    let (lines, choice) =
        args.inputs.with_payee(hasher, context, |payee, payments| payee.choose_settlement(payments, ledger))?;

    let mut status = Status::Valid;
    for (index, verdict) in &choice.left_out {
        eprintln!("{} is left out as {}: {}", lines[*index], verdict.outcome(), printable(verdict.reason()));
        status = status.max(verdict.into());
    }
    if let Some(shortfall) = &choice.shortfall {
        eprintln!("{}", describe_shortfall(shortfall, args.settled, choice.position));
        status = status.max(Status::Invalid);
    }
    let Some(settlement) = choice.settlement else {
        eprintln!("there is nothing that the ledger would pay past position {}", args.settled);
        return Ok(status.max(Status::Invalid));
    };
    if status != Status::Valid {
        eprintln!("this settles up to position {}", choice.position);
    }
    print_json(&v1::Check::from(&settlement))?;
    Ok(status)
}

fn describe_shortfall(Shortfall { positions, cause }: &Shortfall, settled: u64, reached: u64) -> String {
    let cause = match cause {
        ShortfallCause::Escrow => {
            format!("the escrow covers only {} payments past --settled {settled}", reached - settled)
        }
        ShortfallCause::WalkLimit => format!(
            "no checkpoint's path leads higher, and a settlement without one covers at most {MAX_WALK} payments. \
             Settle again with --settled {reached}"
        ),
    };
    format!("positions {} to {} are left: {cause}", positions.start(), positions.end())
}
