//! `proofhouse verify`.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use proofhouse_proto::v1;
use proofhouse_verifier::proof::security::LEVEL;
use proofhouse_verifier::{Claim, RefusalKind, Verdict, VerifiedBundle};
use serde_json::json;

use super::coverage::OwnClaims;
use super::report::{print, print_json, printable};
use super::{Context, Status, bundles, io};

#[derive(clap::Args)]
pub struct Args {
    /// Bundles, folders with .bundle files at any depth, or - for standard input
    #[arg(required = true)]
    bundles: Vec<PathBuf>,
    /// A file of your own claims or checks. Each line is reported as covered by a bundle or not. A check counts as
    /// covered only if its own evidence is valid too
    #[arg(long, value_name = "FILE")]
    claims: Option<PathBuf>,
}

pub fn run(args: &Args, context: &Context) -> Result<Status> {
    let piped = args.bundles.iter().chain(&args.claims).filter(|path| io::is_stdin(path));
    ensure!(piped.count() <= 1, "only one of the bundle and the claims can come from standard input");
    let path = match &args.bundles[..] {
        [path] if !path.is_dir() => path,
        _ => return verify_several(args, context),
    };
    match (bundles::read(path)?.verify(), &args.claims) {
        (Ok(bundle), None) => show(&bundle, context),
        (Ok(bundle), Some(claims)) => {
            let mut claims = OwnClaims::read(claims)?;
            claims.look_in(&bundle, None, context)?;
            claims.print(|_| true, context)
        }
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

/// One bad bundle does not keep the others from being verified.
fn verify_several(args: &Args, context: &Context) -> Result<Status> {
    let mut paths = Vec::new();
    for path in &args.bundles {
        let found = if path.is_dir() { bundles::under(path) } else { Ok(vec![path.clone()]) };
        paths.extend(found.with_context(|| format!("cannot list {}", path.display()))?);
    }
    ensure!(!paths.is_empty(), "there is no .bundle file in {}", args.bundles[0].display());
    let (mut claims, mut status) = (args.claims.as_deref().map(OwnClaims::read).transpose()?, Status::Valid);
    for path in paths {
        let unreadable = |error| Verdict::Refused(RefusalKind::Malformed.because(format!("{error:#}")));
        let (verified, name) =
            (bundles::read(&path).map_err(unreadable).and_then(v1::Bundle::verify), path.display().to_string());
        let (verdict, count) = match (verified, &mut claims) {
            (Ok(bundle), Some(claims)) => {
                claims.look_in(&bundle, Some(&name), context)?;
                continue;
            }
            (Ok(bundle), None) => (Verdict::Valid, Some(bundle.claims().len())),
            (Err(verdict), _) => (verdict, None),
        };
        status = status.max((&verdict).into());
        if context.json {
            print_json(
                &json!({ "bundle": name, "outcome": verdict.outcome(), "reason": verdict.reason(), "claims": count }),
            )?;
        } else {
            let detail = count.map_or(verdict.reason().into(), |count| format!("{count} claims"));
            print(printable(&format!("{name}: {}: {detail}", verdict.outcome())))?;
        }
    }
    Ok(status.max(claims.map_or(Ok(Status::Valid), |claims| claims.print(|_| true, context))?))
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
