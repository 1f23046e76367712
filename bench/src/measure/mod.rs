//! Running the workloads. Every output is held against the truth, and a wrong one ends the run.

mod checks;
mod file;
mod jobs;
mod peers;
mod proofs;
mod runner;
mod scheduler;
mod service;
mod timing;
mod traffic;
mod verdicts;

use proofhouse_prover::ProveError;
use proofhouse_prover::deal::DealError;
use thiserror::Error;

pub use self::runner::Runner;
use self::scheduler::Study;
pub use self::service::Server;
use self::timing::Pace;
use crate::results::{Group, Results, Scope};

/// How much a run does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// Small inputs and few runs.
    Quick,
    /// Enough to compare machines.
    Standard,
    /// Longer runs, and proofs of every kind over a range of sizes.
    Full,
}

/// Why a run stops.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum MeasureError {
    #[error("{0} gave a wrong result")]
    Wrong(String),
    #[error("{0} faulted, so the CPU did its work")]
    Faulted(String),
    #[error("the server {0}")]
    Server(String),
    #[error(transparent)]
    Prove(#[from] ProveError),
    #[error(transparent)]
    Deal(#[from] DealError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

type Result<T, E = MeasureError> = std::result::Result<T, E>;

/// What the workloads run on.
pub struct Rig {
    /// How much is done.
    pub size: Size,
    /// Those on one core come first, the slowest first. There is at least one of them.
    pub runners: Vec<Runner>,
    /// Inputs for the whole machine are this many times those for one core.
    pub width: usize,
    /// The memory for proving.
    pub proving_bytes: u64,
    /// Has the allocator give back what is free, so that a row's memory is its own.
    pub release_memory: fn(),
}

/// One workload.
#[derive(Clone, Copy)]
pub struct Case(Kind);

#[derive(Clone, Copy)]
enum Kind {
    Verdicts(&'static verdicts::Subject),
    File,
    Proofs(&'static proofs::Ladder),
    Load(&'static service::Load),
    Jobs,
    Scheduler(Study),
}

impl Case {
    /// Every workload that a run of this size can have, in order.
    pub fn all(size: Size) -> impl Iterator<Item = Self> {
        let verdicts = verdicts::SUBJECTS.iter().map(Kind::Verdicts).chain([Kind::File]);
        let proofs = proofs::LADDERS.iter().filter(move |ladder| !ladder.rungs(size).is_empty()).map(Kind::Proofs);
        let service = service::LOADS.iter().map(Kind::Load).chain([Kind::Jobs]);
        verdicts.chain(proofs).chain(service).chain(Study::ALL.map(Kind::Scheduler)).map(Self)
    }

    /// Such as `verdicts/dual`.
    pub fn name(self) -> String {
        let (group, workload) = match self.0 {
            Kind::Verdicts(subject) => (Group::Verdicts, subject.name),
            Kind::File => (Group::Verdicts, file::NAME),
            Kind::Proofs(ladder) => (Group::Proofs, ladder.name),
            Kind::Load(load) => (Group::Service, load.name),
            Kind::Jobs => (Group::Service, jobs::NAME),
            Kind::Scheduler(study) => return format!("scheduler/{}", study.name()),
        };
        format!("{group}/{workload}")
    }

    /// Whether a run of this size has it without being asked. The scheduler's say little about a machine.
    pub fn is_usual(self, size: Size) -> bool {
        size == Size::Full || !matches!(self.0, Kind::Scheduler(_))
    }

    /// Whether it goes through gRPC.
    pub fn needs_server(self) -> bool {
        matches!(self.0, Kind::Load(_)) || self.publishes()
    }

    /// Whether it leaves bundles on its server.
    pub fn publishes(self) -> bool {
        matches!(
            self.0,
            Kind::Jobs | Kind::Scheduler(Study::Replay) | Kind::Load(service::Load { beside_proofs: true, .. })
        )
    }

    /// Adds its figures: for most, a row for each peer and runner that does it.
    pub fn measure(self, rig: &Rig, server: &Server, results: &mut Results) -> Result<()> {
        let rows = match self.0 {
            Kind::Verdicts(subject) => subject.measure(rig),
            Kind::File => file::measure(rig),
            Kind::Proofs(ladder) => ladder.measure(rig),
            Kind::Load(load) => Ok(vec![load.measure(rig, server)?]),
            Kind::Jobs => Ok(vec![jobs::measure(rig, server)?]),
            Kind::Scheduler(study) => return study.measure(rig, server, &mut results.scheduler),
        };
        rows.map(|rows| results.rows.extend(rows))
    }
}

impl Size {
    /// Its name in the results.
    pub fn name(self) -> &'static str {
        self.pick(["quick", "standard", "full"])
    }

    fn pick<T: Copy>(self, choices: [T; 3]) -> T {
        choices[self as usize]
    }

    fn pace(self) -> Pace {
        self.pick([Pace::new(0.03, 0.4), Pace::new(0.15, 3.0), Pace::new(0.4, 45.0)])
    }
}

impl Rig {
    /// The best backend on one core: what a validator and the peers run on.
    fn one_core(&self) -> &Runner {
        self.runners.iter().rfind(|runner| runner.scope == Scope::OneCore).expect("a rig has a runner on one core")
    }
}

fn expect_right(right: bool, who: &str) -> Result<()> {
    if right { Ok(()) } else { Err(MeasureError::Wrong(who.into())) }
}
