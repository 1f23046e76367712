//! Why a bundle was sealed. It is stored as JSON, so a change here needs a migration.

use serde::{Deserialize, Serialize};

/// The sealing of one bundle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// When it was made.
    pub at: f64,
    /// What settled it.
    pub rule: Rule,
    /// Who got the bundle.
    pub worker: String,
    /// The bundle's feed.
    pub feed: String,
    /// The bundle's jobs: those of the move taken, and any beyond the search's view that could join them.
    pub jobs: u32,
    /// The forecast of its time.
    pub seconds: f64,
    /// The jobs that were waiting.
    pub waiting: u32,
    /// The worth that a second of the worker's time had to earn.
    pub price: f64,
    /// The first moves of the search, with the greedy one first.
    pub moves: Vec<Considered>,
}

/// What settled a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// The search, or with no search the ranking.
    Search,
    /// Its leading job, or its feed, had been passed over for too long.
    Starvation,
    /// No job seemed possible in time, but every worker was idle, and forecasts are only corrected by trying.
    Trial,
}

/// A move in the tree of a search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Considered {
    /// Who would get the bundle, or would be waited for.
    pub worker: String,
    /// The bundle's feed. Waiting has none.
    pub feed: Option<String>,
    /// The bundle's jobs.
    pub jobs: u32,
    /// The forecast of its time.
    pub seconds: f64,
    /// Worth times the chance of finishing in time, less the price of that time.
    pub gain: f64,
    /// How often the search went through it.
    pub visits: u32,
    /// The gain of the best plan found that has it.
    pub value: f64,
    /// Whether it was chosen.
    pub taken: bool,
    /// The moves that might follow one that was chosen.
    pub then: Vec<Considered>,
}
