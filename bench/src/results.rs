//! What a run measured, and on what. This is the JSON file, which `docs/bench.md` describes field by field.
#![expect(missing_docs, reason = "the manual describes the format")]

use std::fmt;

use proofhouse_verifier::Digest;
use serde::{Deserialize, Serialize};
use thiserror::Error;

/// The version of the format.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Results {
    pub bench_version: u32,
    pub started: String,
    pub size: String,
    pub build: Build,
    pub machine: Machine,
    pub server: Option<String>,
    pub price_per_hour: Option<f64>,
    pub rows: Vec<Row>,
    #[serde(default)]
    pub scheduler: Scheduling,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Build {
    pub version: String,
    pub commit: String,
    pub compiler: String,
    pub target: String,
    pub profile: String,
    pub flags: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Machine {
    pub cpu: String,
    pub threads: usize,
    pub memory_bytes: u64,
    pub system: String,
    pub devices: Vec<Device>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Device {
    pub id: String,
    pub name: String,
    pub driver: String,
}

/// One workload on one backend or peer. Times and sizes are for each `unit`.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Row {
    pub group: Group,
    pub workload: String,
    pub runner: String,
    pub scope: Scope,
    pub unit: String,
    pub count: u64,
    pub check_bytes: f64,
    pub time: Time,
    pub device_share: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latency: Option<Latency>,
    /// The checks a second that were sent, if the callers did not wait for answers. The time is then no throughput.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed_rate: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    #[default]
    Verdicts,
    Proofs,
    Service,
}

/// The resources that a row was measured with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Another project's code, on one core.
    Peer,
    #[default]
    OneCore,
    /// Every thread, and the runner's GPUs.
    Machine,
    /// A server of which nothing is known.
    Remote,
}

/// Wall-clock seconds over several runs, and the process's mean CPU seconds, of which `kernel` is the system time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Time {
    pub median: f64,
    pub least: f64,
    pub most: f64,
    pub runs: usize,
    pub cpu: f64,
    pub kernel: f64,
}

/// Figures for a whole bundle. A validator's times are on one core.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Proof {
    pub yardstick: String,
    pub overhead: f64,
    pub proof_bytes: u64,
    pub claim_bytes: u64,
    pub peak_bytes: u64,
    pub verify_seconds: f64,
    pub verdict_seconds: f64,
    pub peer: String,
    pub peer_seconds: f64,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Latency {
    pub median: f64,
    pub p99: f64,
    pub refused: u64,
    pub refusal_p99: f64,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Scheduling {
    pub policies: Vec<PolicyComparison>,
    pub decisions: Vec<DecisionTimes>,
    pub replay: Option<Replay>,
}

/// The share of all worth that each policy proved on time in one simulated scenario.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PolicyComparison {
    pub scenario: String,
    pub load: f64,
    pub first_come: f64,
    pub earliest_deadline: f64,
    pub shedding: f64,
    pub greedy: f64,
    pub search: f64,
    pub ceiling: f64,
}

/// The time that the scheduler takes for a decision, in seconds.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct DecisionTimes {
    pub workers: usize,
    pub waiting: usize,
    pub tiny_jobs: bool,
    pub median: f64,
    pub most: f64,
    pub share_of_proving: f64,
}

/// A real run of jobs. Rates are hashes a second.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Replay {
    pub workers: usize,
    pub bundles: usize,
    pub forecast_error: f64,
    pub rate: f64,
    pub simulated_rate: f64,
}

/// Why a file holds no results.
#[derive(Debug, Error)]
pub enum FormatError {
    #[error("it is not the JSON that `proofhouse bench` writes")]
    Unreadable(#[from] serde_json::Error),
    #[error("it is in format {0}, and this Proofhouse reads format {VERSION}")]
    Version(u32),
    #[error("its row for {0} has no count or no time")]
    Empty(String),
}

impl Results {
    pub fn from_json(json: &str) -> Result<Self, FormatError> {
        #[derive(Deserialize)]
        struct Versioned {
            bench_version: u32,
        }
        let results: Self = match serde_json::from_str(json)? {
            Versioned { bench_version: VERSION } => serde_json::from_str(json)?,
            Versioned { bench_version } => return Err(FormatError::Version(bench_version)),
        };
        match results.rows.iter().find(|row| row.count == 0 || row.time.median <= 0.0) {
            Some(row) => Err(FormatError::Empty(row.name())),
            None => Ok(results),
        }
    }

    /// The quickest peer at this workload's verdicts.
    pub fn best_peer(&self, workload: &str) -> Option<&Row> {
        quickest(self.rows.iter().filter(|row| row.scope == Scope::Peer && row.workload == workload))
    }

    /// The cost of a million units. The price is for the whole machine, so a row for one core has no cost, nor one
    /// that was held to a fixed rate.
    pub fn cost_of_a_million(&self, row: &Row) -> Option<f64> {
        let is_flat_out = matches!(row.scope, Scope::Machine | Scope::Remote) && row.fixed_rate.is_none();
        let price = self.price_per_hour.filter(|_| is_flat_out)?;
        Some(price / 3600.0 * 1e6 * row.time.median)
    }

    /// The quickest row for a workload that used the whole machine.
    pub fn best_of_machine(&self, group: Group, workload: &str) -> Option<&Row> {
        let is_it = |row: &&Row| (row.scope, row.group, &*row.workload) == (Scope::Machine, group, workload);
        quickest(self.rows.iter().filter(is_it))
    }
}

fn quickest<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<&'a Row> {
    rows.min_by(|a, b| a.time.median.total_cmp(&b.time.median))
}

impl Row {
    /// Whether something else slowed most runs of a peer or of one core, which should all take about one time.
    pub fn is_disturbed(&self) -> bool {
        let Time { median, least, cpu, .. } = self.time;
        matches!(self.scope, Scope::Peer | Scope::OneCore) && (median > 1.15 * least || cpu < 0.9 * median)
    }

    /// The workload's name, as `--only` takes it.
    pub fn name(&self) -> String {
        format!("{}/{}", self.group, self.workload)
    }

    /// The bytes of evidence that the proof replaces.
    pub fn evidence_bytes(&self, proof: &Proof) -> f64 {
        let each = self.check_bytes - proof.claim_bytes as f64 / self.count as f64;
        // A difference of less than one digest is protobuf framing, not evidence.
        if each < size_of::<Digest>() as f64 { 0.0 } else { each * self.count as f64 }
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Verdicts => "verdicts",
            Self::Proofs => "proofs",
            Self::Service => "service",
        })
    }
}

/// A row of three runs, with a spread of 10% each way.
#[cfg(test)]
pub(crate) fn example_row(group: Group, workload: &str, scope: Scope, median: f64) -> Row {
    let time = Time { median, least: median * 0.9, most: median * 1.1, runs: 3, cpu: median, kernel: 0.0 };
    Row { group, workload: workload.into(), scope, count: 1, time, ..Row::default() }
}
