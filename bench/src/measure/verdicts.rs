//! Verdicts on whole checks from a [`Judge`], compared with the peers.

use proofhouse_verifier::Scheme::{MlDsa44, MlDsa65, MlDsa87, SlhDsa128f, SlhDsa128s};
use proofhouse_verifier::{Check, Judge, Verdict};

use super::checks::{self, KNOWN_KEYS, MakeCheck, is_forged, new_key};
use super::comparison::{Comparison, HASH_BASED, LATTICE, LEAVES, MainKernel, WALKS};
use super::error::{Result, ensure_correct};
use super::peers::{self, Peer};
use super::runner::Runner;
use super::setup::BenchSetup;
use super::size::RunSize;
use super::timing::RunTime;
use crate::Workload;
use crate::results::{Group, Row, Scope};

/// A workload of verdicts.
pub struct VerdictWorkload {
    pub name: &'static str,
    unit: &'static str,
    make: MakeCheck,
    /// The checks for one core: in a quick run, and in any other.
    counts: [usize; 2],
    peers: &'static [Peer],
    kernel: MainKernel,
    arrival: Arrival,
}

/// How the checks reach the judge.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arrival {
    /// In one batch.
    Together,
    /// One check a batch, which only one core can work on.
    Alone,
    /// In one batch, at a judge that has already cached their keys.
    Known,
}

/// The unit for chains, which differ in length.
const STEP: &str = "step";

const CHAINS: VerdictWorkload = VerdictWorkload {
    name: "chains",
    unit: STEP,
    make: checks::chain,
    counts: [64, 1024],
    peers: &[peers::SHA3, peers::KECCAK_ASM, peers::P3_KECCAK],
    kernel: WALKS,
    arrival: Arrival::Together,
};
const ML_DSA: VerdictWorkload = VerdictWorkload {
    name: "ml-dsa-44",
    unit: "signature",
    make: |seed| new_key(MlDsa44, seed),
    counts: [128, 1024],
    peers: &[
        peers::FIPS204,
        peers::ML_DSA,
        #[cfg(feature = "aws-lc")]
        peers::AWS_LC,
        peers::LIBCRUX,
    ],
    kernel: LATTICE,
    ..CHAINS
};
const LARGER_ML_DSA: VerdictWorkload =
    VerdictWorkload { counts: [32, 128], peers: &[peers::ML_DSA, peers::LIBCRUX], ..ML_DSA };
const SLH_DSA: VerdictWorkload = VerdictWorkload {
    name: "slh-dsa-128f",
    make: |seed| new_key(SlhDsa128f, seed),
    counts: [16, 64],
    peers: &[peers::FIPS205, peers::SLH_DSA],
    kernel: HASH_BASED,
    ..ML_DSA
};
const DUAL: VerdictWorkload =
    VerdictWorkload { name: "dual", make: checks::dual, peers: &[peers::LEDGER, peers::BEST_DUAL], ..SLH_DSA };

pub static WORKLOADS: [VerdictWorkload; 16] = [
    CHAINS,
    VerdictWorkload {
        name: "chain-alone",
        make: |seed| Workload::new(seed).chain(1 << 14),
        counts: [2, 2],
        peers: &[peers::SHA3, peers::KECCAK_ASM],
        arrival: Arrival::Alone,
        ..CHAINS
    },
    VerdictWorkload {
        name: "settlement",
        unit: "settlement",
        make: checks::settlement,
        peers: &[peers::SHA3],
        ..CHAINS
    },
    VerdictWorkload {
        name: "storage",
        unit: "deal",
        make: checks::deal,
        peers: &[peers::SHA3],
        kernel: LEAVES,
        ..CHAINS
    },
    ML_DSA,
    VerdictWorkload {
        name: "ml-dsa-44-known-keys",
        make: checks::known_key,
        peers: &[peers::LIBCRUX],
        arrival: Arrival::Known,
        ..ML_DSA
    },
    VerdictWorkload {
        name: "ml-dsa-44-alone",
        counts: [16, 64],
        peers: &[peers::LIBCRUX],
        arrival: Arrival::Alone,
        ..ML_DSA
    },
    VerdictWorkload { name: "ml-dsa-65", make: |seed| new_key(MlDsa65, seed), ..LARGER_ML_DSA },
    VerdictWorkload { name: "ml-dsa-87", make: |seed| new_key(MlDsa87, seed), ..LARGER_ML_DSA },
    SLH_DSA,
    VerdictWorkload {
        name: "slh-dsa-128s",
        make: |seed| new_key(SlhDsa128s, seed),
        counts: [2, 16],
        kernel: MainKernel("SLH-DSA-SHA2-128s", 1),
        ..SLH_DSA
    },
    DUAL,
    VerdictWorkload { name: "dual-alone", counts: [4, 16], arrival: Arrival::Alone, ..DUAL },
    VerdictWorkload {
        name: "transaction",
        unit: "transaction",
        make: |seed| Check::Transaction(Workload::new(seed).transaction()),
        ..DUAL
    },
    VerdictWorkload {
        name: "share",
        unit: "share",
        make: checks::share,
        peers: &[peers::SHA3],
        kernel: MainKernel("paths", 2),
        ..CHAINS
    },
    VerdictWorkload {
        name: "auth-root",
        unit: "root of 10 duals",
        make: |seed| checks::chunk(10, seed),
        counts: [2, 6],
        kernel: MainKernel(HASH_BASED.0, 10),
        ..DUAL
    },
];

impl VerdictWorkload {
    pub fn measure(&self, setup: &BenchSetup) -> Result<Vec<Row>> {
        let count = self.counts[usize::from(setup.size != RunSize::Quick)];
        let width = if self.arrival == Arrival::Alone { 1 } else { setup.width };
        let mut all = checks::make(self.make, 0, count * width);
        for (index, check) in all.iter_mut().enumerate() {
            if is_forged(index) {
                checks::forge(check);
            }
        }
        // A key is cached the second time that it is seen.
        let warm_up_count = if self.arrival == Arrival::Known { 2 * KNOWN_KEYS as usize } else { 0 };
        let seen = checks::make(self.make, all.len() as u64, warm_up_count);

        let (few, seen, mut comparison) = (&all[..count], &seen, Comparison::new(setup, self.kernel));
        for peer in self.peers {
            comparison.add_peer(peer.name, self.template(few), move || peer.run(few, |index| !is_forged(index)));
        }
        for runner in &setup.runners {
            let checks = match runner.scope {
                Scope::OneCore => few,
                _ if self.arrival == Arrival::Alone => continue,
                _ => &all,
            };
            comparison.add(runner, self.template(checks), move || {
                Ok((self.judge(runner, checks, seen)?, checks.len() as u64))
            });
        }
        comparison.rows()
    }

    fn template(&self, checks: &[Check]) -> Row {
        let count = if self.unit == STEP { checks.iter().flat_map(Check::hashes).sum() } else { checks.len() as u64 };
        let check_bytes = checks::wire_bytes(checks) as f64 / count as f64;
        Row {
            group: Group::Verdicts,
            workload: self.name.into(),
            unit: self.unit.into(),
            count,
            check_bytes,
            ..Row::default()
        }
    }

    /// Each run gets a new judge, whose caches are warmed with `seen` alone.
    fn judge(&self, runner: &Runner, checks: &[Check], seen: &[Check]) -> Result<RunTime> {
        let batch = if self.arrival == Arrival::Alone { 1 } else { checks.len() };
        let judge = Judge::new(runner.fleet.engine());
        judge.on(judge.engine().cpu()).judge(seen);
        let (verdicts, run_time) =
            RunTime::of(|| Vec::from_iter(checks.chunks(batch).flat_map(|batch| judge.judge(batch))));
        let is_right = |(index, verdict): (usize, &Verdict)| (*verdict == Verdict::Valid) != is_forged(index);
        ensure_correct(verdicts.iter().enumerate().all(is_right), &runner.name).map(|()| run_time)
    }
}
