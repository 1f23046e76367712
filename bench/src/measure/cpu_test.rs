//! The self-test of each CPU backend, which `proofhouse doctor` reports.

use std::time::Instant;

use crate::PlainVerdict;
use proofhouse_prover::Prover;
use proofhouse_verifier::rules::chain::{ChainClaim, walk};
use proofhouse_verifier::{Backend, Check, Judge};
use serde::Serialize;

use super::error::Result;

/// The outcome of one CPU backend's self-test.
#[derive(Debug, Serialize)]
pub struct BackendTest {
    /// The backend's name.
    pub name: &'static str,
    /// The backend that proves in its place. It is another one if the CPU lacks GFNI.
    pub proves_with: &'static str,
    /// Whether its verdicts matched the plain rules', and its proof verified.
    pub agrees: bool,
    /// Chain steps a second, on one core.
    pub steps_per_second: u64,
}

/// Tests and times every backend that this CPU has.
pub fn test_cpu_backends() -> Result<Vec<BackendTest>> {
    let chain = |index: u8| {
        let value = [index; 32];
        let steps = 2000 + u64::from(index);
        // Every third is one step too long.
        Check::Chain(ChainClaim { head: walk(value, steps), value, steps: steps + u64::from(index % 3 == 2) })
    };
    let checks: Vec<_> = (0..32).map(chain).collect();
    let expected: Vec<_> = checks.iter().map(Check::judge_plainly).collect();
    let steps: u64 = checks.iter().flat_map(Check::hashes).sum();
    let test = |backend: Backend| {
        let started = Instant::now();
        let verdicts = Judge::new(backend).judge(&checks);
        let steps_per_second = (steps as f64 / started.elapsed().as_secs_f64()) as u64;
        let agrees = verdicts == expected && Prover::new(backend, u64::MAX).prove(&checks[..1]).is_ok();
        BackendTest { name: backend.name(), proves_with: backend.for_proving().name(), agrees, steps_per_second }
    };
    let pool = proofhouse_batch::pool::foreground("doctor", 1)?;
    Ok(pool.install(|| Backend::available().map(test).collect()))
}
