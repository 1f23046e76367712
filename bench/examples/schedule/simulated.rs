//! What needs no server.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Instant;

use proofhouse_batch::schedule::{Costs, Outcome, Policy, Presence, Request, Scheduler};
use proofhouse_batch::simulation::{Machine, Scenario, forecast_trials, scenarios};

use crate::quantile;

/// Prints a Markdown table: the share of all worth that each policy proved on time.
pub fn compare(seeds: Range<u64>, only: &str) {
    let policies = [Policy::FirstCome, Policy::EarliestDeadline, Policy::Shedding, Policy::Greedy, Policy::default()];
    println!(
        "| Scenario | Load | First come | EDF | Shedding EDF | Greedy | Search | Ceiling | Over EDF | Over shedding | Deciding |"
    );
    println!("|{}", "---|".repeat(11));
    for scenario in scenarios().into_iter().chain(forecast_trials()).filter(|scenario| scenario.name.contains(only)) {
        let runs = policies.map(|policy| Vec::from_iter(seeds.clone().map(|seed| scenario.run(policy, seed))));
        let [.., searched] = &runs;
        let offered: f64 = searched.iter().map(|run| run.offered).sum();
        let shares = runs.each_ref().map(|runs| 100.0 * runs.iter().map(|run| run.on_time).sum::<f64>() / offered);
        let ceiling = 100.0 * seeds.clone().map(|seed| scenario.ceiling(seed)).sum::<f64>() / offered;
        let deciding: f64 = searched.iter().map(|run| run.deciding.as_secs_f64()).sum();
        let proving: f64 = searched.iter().flat_map(|run| &run.bundles).map(|bundle| bundle.seconds).sum();
        let [_, plain, shedding, _, search] = shares;
        println!(
            "| {} | {} | {} | {ceiling:.1} | {:+.1}% | {:+.1}% | {:.3}% |",
            scenario.name,
            scenario.load,
            shares.map(|share| format!("{share:.1}")).join(" | "),
            100.0 * (search / plain - 1.0),
            100.0 * (search / shedding - 1.0),
            100.0 * deciding / proving,
        );
    }
}

/// Each bundle's jobs are queued again, and the bundle that has been out longest ends, so the queue stays full.
pub fn decide(seed: u64) {
    const WAITING: usize = 10_000;
    const DECISIONS: usize = 2000;
    println!("| Workers | Jobs | Median | 99% | Most | Of proving time |\n|{}", "---|".repeat(6));
    for (workers, job_seconds, all_exclusive) in
        [(1, 0.5, false), (16, 0.5, false), (1600, 0.5, false), (1, 0.001, true)]
    {
        let machines = vec![Machine::sound(Costs::CORE); 100];
        let mut jobs =
            Scenario { job_seconds, seconds: 400.0 * job_seconds, ..Scenario::new("", machines, 1.0) }.jobs(seed);
        for job in &mut jobs {
            // None expires, so that all are weighed every time.
            *job =
                Request { arrived: 0.0, due: 1e4 + job.due, exclusive: job.exclusive || all_exclusive, ..job.clone() };
        }
        let (mut scheduler, mut spare, mut out) =
            (Scheduler::new(Policy::default()), VecDeque::from(jobs.clone()), VecDeque::new());
        let presence = |worker: usize| Presence { name: worker.to_string().into(), guess: Costs::CORE, backlog: 0.0 };
        scheduler.attend((0..workers).map(presence), 0.0);
        spare.drain(..WAITING).for_each(|job| scheduler.add(job, 0.0));
        let (mut times, mut proving) = (Vec::new(), 0.0);
        for _ in 0..DECISIONS {
            let started = Instant::now();
            let sealed = scheduler.decide(0.0, |_| true).expect("a worker is free");
            times.push(1e3 * started.elapsed().as_secs_f64());
            proving += 1e3 * sealed.decision.seconds;
            spare.extend(sealed.jobs.iter().map(|&job| jobs[job as usize].clone()));
            spare.drain(..sealed.jobs.len()).for_each(|job| scheduler.add(job, 0.0));
            out.push_back(sealed.worker);
            if out.len() == workers {
                out.pop_front().into_iter().for_each(|worker| scheduler.finish(&worker, Outcome::Abandoned, 0.0));
            }
        }
        let [median, slow, most] = [0.5, 0.99, 1.0].map(|share| quantile(times.clone(), share));
        let (kind, share) =
            (if all_exclusive { "tiny and exclusive" } else { "mixed" }, times.iter().sum::<f64>() / proving);
        println!("| {workers} | {kind} | {median:.2} ms | {slow:.2} ms | {most:.2} ms | {:.2}% |", 100.0 * share);
    }
}
