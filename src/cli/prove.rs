//! `proofhouse prove`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use proofhouse_batch::Limits;
use proofhouse_proto::v1::Bundle;
use proofhouse_prover::Prover;
use proofhouse_verifier::Verdict;
use prost::Message;
use serde_json::json;

use super::check::{Parsed, judge, read_checks, total_hashes};
use super::io::{NewFile, Progress};
use super::report::{Row, print, print_json, print_rows};
use super::verify::decode_bundle;
use super::{Context, Status, limits, remote};

/// Proving a hash takes the CPU about as long as doing this many side by side.
const PROVING_COST: u64 = 256;

#[derive(clap::Args)]
pub struct Args {
    /// A checks file, or - for standard input
    file: PathBuf,
    /// Where to write the bundle. It may replace another bundle, but no other file
    #[arg(long, value_name = "BUNDLE")]
    out: PathBuf,
    /// Prove on this server, whose limits then apply
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    limits: limits::Proving,
}

pub fn run(args: Args, context: &Context) -> Result<Status> {
    let out = NewFile::public(&args.out)?;
    // A slip of the hand must not cost the checks, or a stream's seed.
    if let Ok(old) = std::fs::read(&args.out) {
        let replaceable = old.is_empty() || decode_bundle(&old).is_some();
        ensure!(replaceable, "{} exists and is not a bundle, so it is not overwritten", args.out.display());
    }
    let (lines, checks) = read_checks(&args.file)?;
    let (verdicts, bundle) = match &args.server {
        Some(url) => context.runtime()?.block_on(remote::prove(url, &checks))?,
        None => prove(checks, &args.limits.limits(), context)?,
    };
    if let Some(bundle) = &bundle {
        out.write(&bundle.encode_to_vec())?;
    }

    let others = lines.iter().zip(&verdicts).map(Row::of).filter(|row| row.status != Status::Valid);
    let status = print_rows(others, context.json)?;
    let (proved, proof_bytes) = bundle.as_ref().map_or((0, 0), |bundle| (bundle.claims.len(), bundle.proof.len()));
    let (checks, path) = (lines.len(), args.out.display().to_string());
    match bundle {
        _ if context.json => print_json(&json!({
            "bundle": bundle.map(|_| path), "checks": checks, "proved": proved, "proof_bytes": proof_bytes,
        })),
        Some(_) => {
            print(format!("{path}: {proved} of {checks} checks, in a proof of {}", ByteSize(proof_bytes as u64)))
        }
        None => print("no check is valid, so no bundle was written"),
    }?;
    Ok(status)
}

fn prove(checks: Vec<Parsed>, limits: &Limits, context: &Context) -> Result<(Vec<Verdict>, Option<Bundle>)> {
    let screened: Vec<_> = checks.into_iter().map(|check| limits.screen_for_proof(check)).collect();
    let hashes = total_hashes(&screened);
    ensure!(
        hashes <= limits.job_hashes,
        "the checks take {hashes} hashes, and max-job-hashes is {}",
        limits.job_hashes
    );
    let verdicts = judge(&screened, context)?;
    let valid = screened.iter().zip(&verdicts).filter(|(_, verdict)| **verdict == Verdict::Valid);
    let valid: Vec<_> = valid.flat_map(|(screened, _)| screened).map(|(check, _)| check).collect();
    if valid.is_empty() {
        return Ok((verdicts, None));
    }
    let prover = Prover::new(context.fleet(hashes.saturating_mul(PROVING_COST))?.engine(), limits.proving_bytes);
    let progress = Progress::new("proving");
    // On a worker, each of the prover's many small parallel steps starts without waking another thread.
    let bundle = rayon::scope(|_| prover.prove_watched(&valid, &mut |done| progress.share(done)))?;
    Ok((verdicts, Some(Bundle::standalone(&bundle))))
}
