//! Proving, from checks to a verified proof, and what a validator then saves.

use proofhouse_proto::v1;
use proofhouse_prover::Prover;
use proofhouse_verifier::Scheme::{MlDsa44, SlhDsa128f, SlhDsa128s};
use proofhouse_verifier::{Check, Engine, Judge, Verdict, VerifiedBundle};
use prost::Message;

use super::checks::{self, MakeCheck, new_key};
use super::error::{Result, ensure_correct};
use super::peers::{self, Peer};
use super::runner::Runner;
use super::setup::BenchSetup;
use super::size::RunSize;
use super::timing::{RunTime, TimeBudget, with_peak_memory};
use crate::Workload;
use crate::results::{Group, Proof, Row, Scope};

/// A workload that proves bundles of one kind, in growing sizes.
pub struct ProofWorkload {
    pub name: &'static str,
    unit: &'static str,
    /// Makes the checks of one unit.
    parts: &'static [MakeCheck],
    /// The number of units in each bundle, for a quick, a standard and a full run.
    bundle_sizes: [&'static [usize]; 3],
    /// Whether every backend proves it, or only the best on one core.
    on_every_backend: bool,
    baseline: Baseline,
    /// What a validator would use in place of the proof.
    peer: Peer,
}

/// The unproved work that the overhead of proving is measured against.
#[derive(Clone, Copy)]
struct Baseline {
    name: &'static str,
    peer: Peer,
    sample: MakeCheck,
    /// Whether it is scaled to the hashes of the checks. Otherwise it is one verification for each unit.
    for_each_hash: bool,
}

const STEP: Baseline =
    Baseline { name: "keccak-asm step", peer: peers::KECCAK_ASM, sample: checks::chain, for_each_hash: true };

const fn verification(peer: Peer, sample: MakeCheck) -> Baseline {
    Baseline { name: peer.name, peer, sample, for_each_hash: false }
}

const ML_DSA: MakeCheck = |seed| new_key(MlDsa44, seed);
const SLH_DSA_F: MakeCheck = |seed| new_key(SlhDsa128f, seed);
const SLH_DSA_S: MakeCheck = |seed| new_key(SlhDsa128s, seed);

const SETTLEMENTS: ProofWorkload = ProofWorkload {
    name: "settlement",
    unit: "settlement",
    parts: &[checks::settlement],
    bundle_sizes: [&[15], &[7, 125], &[7, 62, 250, 1000, 8000]],
    on_every_backend: true,
    baseline: STEP,
    peer: peers::SHA3,
};
const PATHS: ProofWorkload = ProofWorkload {
    unit: "path",
    bundle_sizes: [&[], &[], &[100, 1000, 10_000]],
    on_every_backend: false,
    ..SETTLEMENTS
};
const SIGNATURES: ProofWorkload = ProofWorkload { unit: "signature", peer: peers::SLH_DSA, ..PATHS };
const CHUNKS: ProofWorkload = ProofWorkload {
    name: "auth-root",
    unit: "root of 256 duals",
    parts: &[|seed| checks::chunk(256, seed)],
    bundle_sizes: [&[], &[], &[1]],
    baseline: Baseline { for_each_hash: true, ..verification(peers::SLH_DSA, SLH_DSA_F) },
    peer: peers::BEST_DUAL,
    ..PATHS
};

pub static WORKLOADS: [ProofWorkload; 15] = [
    SETTLEMENTS,
    ProofWorkload {
        name: "storage",
        unit: "deal",
        parts: &[checks::deal],
        bundle_sizes: [&[30], &[8, 250], &[8, 100, 1000, 2500]],
        ..SETTLEMENTS
    },
    ProofWorkload {
        name: "signed-settlement",
        parts: &[checks::settlement, checks::dual],
        bundle_sizes: [&[1], &[1, 4], &[1, 12, 48, 200]],
        baseline: verification(peers::SLH_DSA, SLH_DSA_F),
        peer: peers::BEST_DUAL,
        ..SETTLEMENTS
    },
    ProofWorkload {
        name: "ml-dsa-44",
        parts: &[ML_DSA],
        bundle_sizes: [&[4], &[1, 32], &[1, 100, 400, 2000]],
        on_every_backend: true,
        baseline: verification(peers::LIBCRUX, ML_DSA),
        peer: peers::LIBCRUX,
        ..SIGNATURES
    },
    ProofWorkload {
        name: "slh-dsa-128f",
        parts: &[SLH_DSA_F],
        bundle_sizes: [&[], &[], &[4, 24, 240]],
        baseline: verification(peers::SLH_DSA, SLH_DSA_F),
        ..SIGNATURES
    },
    ProofWorkload {
        name: "slh-dsa-128f-ground",
        parts: &[|seed| Workload::new(seed).ground_signature(1 << 16)],
        bundle_sizes: [&[], &[], &[24]],
        baseline: verification(peers::SLH_DSA, SLH_DSA_F),
        ..SIGNATURES
    },
    ProofWorkload {
        name: "slh-dsa-128s",
        parts: &[SLH_DSA_S],
        bundle_sizes: [&[], &[], &[8, 48, 600]],
        baseline: verification(peers::SLH_DSA, SLH_DSA_S),
        ..SIGNATURES
    },
    ProofWorkload {
        name: "long-chain",
        unit: "chain of 2¹⁴",
        parts: &[|seed| Workload::new(seed).chain(1 << 14)],
        bundle_sizes: [&[], &[], &[1, 16]],
        ..PATHS
    },
    ProofWorkload { name: "inclusion", parts: &[|seed| Workload::new(seed).inclusion(1 << 20, 32)], ..PATHS },
    ProofWorkload { name: "log", parts: &[|seed| Workload::new(seed).log(700_001 + 2 * seed, 1 << 20)], ..PATHS },
    ProofWorkload { name: "cohort", parts: &[|seed| Workload::new(seed).cohort(1 << 16)], ..PATHS },
    ProofWorkload { name: "state", parts: &[|seed| Workload::new(seed).state(30, true)], ..PATHS },
    ProofWorkload { name: "share", unit: "share", parts: &[checks::share], ..PATHS },
    ProofWorkload {
        name: "certificate",
        unit: "quorum of 67",
        parts: &[|seed| Check::Quorum(Workload::new(seed).validators(100).quorum([7; 32]))],
        ..CHUNKS
    },
    CHUNKS,
];

impl ProofWorkload {
    pub fn bundle_sizes(&self, size: RunSize) -> &'static [usize] {
        size.pick(self.bundle_sizes)
    }

    /// The best backend proves every size of bundle on one core, and slower backends prove only the smallest. The whole
    /// machine proves the largest, scaled up by its width.
    pub fn measure(&self, setup: &BenchSetup) -> Result<Vec<Row>> {
        let bundle_sizes = self.bundle_sizes(setup.size);
        let widest = [bundle_sizes[bundle_sizes.len() - 1] * (setup.width / 2).clamp(1, 8)];
        let samples = checks::make(self.baseline.sample, 0, 8);
        let mut rows = Vec::new();
        for runner in &setup.runners {
            let (counts, budget) = match runner.scope {
                _ if std::ptr::eq(runner, setup.one_core()) => (bundle_sizes, setup.size.budget()),
                _ if !self.on_every_backend => continue,
                Scope::OneCore if setup.size == RunSize::Quick => continue,
                Scope::OneCore => (&bundle_sizes[..1], RunSize::Standard.budget()),
                _ => (&widest[..], setup.size.budget()),
            };
            for &count in counts {
                rows.push(self.prove(setup, runner, budget, count, &samples)?);
            }
        }
        Ok(rows)
    }

    fn prove(
        &self,
        setup: &BenchSetup,
        runner: &Runner,
        budget: TimeBudget,
        count: usize,
        samples: &[Check],
    ) -> Result<Row> {
        let checks: Vec<_> = self.parts.iter().flat_map(|&part| checks::make(part, 0, count)).collect();
        let prover = Prover::new(runner.fleet.engine(), setup.proving_bytes);
        let count = count as u64;
        let mut bundle = None;
        let mut seconds = 0.0;
        let mut plain_seconds = Vec::new();
        // A shared host's speed drifts, so the baseline is measured again after each run.
        let run = || {
            let (proved, run_time) = RunTime::of(|| prover.prove(&checks));
            bundle = Some(proved?);
            seconds += run_time.clock;
            plain_seconds.push(self.baseline.seconds(samples, &checks, count)?);
            Ok(run_time)
        };
        (setup.release_memory)();
        let (measured, peak_bytes) = with_peak_memory(|| runner.run("proofs", || budget.time(count, run)));
        let (time, devices) = measured?;
        let bundle = bundle.expect("there was a run");

        let plain_seconds = plain_seconds.iter().sum::<f64>() / plain_seconds.len() as f64;
        let proof = Proof {
            yardstick: self.baseline.name.into(),
            overhead: time.median * count as f64 / plain_seconds,
            peak_bytes,
            ..setup.one_core().install(|| self.validate(setup, &checks, &bundle))?
        };
        let check_bytes = checks::wire_bytes(&checks) as f64 / count as f64;
        let template = Row {
            group: Group::Proofs,
            workload: self.name.into(),
            unit: self.unit.into(),
            count,
            check_bytes,
            proof: Some(proof),
            ..Row::default()
        };
        // Pieces overlap on a device, so their times can add up to more than the whole.
        Ok(runner.row(template, time, (devices.proving_seconds / seconds).min(1.0)))
    }

    /// Times a validator's three options: verifying the proof, our verdicts, and the peer's verdicts.
    fn validate(&self, setup: &BenchSetup, checks: &[Check], bundle: &VerifiedBundle) -> Result<Proof> {
        let budget = setup.size.budget().shortened();
        let backend = setup.one_core().fleet.engine().cpu();
        let verifying = budget.time(1, || {
            let claims = checks.iter().flat_map(Check::claim).collect();
            let proof = bundle.proof().to_vec();
            let (verified, run_time) = RunTime::of(|| VerifiedBundle::verify(claims, proof));
            ensure_correct(verified.is_ok(), "the prover").map(|()| run_time)
        })?;
        let judging = budget.time(1, || {
            let judge = Judge::new(backend);
            let (verdicts, run_time) = RunTime::of(|| judge.judge(checks));
            ensure_correct(verdicts.iter().all(|verdict| *verdict == Verdict::Valid), backend.name()).map(|()| run_time)
        })?;
        Ok(Proof {
            proof_bytes: bundle.proof().len() as u64,
            claim_bytes: bundle.claims().iter().map(|claim| v1::Claim::from(claim).encoded_len() as u64).sum(),
            verify_seconds: verifying.median,
            verdict_seconds: judging.median,
            peer: self.peer.name.into(),
            peer_seconds: self.peer.time(budget, 1, checks, |_| true)?.median,
            ..Proof::default()
        })
    }
}

impl Baseline {
    /// Measures how long the baseline takes for these checks, which are `count` units.
    fn seconds(self, samples: &[Check], checks: &[Check], count: u64) -> Result<f64> {
        let hashes = |checks: &[Check]| checks.iter().flat_map(Check::hashes).sum();
        let (sampled, needed) =
            if self.for_each_hash { (hashes(samples), hashes(checks)) } else { (samples.len() as u64, count) };
        Ok(self.peer.time(TimeBudget::new(0.02, 1.0), sampled, samples, |_| true)?.median * needed as f64)
    }
}
