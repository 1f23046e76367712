//! `proofhouse verify`.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use proofhouse_proto::{files, v1};
use proofhouse_verifier::proof::security::LEVEL;
use proofhouse_verifier::{Check, Claim, Coverage, Verdict, VerifiedBundle};
use serde_json::json;

use super::check::judge;
use super::report::{Row, print, print_json, print_rows, printable};
use super::{Context, Status, bundles, io};

#[derive(clap::Args)]
pub struct Args {
    /// A bundle, or - for standard input
    bundle: PathBuf,
    /// A file of your own claims or checks. Each line is reported as covered by the bundle or not. A check counts as
    /// covered only if its own evidence is valid too
    #[arg(long, value_name = "FILE")]
    claims: Option<PathBuf>,
}

pub fn run(args: Args, context: &Context) -> Result<Status> {
    let both_piped = io::is_stdin(&args.bundle) && args.claims.as_deref().is_some_and(io::is_stdin);
    ensure!(!both_piped, "only one of the bundle and the claims can come from standard input");
    match (bundles::read(&args.bundle)?.verify(), args.claims) {
        (Ok(bundle), None) => show(&bundle, context),
        (Ok(bundle), Some(claims)) => show_coverage(&bundle, &claims, context),
        (Err(verdict), _) => {
            if context.json {
                print_json(&json!({ "outcome": verdict.outcome(), "reason": verdict.reason() }))?;
            } else {
                print(format!("the bundle is {}: {}", verdict.outcome(), printable(verdict.reason())))?;
            }
            Ok((&verdict).into())
        }
    }
}

fn show(bundle: &VerifiedBundle, context: &Context) -> Result<Status> {
    let claims = bundle.claims();
    let proof_bytes = bundle.proof().len();
    if context.json {
        let claims: Vec<v1::Claim> = claims.iter().map(Into::into).collect();
        print_json(
            &json!({ "outcome": "valid", "reason": "", "proof_bytes": proof_bytes, "security_bits": LEVEL, "claims": claims }),
        )?;
        return Ok(Status::Valid);
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    writeln!(out, "the bundle is valid: a proof of {proof_bytes} bytes at {LEVEL} bits, of these claims")?;
    for claim in claims {
        writeln!(out, "  {}", describe(claim))?;
    }
    writeln!(out, "These claims are true, but may not be the ledger's. Ask about your own with --claims.")?;
    out.flush()?;
    Ok(Status::Valid)
}

fn describe(claim: &Claim) -> String {
    match claim {
        Claim::Chain(claim) => format!("chain: {} steps down to {}", claim.steps, hex::encode(claim.head)),
        Claim::Settlement(claim) => {
            let route = claim.checkpoint.map_or("a walk".into(), |index| format!("checkpoint {index}"));
            format!(
                "settlement: stream {} from {} to {}, by {route}",
                hex::encode(claim.stream_id),
                claim.stream.position,
                claim.position
            )
        }
        Claim::Signature(claim) => {
            format!(
                "signature: {} key {} on {}",
                claim.scheme,
                abbreviated(&claim.public_key),
                abbreviated(&claim.message)
            )
        }
        Claim::Authorization(claim) => {
            let required = claim.policy.min_signatures;
            let keys = claim.policy.keys.len();
            format!("authorization: {required} of {keys} keys on {}", abbreviated(&claim.message))
        }
        Claim::Batch(claim) => format!("batch: {} transactions of {}", claim.digests.len(), hex::encode(claim.signer)),
        Claim::Storage(claim) => {
            format!(
                "storage: deal {}, round {}, {} challenges",
                hex::encode(claim.deal_id),
                claim.round,
                claim.challenges
            )
        }
        Claim::Inclusion(claim) => {
            format!("inclusion: leaf {} of {} under {}", claim.index, claim.size, hex::encode(claim.root))
        }
        Claim::Log(claim) => {
            format!("log: from {} to {} under {}", claim.old_size, claim.new_size, hex::encode(claim.new_root))
        }
        Claim::Cohort(claim) => {
            format!("cohort: member {} of {} under {}", claim.index, claim.count, hex::encode(claim.root.hash))
        }
        Claim::State(claim) => {
            let found = if claim.value.is_some() { "present" } else { "absent" };
            format!("state: key {} is {found} under {}", hex::encode(claim.key), hex::encode(claim.root))
        }
        Claim::Transaction(claim) => {
            format!("transaction: {} of {}", hex::encode(claim.body.digest()), hex::encode(claim.body.sender()))
        }
        Claim::Quorum(claim) => {
            format!("quorum: of {} seats on {}", claim.committee.seats().len(), hex::encode(claim.message))
        }
        Claim::Share(claim) => {
            format!("share: row {}, column {} under {}", claim.row, claim.column, hex::encode(claim.data_root))
        }
        Claim::AuthRoot(claim) => format!("auth_root: {} outcomes under {}", claim.count, hex::encode(claim.root)),
    }
}

/// At most the first 32 bytes, in hex.
fn abbreviated(bytes: &[u8]) -> String {
    match bytes.split_at_checked(32) {
        Some((start, [_, ..])) => format!("{}…", hex::encode(start)),
        _ if bytes.is_empty() => "no bytes".into(),
        _ => hex::encode(bytes),
    }
}

fn show_coverage(bundle: &VerifiedBundle, path: &Path, context: &Context) -> Result<Status> {
    let file = io::read(path)?;
    let entries = files::claims(&file);
    ensure!(!entries.is_empty(), "{} has no claims", path.display());
    // An entry that the bundle says nothing about has no verdict.
    let verdict = |entry: &files::Entry<Claim>| match entry.value.as_ref().map(|claim| bundle.covers(claim)) {
        Ok(Coverage::Proved) => Some(Verdict::Valid),
        Ok(Coverage::Unproved) => None,
        Ok(Coverage::Rejected(rule)) => Some(Verdict::Invalid(rule)),
        Err(refusal) => Some(Verdict::Refused(refusal.clone())),
    };
    let mut verdicts: Vec<_> = entries.iter().map(verdict).collect();
    judge_evidence(&file, &mut verdicts, context)?;

    let rows = entries.iter().zip(&verdicts).map(|(files::Entry { line, .. }, verdict)| match verdict {
        Some(Verdict::Valid) => Row { line: *line, outcome: "covered", reason: "", status: Status::Valid },
        Some(verdict) => Row::of((line, verdict)),
        None => {
            let reason = "the bundle does not cover this claim";
            Row { line: *line, outcome: "unproved", reason, status: Status::Invalid }
        }
    });
    print_rows(rows, context.json)
}

/// Gives each covered entry that is a check the verdict of its own evidence. A proof shows that some evidence for the
/// claim is valid, but not that this evidence is.
///
/// No limit on hashes is needed: a prover has already done this much hashing for the claim.
fn judge_evidence(file: &[u8], verdicts: &mut [Option<Verdict>], context: &Context) -> Result<()> {
    let mut covered = Vec::new();
    let mut prechecked = Vec::new();
    for (entry, verdict) in files::objects::<v1::Check>(file).into_iter().zip(verdicts) {
        // A bare claim does not read as a check.
        let (Ok(check), Some(verdict @ Verdict::Valid)) = (entry.value, verdict) else { continue };
        prechecked.push(match Check::try_from(check) {
            // A chain has no evidence.
            Ok(Check::Chain(_)) => continue,
            Ok(check) => check.hashes().map(|hashes| (check, hashes)).map_err(Verdict::Invalid),
            Err(refusal) => Err(Verdict::Refused(refusal)),
        });
        covered.push(verdict);
    }
    for (verdict, found) in covered.into_iter().zip(judge(&prechecked, context)?) {
        *verdict = found;
    }
    Ok(())
}
