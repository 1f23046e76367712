//! The ways of choosing a bundle. All have the same forecasts, and merge jobs by the same rule.

use super::decision::ConsideredMove;
use super::model::{SearchModel, WorkerSlot};
use super::queue::Request;
use super::search::{explain, most_visited, search};
use super::snapshot::QueueSnapshot;

/// How the next bundle is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// A baseline: starts the bundle with the oldest job that is likely to be in time.
    FirstCome,
    /// A baseline: starts the bundle with the most urgent job.
    EarliestDeadline,
    /// A stronger baseline: starts the bundle with the most urgent job that is likely to be in time.
    Shedding,
    /// The bundle with the highest expected gain.
    Greedy,
    /// The most visited first move of a tree search.
    Search {
        /// `K`: how many moves are proposed at each step.
        width: usize,
    },
}

impl Default for Policy {
    /// The one that delivers most in simulation.
    fn default() -> Self {
        Self::Search { width: 6 }
    }
}

/// The jobs that a policy chose to start a bundle with.
pub(super) struct Choice<'a> {
    /// Never empty. The first is the bundle's *lead*, whose feed the others share.
    pub jobs: Vec<&'a Request>,
    /// Other jobs may join the bundle if they have at least this density.
    pub min_density: f64,
    pub moves: Vec<ConsideredMove>,
}

impl<'a> Choice<'a> {
    pub fn led_by(lead: &'a Request, min_density: f64) -> Self {
        Self { jobs: vec![lead], min_density, moves: Vec::new() }
    }
}

impl Policy {
    /// Whether it looks at what jobs are worth, and so could starve some.
    pub(super) fn weighs_worth(self) -> bool {
        matches!(self, Self::Greedy | Self::Search { .. })
    }

    /// Returns `None` if the worker should wait.
    pub(super) fn choose<'a>(
        self,
        snapshot: &'a QueueSnapshot<'a>,
        slots: impl FnOnce() -> Vec<WorkerSlot<'a>>,
    ) -> Option<Choice<'a>> {
        let jobs = || snapshot.candidates.iter().map(|candidate| candidate.request);
        let likely = || snapshot.candidates.iter().filter(|it| it.is_safe).map(|candidate| candidate.request);
        let baseline = |lead: Option<&'a Request>| Some(Choice::led_by(lead.or_else(|| jobs().next_back())?, 0.0));
        let (model, jobs, moves) = match self {
            Self::FirstCome => return baseline(likely().min_by_key(|job| job.id)),
            Self::EarliestDeadline => return baseline(snapshot.most_urgent),
            Self::Shedding => return baseline(likely().next()),
            Self::Greedy => {
                let model = SearchModel::new(snapshot, slots());
                let jobs = model.first_moves(1).first()?.jobs;
                (model, jobs, Vec::new())
            }
            Self::Search { width } => {
                let model = SearchModel::new(snapshot, slots());
                let roots = search(&model, width);
                let jobs = roots[most_visited(&roots)?].played.jobs;
                let moves = explain(&roots, &model, 0);
                (model, jobs, moves)
            }
        };
        (jobs != 0).then(|| Choice { jobs: model.requests(jobs).collect(), min_density: snapshot.price, moves })
    }
}
