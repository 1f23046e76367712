//! The list of workloads, and the choice among them.

use thiserror::Error;

use super::error::Result;
use super::scheduler::SchedulerBenchmark;
use super::server::TargetServer;
use super::service::Meanwhile;
use super::setup::BenchSetup;
use super::size::RunSize;
use super::{data_root, file, jobs, proofs, pulse, service, verdicts};
use crate::results::{Group, Results};

/// Why the workloads that were asked for cannot be run.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum SelectionError {
    #[error("this run has no {pattern}. It has {}", .names.join(", "))]
    NoMatch { pattern: String, names: Vec<String> },
    #[error("to leave bundles on that server, name the workload in full, as in --only service/jobs")]
    WouldPublish,
}

/// One workload.
#[derive(Clone, Copy)]
pub struct Case(Kind);

#[derive(Clone, Copy)]
enum Kind {
    Verdicts(&'static verdicts::VerdictWorkload),
    File,
    Round,
    Transfers,
    DataRoot(&'static data_root::DataWorkload),
    Proofs(&'static proofs::ProofWorkload),
    Service(&'static service::ServiceWorkload),
    Jobs,
    Scheduler(SchedulerBenchmark),
}

impl Case {
    /// The workloads whose names contain one of `patterns`, or the default ones if there is no pattern.
    ///
    /// If the server `is_remote`, only workloads that use a server are chosen.
    pub fn select(size: RunSize, is_remote: bool, patterns: &[String]) -> Result<Vec<Self>, SelectionError> {
        let mut cases: Vec<_> = Self::all(size).filter(|case| !is_remote || case.needs_server()).collect();
        let names: Vec<_> = cases.iter().map(|case| case.name()).collect();
        let patterns: Vec<_> = patterns.iter().map(|pattern| pattern.trim().to_lowercase()).collect();
        if let Some(pattern) = patterns.iter().find(|&pattern| !names.iter().any(|name| name.contains(pattern))) {
            return Err(SelectionError::NoMatch { pattern: pattern.clone(), names });
        }
        cases.retain(|case| {
            if is_remote && case.burdens() {
                // Bundles stay on the server, so a remote one gets jobs only from workloads that are named in full.
                patterns.contains(&case.name())
            } else if patterns.is_empty() {
                case.runs_by_default(size)
            } else {
                patterns.iter().any(|pattern| case.name().contains(pattern))
            }
        });
        if cases.is_empty() { Err(SelectionError::WouldPublish) } else { Ok(cases) }
    }

    /// Every workload that a run of this size can have, in order.
    fn all(size: RunSize) -> impl Iterator<Item = Self> {
        let verdicts = verdicts::WORKLOADS.iter().map(Kind::Verdicts).chain([Kind::File]);
        let blobs = data_root::WORKLOADS.iter().filter(move |workload| workload.is_quick || size != RunSize::Quick);
        let pulses = [Kind::Round, Kind::Transfers].into_iter().filter(move |_| size != RunSize::Quick);
        let verdicts = verdicts.chain(blobs.map(Kind::DataRoot)).chain(pulses);
        let proofs =
            proofs::WORKLOADS.iter().filter(move |workload| !workload.bundle_sizes(size).is_empty()).map(Kind::Proofs);
        let service = service::WORKLOADS.iter().map(Kind::Service).chain([Kind::Jobs]);
        verdicts.chain(proofs).chain(service).chain(SchedulerBenchmark::ALL.map(Kind::Scheduler)).map(Self)
    }

    /// Its name, such as `verdicts/dual`.
    pub fn name(self) -> String {
        let (group, workload) = match self.0 {
            Kind::Verdicts(workload) => (Group::Verdicts, workload.name),
            Kind::DataRoot(workload) => (Group::Verdicts, workload.name),
            Kind::File => (Group::Verdicts, file::NAME),
            Kind::Round => (Group::Verdicts, pulse::ROUND),
            Kind::Transfers => (Group::Verdicts, pulse::TRANSFERS),
            Kind::Proofs(workload) => (Group::Proofs, workload.name),
            Kind::Service(workload) => (Group::Service, workload.name),
            Kind::Jobs => (Group::Service, jobs::NAME),
            Kind::Scheduler(benchmark) => return format!("scheduler/{}", benchmark.name()),
        };
        format!("{group}/{workload}")
    }

    /// The scheduler's workloads say little about a machine, so only a full run has them by default.
    fn runs_by_default(self, size: RunSize) -> bool {
        size == RunSize::Full || !matches!(self.0, Kind::Scheduler(_))
    }

    /// Whether it goes through gRPC.
    fn needs_server(self) -> bool {
        matches!(self.0, Kind::Service(_)) || self.burdens()
    }

    /// Whether it leaves bundles on its server, or floods it.
    fn burdens(self) -> bool {
        matches!(
            self.0,
            Kind::Jobs
                | Kind::Scheduler(SchedulerBenchmark::Replay)
                | Kind::Service(service::ServiceWorkload { meanwhile: Meanwhile::Proving | Meanwhile::Flooding, .. })
        )
    }

    /// Runs the workload and adds its figures to `results`. Most add a row for each peer and runner.
    pub fn measure(self, setup: &BenchSetup, server: &TargetServer, results: &mut Results) -> Result<()> {
        let rows = match self.0 {
            Kind::Verdicts(workload) => workload.measure(setup),
            Kind::DataRoot(workload) => workload.measure(setup),
            Kind::File => file::measure(setup),
            Kind::Round => pulse::round(setup),
            Kind::Transfers => pulse::transfers(setup),
            Kind::Proofs(workload) => workload.measure(setup),
            Kind::Service(workload) => Ok(vec![workload.measure(setup, server)?]),
            Kind::Jobs => Ok(vec![jobs::measure(setup, server)?]),
            Kind::Scheduler(benchmark) => return benchmark.measure(setup, server, &mut results.scheduler),
        };
        results.rows.extend(rows?);
        Ok(())
    }
}
