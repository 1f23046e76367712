//! `proofhouse prove`, and the proving that it shares with `store prove`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use proofhouse_batch::verdicts::{for_proof, valid};
use proofhouse_proto::v1::Bundle;
use proofhouse_prover::{ProveError, Prover};
use proofhouse_verifier::{Check, Verdict};
use prost::Message;
use serde_json::json;

use super::check::{judge, read_checks, total_hashes};
use super::io::{NewFile, Progress};
use super::report::{Row, print, print_json, print_rows};
use super::{Context, Status, bundles, limits, remote};

/// Proving a hash takes the CPU about as long as doing this many side by side.
const PROVING_COST: u64 = 256;

pub const LATE: &str = "the deadline passed before the proof was made";

pub fn in_time(deadline: Option<SystemTime>) -> bool {
    deadline.is_none_or(|deadline| SystemTime::now() < deadline)
}

#[derive(clap::Args)]
pub struct Args {
    /// A checks file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    destination: Destination,
}

/// Where a proof is made, and where it goes.
#[derive(clap::Args)]
pub struct Destination {
    /// Where to write the bundle. It may replace another bundle, but no other file
    #[arg(long, value_name = "BUNDLE")]
    pub out: PathBuf,
    /// Prove on this server, whose limits then apply
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    terms: remote::Terms,
    #[command(flatten)]
    credentials: remote::Credentials,
    #[command(flatten)]
    limits: limits::Proving,
}

/// A verdict for each check, and the verified bundle of the valid ones if there are any.
pub struct Job {
    pub verdicts: Vec<Verdict>,
    pub bundle: Option<Bundle>,
}

pub fn run(Args { file, destination }: Args, context: &Context) -> Result<Status> {
    let (out, (lines, checks)) = (destination.file()?, read_checks(&file)?);
    let refusals: Vec<_> = checks.iter().map(|check| check.as_ref().err().cloned().map(Verdict::Refused)).collect();
    let Job { verdicts, bundle } = destination.prove(checks.into_iter().flatten(), None, context)?;
    if let Some(bundle) = &bundle {
        out.write(&bundle.encode_to_vec())?;
    }

    let mut verdicts = verdicts.into_iter();
    let verdicts: Vec<_> = refusals.into_iter().filter_map(|refusal| refusal.or_else(|| verdicts.next())).collect();
    let others = lines.iter().zip(&verdicts).map(Row::of).filter(|row| row.status != Status::Valid);
    let status = print_rows(others, context.json)?;
    let (proved, proof_bytes) = bundle.as_ref().map_or((0, 0), |bundle| (bundle.claims.len(), bundle.proof.len()));
    let (checks, path) = (lines.len(), destination.out.display().to_string());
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

impl Destination {
    pub fn file(&self) -> Result<NewFile> {
        self.credentials.are_for(self.server.as_deref())?;
        bundles::new_file(&self.out)
    }

    /// Checks that stop coming at the deadline make an error, not a smaller job.
    pub fn prove(
        &self,
        checks: impl Iterator<Item = Check>,
        deadline: Option<SystemTime>,
        context: &Context,
    ) -> Result<Job> {
        if let Some(url) = &self.server {
            return context.runtime()?.block_on(remote::prove(url, &self.credentials, &self.terms, checks, deadline));
        }
        let limits = self.limits.limits();
        let screened: Vec<_> = checks.map(|check| limits.screen(Ok(check))).collect();
        ensure!(in_time(deadline), LATE);
        let (hashes, most) = (total_hashes(&screened), limits.job_hashes);
        ensure!(hashes <= most, "the checks take {hashes} hashes, and max-job-hashes is {most}");
        let verdicts = for_proof(&screened, judge(&screened, context)?);
        let valid: Vec<_> = valid(&screened, &verdicts).map(|(check, _)| check).collect();
        if valid.is_empty() {
            return Ok(Job { verdicts, bundle: None });
        }
        let prover = Prover::new(context.fleet(hashes.saturating_mul(PROVING_COST))?.engine(), limits.proving_bytes);
        let progress = Progress::new("proving");
        let watch = |done| if in_time(deadline) || done >= 1.0 { progress.share(done) } else { ControlFlow::Break(()) };
        // On a worker, each of the prover's many small parallel steps starts without waking another thread.
        let bundle = rayon::scope(|_| prover.prove_watched(&valid, &mut { watch }));
        ensure!(!matches!(bundle, Err(ProveError::Stopped)), LATE);
        Ok(Job { verdicts, bundle: Some(Bundle::standalone(&bundle?)) })
    }
}
