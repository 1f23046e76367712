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
use serde_json::json;

use super::bundles::{self, ProofOutcome};
use super::check::{judge, read_checks, total_hashes};
use super::io::{NewFile, Progress};
use super::report::{Row, print, print_json, print_rows};
use super::{Context, Status, deadline, limits, remote};

/// The CPU takes about as long to prove one hash as to compute this many.
const PROVING_COST: u64 = 256;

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
    #[command(flatten)]
    job: remote::JobOptions,
    #[command(flatten)]
    server: remote::OptionalServer,
    #[command(flatten)]
    limits: limits::Proving,
}

pub fn run(Args { file, destination }: Args, context: &Context) -> Result<Status> {
    let out = destination.file()?;
    let (lines, checks) = read_checks(&file)?;
    let refusals: Vec<_> = checks.iter().map(|check| check.as_ref().err().cloned().map(Verdict::Refused)).collect();
    let outcome = destination.prove(checks.into_iter().flatten(), None, context)?;
    outcome.save(out)?;
    let proved = outcome.claim_count();
    let proof_bytes = outcome.proof_bytes();

    // Only the entries that could be read were judged, so the refusals go back in among their verdicts.
    let mut judged = outcome.verdicts.into_iter();
    let verdicts: Vec<_> = refusals.into_iter().filter_map(|refusal| refusal.or_else(|| judged.next())).collect();
    let not_valid = lines.iter().zip(&verdicts).map(Row::of).filter(|row| row.status != Status::Valid);
    let status = print_rows(not_valid, context.json)?;

    let checks = lines.len();
    let path = destination.out.display().to_string();
    if context.json {
        let bundle = outcome.bundle.map(|_| path);
        print_json(&json!({ "bundle": bundle, "checks": checks, "proved": proved, "proof_bytes": proof_bytes }))?;
    } else if outcome.bundle.is_some() {
        print(format!("{path}: {proved} of {checks} checks, in a proof of {}", ByteSize(proof_bytes)))?;
    } else {
        print("no check is valid, so no bundle was written")?;
    }
    Ok(status)
}

impl Destination {
    pub fn file(&self) -> Result<NewFile> {
        ensure!(
            self.server.chosen()?.is_some() || !self.job.are_given(),
            "--feed, --job-id and --priority need --server"
        );
        bundles::new_file(&self.out)
    }

    /// If `checks` ends early because the deadline has passed, that is an error, and not a proof of fewer checks.
    pub fn prove(
        &self,
        checks: impl Iterator<Item = Check>,
        deadline: Option<SystemTime>,
        context: &Context,
    ) -> Result<ProofOutcome> {
        match self.server.chosen()? {
            Some(server) => context.runtime()?.block_on(remote::prove(&server, &self.job, checks, deadline)),
            None => self.prove_locally(checks, deadline, context),
        }
    }

    fn prove_locally(
        &self,
        checks: impl Iterator<Item = Check>,
        deadline: Option<SystemTime>,
        context: &Context,
    ) -> Result<ProofOutcome> {
        let limits = self.limits.limits();
        let prechecked: Vec<_> = checks.map(|check| limits.precheck(Ok(check))).collect();
        deadline::ensure_not_passed(deadline)?;
        let hashes = total_hashes(&prechecked);
        ensure!(
            hashes <= limits.job_hashes,
            "the checks take {hashes} hashes, and max-job-hashes is {}",
            limits.job_hashes
        );
        let verdicts = for_proof(&prechecked, judge(&prechecked, context)?);
        let valid: Vec<_> = valid(&prechecked, &verdicts).map(|(check, _)| check).collect();
        if valid.is_empty() {
            return Ok(ProofOutcome { verdicts, bundle: None });
        }
        let prover = Prover::new(context.fleet(hashes.saturating_mul(PROVING_COST))?.engine(), limits.proving_bytes);
        let progress = Progress::new("proving");
        let on_progress = |done| {
            if done < 1.0 && deadline::has_passed(deadline) {
                ControlFlow::Break(())
            } else {
                progress.set_fraction(done)
            }
        };
        // Inside rayon's pool, each of the prover's many small parallel steps starts without waking another thread.
        let bundle = rayon::scope(|_| prover.prove_watched(&valid, &on_progress));
        ensure!(!matches!(bundle, Err(ProveError::Stopped)), deadline::PASSED);
        Ok(ProofOutcome { verdicts, bundle: Some(Bundle::standalone(&bundle?)) })
    }
}
