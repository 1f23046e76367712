//! How long a decision takes with a long queue.

use std::collections::VecDeque;
use std::time::Instant;

use proofhouse_batch::schedule::{Costs, Outcome, Policy, Request, Scheduler, WorkerStatus};
use proofhouse_batch::simulation::{Machine, Scenario};

use super::seed::FIRST_SEED;
use crate::measure::size::RunSize;
use crate::measure::timing::median;
use crate::results::DecisionTimes;

const WAITING: usize = 10_000;

pub fn time(size: RunSize) -> Vec<DecisionTimes> {
    let decisions = size.pick([20, 500, 2000]);
    let queues = [(1, false), (16, false), (1600, false), (1, true)];
    queues.map(|(workers, tiny_jobs)| decide(workers, tiny_jobs, decisions)).into()
}

/// Times decisions on a queue that stays full: after each one, its jobs are queued again and the oldest bundle ends.
/// Tiny jobs are also exclusive, which is the worst case for a decision's time relative to its bundle's.
fn decide(workers: usize, tiny_jobs: bool, decisions: usize) -> DecisionTimes {
    let machines = vec![Machine::healthy(Costs::CORE); 100];
    let job_seconds = if tiny_jobs { 0.001 } else { 0.5 };
    let mut jobs =
        Scenario { job_seconds, seconds: 400.0 * job_seconds, ..Scenario::new("", machines, 1.0) }.jobs(FIRST_SEED);
    for job in &mut jobs {
        // No job expires, so every decision considers them all.
        *job = Request { arrived: 0.0, due: 1e4 + job.due, exclusive: job.exclusive || tiny_jobs, ..job.clone() };
    }
    let mut scheduler = Scheduler::new(Policy::default());
    let mut spare = VecDeque::from(jobs.clone());
    let status =
        |worker: usize| WorkerStatus { name: worker.to_string().into(), initial_costs: Costs::CORE, backlog: 0.0 };
    scheduler.set_workers((0..workers).map(status), 0.0);
    for job in spare.drain(..WAITING) {
        scheduler.add(job, 0.0);
    }

    let mut times = Vec::new();
    let mut proving = 0.0;
    let mut out = VecDeque::new();
    for _ in 0..decisions {
        let started = Instant::now();
        let sealed = scheduler.decide(0.0, |_| true).expect("a worker is free");
        times.push(started.elapsed().as_secs_f64());
        proving += sealed.decision.seconds;
        spare.extend(sealed.jobs.iter().map(|&job| jobs[job as usize].clone()));
        for job in spare.drain(..sealed.jobs.len()) {
            scheduler.add(job, 0.0);
        }
        out.push_back(sealed.worker);
        if out.len() == workers
            && let Some(worker) = out.pop_front()
        {
            scheduler.finish(&worker, Outcome::Abandoned, 0.0);
        }
    }
    let most = times.iter().copied().fold(0.0, f64::max);
    let share_of_proving = times.iter().sum::<f64>() / proving;
    DecisionTimes { workers, waiting: WAITING, tiny_jobs, median: median(times), most, share_of_proving }
}
