//! The scheduler: its policies in simulation, the time of a decision, and a real run beside its forecasts.

mod decisions;
mod policies;
mod replay;

use super::{Result, Rig, Server};
use crate::results::Scheduling;

/// The scheduler was tuned on seed 1.
const FIRST_SEED: u64 = 101;

/// One measurement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Study {
    Policies,
    Decisions,
    Replay,
}

impl Study {
    pub const ALL: [Self; 3] = [Self::Policies, Self::Decisions, Self::Replay];

    pub fn name(self) -> &'static str {
        ["policies", "decisions", "replay"][self as usize]
    }

    pub fn measure(self, rig: &Rig, server: &Server, results: &mut Scheduling) -> Result<()> {
        match self {
            Self::Policies => results.policies = policies::compare(rig.size),
            Self::Decisions => results.decisions = decisions::time(rig.size),
            Self::Replay => results.replay = Some(replay::measure(rig.size, server)?),
        }
        Ok(())
    }
}
