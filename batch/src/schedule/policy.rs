//! The ways of choosing a bundle. All have the same forecasts, and merge jobs by the same rule.

use super::decision::Considered;
use super::queue::Request;
use super::search::{account, most_visited, search};
use super::survey::Survey;
use super::table::{Seat, Table};

/// How the next bundle is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// A baseline: the oldest job that is likely to be in time leads.
    FirstCome,
    /// A baseline: the most urgent job leads.
    EarliestDeadline,
    /// A stronger one: the most urgent job that is likely to be in time leads.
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

/// The start of a bundle.
pub(super) struct Choice<'a> {
    /// With its lead first.
    pub jobs: Vec<&'a Request>,
    /// Other jobs may join them if they are this dense.
    pub least_density: f64,
    pub moves: Vec<Considered>,
}

impl<'a> Choice<'a> {
    pub fn led_by(lead: &'a Request, least_density: f64) -> Self {
        Self { jobs: vec![lead], least_density, moves: Vec::new() }
    }
}

impl Policy {
    /// Whether it looks at what jobs are worth, and so could starve some.
    pub(super) fn weighs_worth(self) -> bool {
        matches!(self, Self::Greedy | Self::Search { .. })
    }

    /// Nothing, if the first seat is to wait.
    pub(super) fn choose<'a>(
        self,
        survey: &'a Survey<'a>,
        seats: impl FnOnce() -> Vec<Seat<'a>>,
    ) -> Option<Choice<'a>> {
        let jobs = || survey.candidates.iter().map(|candidate| candidate.request);
        let likely = || survey.candidates.iter().filter(|it| it.is_safe).map(|candidate| candidate.request);
        let baseline = |lead: Option<&'a Request>| Some(Choice::led_by(lead.or_else(|| jobs().next_back())?, 0.0));
        let (table, jobs, moves) = match self {
            Self::FirstCome => return baseline(likely().min_by_key(|job| job.id)),
            Self::EarliestDeadline => return baseline(survey.most_urgent),
            Self::Shedding => return baseline(likely().next()),
            Self::Greedy => {
                let table = Table::new(survey, seats());
                let jobs = table.first_moves(1).first()?.jobs;
                (table, jobs, Vec::new())
            }
            Self::Search { width } => {
                let table = Table::new(survey, seats());
                let roots = search(&table, width);
                let (jobs, moves) = (roots[most_visited(&roots)?].played.jobs, account(&roots, &table, 0));
                (table, jobs, moves)
            }
        };
        (jobs != 0).then(|| Choice { jobs: table.requests(jobs).collect(), least_density: survey.price, moves })
    }
}
