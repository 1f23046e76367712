//! The scheduler: its policies in simulation, the time of a decision, and a real run beside its forecasts.

mod decisions;
mod policies;
mod replay;
mod seed;

use super::error::Result;
use super::server::TargetServer;
use super::setup::BenchSetup;
use crate::results::Scheduling;

/// One of the scheduler's benchmarks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SchedulerBenchmark {
    Policies,
    Decisions,
    Replay,
}

impl SchedulerBenchmark {
    pub const ALL: [Self; 3] = [Self::Policies, Self::Decisions, Self::Replay];

    pub fn name(self) -> &'static str {
        ["policies", "decisions", "replay"][self as usize]
    }

    pub fn measure(self, setup: &BenchSetup, server: &TargetServer, results: &mut Scheduling) -> Result<()> {
        match self {
            Self::Policies => results.policies = policies::compare(setup.size),
            Self::Decisions => results.decisions = decisions::time(setup.size),
            Self::Replay => results.replay = Some(replay::measure(setup.size, server)?),
        }
        Ok(())
    }
}
