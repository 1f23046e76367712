//! The scheduler's tables.

use super::Table;
use super::units::{figure, seconds, whole};
use crate::results::{DecisionTimes, PolicyComparison, Replay, Scheduling};

pub(super) fn tables(results: &Scheduling) -> [Table; 3] {
    let header = [
        "Scenario",
        "Load",
        "First come",
        "EDF",
        "Shedding EDF",
        "Greedy",
        "Search",
        "Ceiling",
        "Search over shedding",
    ];
    let policies =
        Table::new("Worth that each policy proves on time", &header, results.policies.iter().map(policy_row))
            .with_note("In simulation, as a percentage of all worth. EDF takes the earliest deadline.");
    let header = ["Workers", "Waiting", "Median", "Most", "Of the bundles' forecast time"];
    let decisions = Table::new("The time of a decision", &header, results.decisions.iter().map(decision_row))
        .with_note("On one core, with a queue that stays full.");
    let header = ["Workers", "Bundles", "Forecasts' median error", "Hashes a second", "Simulated"];
    let replay = Table::new("A real run, its forecasts and its simulation", &header, results.replay.iter().map(replay))
        .with_note("Other jobs first warm the forecasts and calibrate the simulator.");
    [policies, decisions, replay]
}

fn gain(ratio: f64) -> String {
    // Adding zero turns a −0 into 0.
    format!("{:+.1}%", (1000.0 * (ratio - 1.0)).round() / 10.0 + 0.0)
}

fn policy_row(it: &PolicyComparison) -> Vec<String> {
    let shares = [it.first_come, it.earliest_deadline, it.shedding, it.greedy, it.search, it.ceiling];
    let shares = shares.map(|share| format!("{:.1}", 100.0 * share));
    [&[it.scenario.clone(), it.load.to_string()][..], &shares, &[gain(it.search / it.shedding)]].concat()
}

fn decision_row(it: &DecisionTimes) -> Vec<String> {
    let jobs = if it.tiny_jobs { "tiny, exclusive jobs" } else { "jobs" };
    let waiting = format!("{} {jobs}", whole(it.waiting as f64));
    let share = format!("{:.3}%", 100.0 * it.share_of_proving);
    vec![whole(it.workers as f64), waiting, seconds(it.median), seconds(it.most), share]
}

fn replay(it: &Replay) -> Vec<String> {
    let simulated = format!("{}: {}", figure(it.simulated_rate), gain(it.simulated_rate / it.rate));
    let error = format!("{:.1}%", 100.0 * it.forecast_error);
    vec![it.workers.to_string(), it.bundles.to_string(), error, figure(it.rate), simulated]
}
