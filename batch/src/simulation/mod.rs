//! Runs the [scheduler](crate::schedule) on simulated machines, in simulated time.

mod ceiling;
mod scenarios;
mod simulator;
mod tree;

pub use self::scenarios::{Scenario, forecast_trials, scenarios};
pub use self::simulator::{Bundle, Machine, Run, simulate};
pub use self::tree::{TreeRun, run_tree, workers_for};
