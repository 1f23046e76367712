//! Whole checks through a [`Judge`], beside the peers.

use proofhouse_verifier::Scheme::{MlDsa44, MlDsa65, MlDsa87, SlhDsa128f, SlhDsa128s};
use proofhouse_verifier::{Check, Judge, Verdict};

use super::checks::{self, KNOWN_KEYS, Make, is_forged, new_key};
use super::peers::{self, Peer};
use super::timing::Lap;
use super::{Result, Rig, Runner, Size, expect_right};
use crate::Workload;
use crate::results::{Group, Row, Scope};

/// The GPU kernel that does most of a check's work, and how many results it gives for one.
#[derive(Clone, Copy)]
pub struct MainKernel(pub &'static str, u64);

pub const WALKS: MainKernel = MainKernel("walks", 1);
pub const LEAVES: MainKernel = MainKernel("leaves", 4);
pub const LATTICE: MainKernel = MainKernel("ML-DSA-44", 1);
pub const HASH_BASED: MainKernel = MainKernel("SLH-DSA-SHA2-128f", 1);

impl MainKernel {
    /// The share of this many checks that these results account for.
    pub fn share(self, results: u64, checks: u64) -> f64 {
        (results as f64 / (self.1 * checks) as f64).min(1.0)
    }
}

/// A workload of verdicts.
pub struct Subject {
    pub name: &'static str,
    unit: &'static str,
    make: Make,
    /// For one core: in a quick run, and in any other.
    counts: [usize; 2],
    peers: &'static [Peer],
    kernel: MainKernel,
    arrival: Arrival,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Arrival {
    Together,
    /// One check a batch, which only one core can work on.
    Alone,
    /// Together, at a judge that has met their keys.
    Known,
}

/// Chains differ in length, so they are counted in these.
const STEP: &str = "step";

const CHAINS: Subject = Subject {
    name: "chains",
    unit: STEP,
    make: checks::chain,
    counts: [64, 1024],
    peers: &[peers::SHA3, peers::KECCAK_ASM, peers::P3_KECCAK],
    kernel: WALKS,
    arrival: Arrival::Together,
};
const ML_DSA: Subject = Subject {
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
const LARGER_ML_DSA: Subject = Subject { counts: [32, 128], peers: &[peers::ML_DSA, peers::LIBCRUX], ..ML_DSA };
const SLH_DSA: Subject = Subject {
    name: "slh-dsa-128f",
    make: |seed| new_key(SlhDsa128f, seed),
    counts: [16, 64],
    peers: &[peers::FIPS205, peers::SLH_DSA],
    kernel: HASH_BASED,
    ..ML_DSA
};
const DUAL: Subject = Subject { name: "dual", make: checks::dual, peers: &[peers::LEDGER], ..SLH_DSA };

pub static SUBJECTS: [Subject; 13] = [
    CHAINS,
    Subject {
        name: "chain-alone",
        make: |seed| Workload::new(seed).chain(1 << 14),
        counts: [2, 2],
        peers: &[peers::SHA3, peers::KECCAK_ASM],
        arrival: Arrival::Alone,
        ..CHAINS
    },
    Subject { name: "settlement", unit: "settlement", make: checks::settlement, peers: &[peers::SHA3], ..CHAINS },
    Subject { name: "storage", unit: "deal", make: checks::deal, peers: &[peers::SHA3], kernel: LEAVES, ..CHAINS },
    ML_DSA,
    Subject {
        name: "ml-dsa-44-known-keys",
        make: checks::known_key,
        peers: &[peers::LIBCRUX],
        arrival: Arrival::Known,
        ..ML_DSA
    },
    Subject { name: "ml-dsa-44-alone", counts: [16, 64], peers: &[peers::LIBCRUX], arrival: Arrival::Alone, ..ML_DSA },
    Subject { name: "ml-dsa-65", make: |seed| new_key(MlDsa65, seed), ..LARGER_ML_DSA },
    Subject { name: "ml-dsa-87", make: |seed| new_key(MlDsa87, seed), ..LARGER_ML_DSA },
    SLH_DSA,
    Subject {
        name: "slh-dsa-128s",
        make: |seed| new_key(SlhDsa128s, seed),
        counts: [2, 16],
        kernel: MainKernel("SLH-DSA-SHA2-128s", 1),
        ..SLH_DSA
    },
    DUAL,
    Subject { name: "dual-alone", counts: [4, 16], arrival: Arrival::Alone, ..DUAL },
];

impl Subject {
    pub fn measure(&self, rig: &Rig) -> Result<Vec<Row>> {
        let (count, pace) = (self.counts[usize::from(rig.size != Size::Quick)], rig.size.pace());
        let mut all =
            checks::make(self.make, 0, if self.arrival == Arrival::Alone { count } else { count * rig.width });
        all.iter_mut().enumerate().filter(|(index, _)| is_forged(*index)).for_each(|(_, check)| checks::forge(check));
        // A key is remembered from the second time that it is seen.
        let sightings = if self.arrival == Arrival::Known { 2 * KNOWN_KEYS as usize } else { 0 };
        let seen = checks::make(self.make, all.len() as u64, sightings);

        let (few, mut rows) = (&all[..count], Vec::new());
        for peer in self.peers {
            let blank = self.blank(few);
            let time = rig.one_core().install(|| peer.time(pace, blank.count, few, |index| !is_forged(index)))?;
            rows.push(Row { runner: peer.name.into(), scope: Scope::Peer, time, ..blank });
        }
        for runner in &rig.runners {
            match runner.scope {
                Scope::OneCore => rows.push(self.judge(runner, rig.size, few, &seen)?),
                _ if self.arrival == Arrival::Alone => {}
                _ => rows.push(self.judge(runner, rig.size, &all, &seen)?),
            }
        }
        Ok(rows)
    }

    fn blank(&self, checks: &[Check]) -> Row {
        let count = if self.unit == STEP { checks.iter().flat_map(Check::hashes).sum() } else { checks.len() as u64 };
        let check_bytes = checks::wire_bytes(checks) as f64 / count as f64;
        let (workload, unit) = (self.name.into(), self.unit.into());
        Row { group: Group::Verdicts, workload, unit, count, check_bytes, ..Row::default() }
    }

    /// Each run gets a new judge, which remembers only `seen`.
    fn judge(&self, runner: &Runner, size: Size, checks: &[Check], seen: &[Check]) -> Result<Row> {
        let (blank, batch) = (self.blank(checks), if self.arrival == Arrival::Alone { 1 } else { checks.len() });
        let mut judged = 0;
        let run = || {
            let judge = Judge::new(runner.fleet.engine());
            judge.on(judge.engine().cpu()).judge(seen);
            let (verdicts, lap) = Lap::of(|| Vec::from_iter(checks.chunks(batch).flat_map(|batch| judge.judge(batch))));
            judged += verdicts.len() as u64;
            let is_right = |(index, verdict): (usize, &Verdict)| (*verdict == Verdict::Valid) != is_forged(index);
            expect_right(verdicts.iter().enumerate().all(is_right), &runner.name).map(|()| lap)
        };
        let (time, devices) = runner.run(self.kernel.0, || size.pace().time(blank.count, run))?;
        Ok(runner.row(blank, time, self.kernel.share(devices.results, judged)))
    }
}
