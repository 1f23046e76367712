//! Why a bundle was sealed. It is stored as JSON, so a new field needs a default.

use serde::{Deserialize, Serialize};

/// The scheduler's record of how it chose one bundle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// When it was made.
    pub at: f64,
    /// The rule that chose the bundle.
    pub rule: Rule,
    /// The worker that was given the bundle.
    pub worker: String,
    /// The bundle's feed.
    pub feed: String,
    /// The number of jobs in the bundle: those of the chosen move, and any others that could join them.
    pub jobs: u32,
    /// The piece that the worker was given, such as `leaf 3`, if the bundle has several.
    #[serde(default)]
    pub piece: Option<String>,
    /// The forecast proving time of the bundle, or of that piece.
    pub seconds: f64,
    /// The number of jobs that were waiting, including those of the bundle.
    pub waiting: u32,
    /// The least that a job had to be worth for each second of proving. It is 0 if the workers had time for every job.
    pub price: f64,
    /// The first moves of the search, with the greedy one first.
    pub moves: Vec<ConsideredMove>,
}

/// The rule that chose a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// The [`Policy`](super::Policy) chose it, which by default is the tree search.
    Search,
    /// Its first job, or that job's feed, had waited too long while others were served.
    Starvation,
    /// Every job was forecast to be late. All workers were idle, so one job was tried in case the forecast was wrong.
    Trial,
}

/// A move that the search considered: giving a bundle to a worker, or waiting for a faster worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConsideredMove {
    /// The worker that would get the bundle, or would be waited for.
    pub worker: String,
    /// The bundle's feed, or `None` if the move is to wait.
    pub feed: Option<String>,
    /// The number of jobs in the bundle.
    pub jobs: u32,
    /// The forecast time of the proof, or of the wait.
    pub seconds: f64,
    /// Worth × chance of finishing in time − price × seconds.
    pub gain: f64,
    /// How often the search visited this move.
    pub visits: u32,
    /// The total gain of the best plan found that includes this move.
    pub value: f64,
    /// Whether it was chosen.
    pub taken: bool,
    /// The moves that might follow one that was chosen.
    pub then: Vec<ConsideredMove>,
}
