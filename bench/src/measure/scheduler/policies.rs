//! Every policy on the same simulated fleets and jobs. No figure here depends on the machine.

use proofhouse_batch::schedule::Policy;
use proofhouse_batch::simulation::{Scenario, forecast_trials, scenarios};
use rayon::prelude::*;

use super::seed::FIRST_SEED;
use crate::measure::size::RunSize;
use crate::results::PolicyComparison;

pub fn compare(size: RunSize) -> Vec<PolicyComparison> {
    let (seeds, most_machines) = size.pick([(1, 2), (1, 16), (3, usize::MAX)]);
    let all = scenarios().into_iter().chain(forecast_trials()).filter(|it| it.machines.len() <= most_machines);
    Vec::from_iter(all).into_par_iter().with_max_len(1).map(|scenario| compare_on(&scenario, seeds)).collect()
}

fn compare_on(scenario: &Scenario, seeds: u64) -> PolicyComparison {
    let total = |worth: &(dyn Fn(u64) -> f64 + Sync)| -> f64 {
        Vec::from_par_iter((FIRST_SEED..FIRST_SEED + seeds).into_par_iter().map(worth)).into_iter().sum()
    };
    let offered = total(&|seed| scenario.jobs(seed).iter().map(|job| job.worth).sum());
    let on_time = |policy| total(&|seed| scenario.run(policy, seed).on_time) / offered;
    PolicyComparison {
        scenario: scenario.name.clone(),
        load: scenario.load,
        first_come: on_time(Policy::FirstCome),
        earliest_deadline: on_time(Policy::EarliestDeadline),
        shedding: on_time(Policy::Shedding),
        greedy: on_time(Policy::Greedy),
        search: on_time(Policy::default()),
        ceiling: total(&|seed| scenario.ceiling(seed)) / offered,
    }
}
