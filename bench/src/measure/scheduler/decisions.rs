//! How long a decision takes with a long queue.

use std::collections::VecDeque;
use std::time::Instant;

use proofhouse_batch::schedule::{Costs, Outcome, Policy, Presence, Request, Scheduler};
use proofhouse_batch::simulation::{Machine, Scenario};

use super::FIRST_SEED;
use crate::measure::Size;
use crate::measure::timing::median;
use crate::results::Deciding;

const WAITING: usize = 10_000;

pub fn time(size: Size) -> Vec<Deciding> {
    let decisions = size.pick([20, 500, 2000]);
    let queues = [(1, false), (16, false), (1600, false), (1, true)];
    queues.map(|(workers, tiny_jobs)| decide(workers, tiny_jobs, decisions)).into()
}

/// Each bundle's jobs are queued again, and the bundle that has been out longest ends, so the queue stays full. Tiny jobs
/// are also exclusive, which makes each decision the most costly that it can be beside its bundle.
fn decide(workers: usize, tiny_jobs: bool, decisions: usize) -> Deciding {
    let (machines, job_seconds) = (vec![Machine::sound(Costs::CORE); 100], if tiny_jobs { 0.001 } else { 0.5 });
    let mut jobs =
        Scenario { job_seconds, seconds: 400.0 * job_seconds, ..Scenario::new("", machines, 1.0) }.jobs(FIRST_SEED);
    for job in &mut jobs {
        // None expires, so that all are weighed every time.
        *job = Request { arrived: 0.0, due: 1e4 + job.due, exclusive: job.exclusive || tiny_jobs, ..job.clone() };
    }
    let (mut scheduler, mut spare) = (Scheduler::new(Policy::default()), VecDeque::from(jobs.clone()));
    let presence = |worker: usize| Presence { name: worker.to_string().into(), guess: Costs::CORE, backlog: 0.0 };
    scheduler.attend((0..workers).map(presence), 0.0);
    spare.drain(..WAITING).for_each(|job| scheduler.add(job, 0.0));

    let (mut times, mut proving, mut out) = (Vec::new(), 0.0, VecDeque::new());
    for _ in 0..decisions {
        let started = Instant::now();
        let sealed = scheduler.decide(0.0, |_| true).expect("a worker is free");
        times.push(started.elapsed().as_secs_f64());
        proving += sealed.decision.seconds;
        spare.extend(sealed.jobs.iter().map(|&job| jobs[job as usize].clone()));
        spare.drain(..sealed.jobs.len()).for_each(|job| scheduler.add(job, 0.0));
        out.push_back(sealed.worker);
        if out.len() == workers {
            out.pop_front().into_iter().for_each(|worker| scheduler.finish(&worker, Outcome::Abandoned, 0.0));
        }
    }
    let (most, share_of_proving) = (times.iter().copied().fold(0.0, f64::max), times.iter().sum::<f64>() / proving);
    Deciding { workers, waiting: WAITING, tiny_jobs, median: median(times), most, share_of_proving }
}
