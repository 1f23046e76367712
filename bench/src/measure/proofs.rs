//! Proving, from checks to a verified proof, and what a validator then saves.

use proofhouse_proto::v1;
use proofhouse_prover::Prover;
use proofhouse_verifier::Scheme::{MlDsa44, SlhDsa128f, SlhDsa128s};
use proofhouse_verifier::{Check, Engine, Judge, Verdict, VerifiedBundle};
use prost::Message;

use super::checks::{self, Make, new_key};
use super::peers::{self, Peer};
use super::timing::{Lap, Pace, with_peak_memory};
use super::{Result, Rig, Runner, Size, expect_right};
use crate::Workload;
use crate::results::{Group, Proof, Row, Scope};

/// Bundles of one kind, in growing sizes.
pub struct Ladder {
    pub name: &'static str,
    unit: &'static str,
    /// The checks of one unit.
    parts: &'static [Make],
    /// The units in each bundle, for each size of run.
    rungs: [&'static [usize]; 3],
    /// Whether every backend proves it, or only the best on one core.
    everywhere: bool,
    yardstick: Yardstick,
    /// What a validator would use in place of the proof.
    peer: Peer,
}

/// The plain work that proving is a multiple of.
#[derive(Clone, Copy)]
struct Yardstick {
    name: &'static str,
    peer: Peer,
    sample: Make,
    /// If not, it is one verification for each unit.
    for_each_hash: bool,
}

const STEP: Yardstick =
    Yardstick { name: "keccak-asm step", peer: peers::KECCAK_ASM, sample: checks::chain, for_each_hash: true };

const fn verification(peer: Peer, sample: Make) -> Yardstick {
    Yardstick { name: peer.name, peer, sample, for_each_hash: false }
}

const ML_DSA: Make = |seed| new_key(MlDsa44, seed);
const SLH_DSA_F: Make = |seed| new_key(SlhDsa128f, seed);
const SLH_DSA_S: Make = |seed| new_key(SlhDsa128s, seed);

const SETTLEMENTS: Ladder = Ladder {
    name: "settlement",
    unit: "settlement",
    parts: &[checks::settlement],
    rungs: [&[15], &[7, 125], &[7, 62, 250, 1000]],
    everywhere: true,
    yardstick: STEP,
    peer: peers::SHA3,
};
const PATHS: Ladder = Ladder { unit: "path", rungs: [&[], &[], &[100, 1000]], everywhere: false, ..SETTLEMENTS };
const SIGNATURES: Ladder = Ladder { unit: "signature", peer: peers::FIPS205, ..PATHS };

pub static LADDERS: [Ladder; 11] = [
    SETTLEMENTS,
    Ladder {
        name: "storage",
        unit: "deal",
        parts: &[checks::deal],
        rungs: [&[30], &[8, 250], &[8, 100, 1000, 2500]],
        ..SETTLEMENTS
    },
    Ladder {
        name: "signed-settlement",
        parts: &[checks::settlement, checks::dual],
        rungs: [&[1], &[1, 4], &[1, 12, 48]],
        yardstick: verification(peers::SLH_DSA, SLH_DSA_F),
        peer: peers::LEDGER,
        ..SETTLEMENTS
    },
    Ladder {
        name: "ml-dsa-44",
        parts: &[ML_DSA],
        rungs: [&[4], &[1, 32], &[1, 100, 400]],
        everywhere: true,
        yardstick: verification(peers::LIBCRUX, ML_DSA),
        peer: peers::FIPS204,
        ..SIGNATURES
    },
    Ladder {
        name: "slh-dsa-128f",
        parts: &[SLH_DSA_F],
        rungs: [&[], &[], &[4, 24]],
        yardstick: verification(peers::SLH_DSA, SLH_DSA_F),
        ..SIGNATURES
    },
    Ladder {
        name: "slh-dsa-128s",
        parts: &[SLH_DSA_S],
        rungs: [&[], &[], &[8, 48]],
        yardstick: verification(peers::SLH_DSA, SLH_DSA_S),
        ..SIGNATURES
    },
    Ladder {
        name: "long-chain",
        unit: "chain of 2¹⁴",
        parts: &[|seed| Workload::new(seed).chain(1 << 14)],
        rungs: [&[], &[], &[1, 16]],
        peer: peers::KECCAK_ASM,
        ..PATHS
    },
    Ladder { name: "inclusion", parts: &[|seed| Workload::new(seed).inclusion(1 << 20, 32)], ..PATHS },
    Ladder { name: "log", parts: &[|seed| Workload::new(seed).log(700_001 + 2 * seed, 1 << 20)], ..PATHS },
    Ladder { name: "cohort", parts: &[|seed| Workload::new(seed).cohort(1 << 16)], ..PATHS },
    Ladder { name: "state", parts: &[|seed| Workload::new(seed).state(30, true)], ..PATHS },
];

impl Ladder {
    pub fn rungs(&self, size: Size) -> &'static [usize] {
        size.pick(self.rungs)
    }

    /// The best backend climbs the whole ladder on one core, and slower ones take its first rung. The whole machine takes
    /// the last, made wider to suit it.
    pub fn measure(&self, rig: &Rig) -> Result<Vec<Row>> {
        let rungs = self.rungs(rig.size);
        let widest = [rungs[rungs.len() - 1] * (rig.width / 2).clamp(1, 8)];
        let (samples, mut rows) = (checks::make(self.yardstick.sample, 0, 8), Vec::new());
        for runner in &rig.runners {
            let (counts, pace) = match runner.scope {
                _ if std::ptr::eq(runner, rig.one_core()) => (rungs, rig.size.pace()),
                _ if !self.everywhere => continue,
                Scope::OneCore if rig.size == Size::Quick => continue,
                Scope::OneCore => (&rungs[..1], Size::Standard.pace()),
                _ => (&widest[..], rig.size.pace()),
            };
            for &count in counts {
                rows.push(self.prove(rig, runner, pace, count, &samples)?);
            }
        }
        Ok(rows)
    }

    fn prove(&self, rig: &Rig, runner: &Runner, pace: Pace, count: usize, samples: &[Check]) -> Result<Row> {
        let checks: Vec<_> = self.parts.iter().flat_map(|&part| checks::make(part, 0, count)).collect();
        let (prover, count) = (Prover::new(runner.fleet.engine(), rig.proving_bytes), count as u64);
        let (mut bundle, mut seconds, mut plain_seconds) = (None, 0.0, Vec::new());
        // A shared host's speed drifts, so the yardstick is taken again after each run.
        let run = || {
            let (proved, lap) = Lap::of(|| prover.prove(&checks));
            (bundle, seconds) = (Some(proved?), seconds + lap.clock);
            plain_seconds.push(self.yardstick.seconds(samples, &checks, count)?);
            Ok(lap)
        };
        (rig.release_memory)();
        let (measured, peak_bytes) = with_peak_memory(|| runner.run("proofs", || pace.time(count, run)));
        let ((time, devices), bundle) = (measured?, bundle.expect("there was a run"));

        let plain_seconds = plain_seconds.iter().sum::<f64>() / plain_seconds.len() as f64;
        let proof = Proof {
            yardstick: self.yardstick.name.into(),
            overhead: time.median * count as f64 / plain_seconds,
            peak_bytes,
            ..rig.one_core().install(|| self.validate(rig, &checks, &bundle))?
        };
        let check_bytes = checks::wire_bytes(&checks) as f64 / count as f64;
        let (workload, unit, proof) = (self.name.into(), self.unit.into(), Some(proof));
        let blank = Row { group: Group::Proofs, workload, unit, count, check_bytes, proof, ..Row::default() };
        Ok(runner.row(blank, time, devices.proving_seconds / seconds))
    }

    /// A validator's three ways to be sure of the checks.
    fn validate(&self, rig: &Rig, checks: &[Check], bundle: &VerifiedBundle) -> Result<Proof> {
        let (pace, backend) = (rig.size.pace().briefly(), rig.one_core().fleet.engine().cpu());
        let verifying = pace.time(1, || {
            let (claims, proof) = (checks.iter().flat_map(Check::claim).collect(), bundle.proof().to_vec());
            let (verified, lap) = Lap::of(|| VerifiedBundle::verify(claims, proof));
            expect_right(verified.is_ok(), "the prover").map(|()| lap)
        })?;
        let judging = pace.time(1, || {
            let judge = Judge::new(backend);
            let (verdicts, lap) = Lap::of(|| judge.judge(checks));
            expect_right(verdicts.iter().all(|verdict| *verdict == Verdict::Valid), backend.name()).map(|()| lap)
        })?;
        Ok(Proof {
            proof_bytes: bundle.proof().len() as u64,
            claim_bytes: bundle.claims().iter().map(|claim| v1::Claim::from(claim).encoded_len() as u64).sum(),
            verify_seconds: verifying.median,
            verdict_seconds: judging.median,
            peer: self.peer.name.into(),
            peer_seconds: self.peer.time(pace, 1, checks, |_| true)?.median,
            ..Proof::default()
        })
    }
}

impl Yardstick {
    /// What it takes now for these checks, which are `count` units.
    fn seconds(self, samples: &[Check], checks: &[Check], count: u64) -> Result<f64> {
        let hashes = |checks: &[Check]| checks.iter().flat_map(Check::hashes).sum();
        let (sampled, needed) =
            if self.for_each_hash { (hashes(samples), hashes(checks)) } else { (samples.len() as u64, count) };
        Ok(self.peer.time(Pace::new(0.02, 1.0), sampled, samples, |_| true)?.median * needed as f64)
    }
}
