//! A discrete-event simulation of workers around the real [`Scheduler`].

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::time::{Duration, Instant};

use proofhouse_prover::{Piece, Tree};
use rand::prelude::*;

use crate::schedule::{Assignment, Costs, OpenBundle, Outcome, Policy, Request, Scheduler, Work, WorkerStatus};

/// A simulated worker. The scheduler is told only its `initial_costs`.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// Its median times.
    pub costs: Costs,
    /// The costs that the scheduler assumes until it has measured this machine.
    pub initial_costs: Costs,
    /// The standard deviation of the logarithm of a bundle's time.
    pub noise: f64,
    /// The chance that a bundle fails, at some point along the way.
    pub failures: f64,
    /// When it becomes slower, and by what factor.
    pub slowdown: (f64, f64),
}

impl Machine {
    /// A machine that never fails or slows down. The scheduler at first assumes that it is one core.
    pub fn healthy(costs: Costs) -> Self {
        Self { costs, initial_costs: Costs::CORE, noise: 0.1, failures: 0.0, slowdown: (0.0, 1.0) }
    }

    fn prove(&self, work: Work, now: f64, random: &mut StdRng) -> (f64, Outcome) {
        let slower = if now < self.slowdown.0 { 1.0 } else { self.slowdown.1 };
        let seconds = self.costs.seconds(work) * slower * log_normal(self.noise, random);
        if random.random_bool(self.failures) {
            (seconds * random.random::<f64>(), Outcome::Failed)
        } else {
            (seconds, Outcome::Proved)
        }
    }
}

/// A factor whose median is 1, by the Box-Muller transform.
pub(super) fn log_normal(deviation: f64, random: &mut StdRng) -> f64 {
    let radius = 1.0 - random.random::<f64>();
    let angle = std::f64::consts::TAU * random.random::<f64>();
    (deviation * (-2.0 * radius.ln()).sqrt() * angle.cos()).exp()
}

/// One bundle of a run, or one piece of a bundle that has several.
#[derive(Clone, Debug, PartialEq)]
pub struct Bundle {
    /// Its machine's index.
    pub machine: usize,
    /// Its jobs.
    pub jobs: Vec<i64>,
    /// Which piece, if there are several.
    pub piece: Option<Piece>,
    /// When it was sealed.
    pub start: f64,
    /// What the scheduler expected it to take.
    pub forecast: f64,
    /// What it took.
    pub seconds: f64,
    /// How it ended.
    pub outcome: Outcome,
}

/// The result of a simulation.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The worth of all jobs.
    pub offered: f64,
    /// The worth of the jobs that were proved by their deadlines.
    pub on_time: f64,
    /// The bundles, in the order in which they were sealed.
    pub bundles: Vec<Bundle>,
    /// When the last one ended.
    pub end: f64,
    /// The real time that the scheduler took to decide, in all.
    pub deciding: Duration,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Finish { bundle: usize },
    Expiry { job: usize },
    Arrival { job: usize },
    Wake,
}

/// Runs until every job has been proved or has expired. A job's id is its place in `jobs`, and no time is negative.
pub fn simulate(machines: &[Machine], jobs: &[Request], policy: Policy, seed: u64) -> Run {
    let names = Vec::from_iter((0..machines.len()).map(|machine| machine.to_string()));
    let indices: BTreeMap<_, _> = names.iter().map(String::as_str).zip(0..).collect();
    // Each machine has its own generator, so that different policies see nearly the same random events.
    let mut seeds = StdRng::seed_from_u64(seed);
    let mut generators = Vec::from_iter(machines.iter().map(|_| StdRng::from_rng(&mut seeds)));
    let mut scheduler = Scheduler::new(policy);
    let status = |(name, machine): (&String, &Machine)| WorkerStatus {
        name: name[..].into(),
        initial_costs: machine.initial_costs,
        backlog: 0.0,
    };
    scheduler.set_workers(names.iter().zip(machines).map(status), 0.0);

    let at = |time: f64, event| Reverse((time.to_bits(), event));
    let mut events: BinaryHeap<_> = (0..jobs.len()).map(|job| at(jobs[job].arrived, Event::Arrival { job })).collect();
    let mut run = Run { offered: jobs.iter().map(|job| job.worth).sum(), ..Run::default() };
    let mut idle = machines.len();
    // The bundles of several leaves, by their first jobs.
    let mut open = BTreeMap::<i64, (OpenBundle<()>, Vec<i64>)>::new();
    while let Some(Reverse((time, event))) = events.pop() {
        let now = f64::from_bits(time);
        match event {
            Event::Arrival { job } => {
                scheduler.add(jobs[job].clone(), now);
                if jobs[job].due.is_finite() {
                    events.push(at(jobs[job].due.max(now), Event::Expiry { job }));
                }
            }
            Event::Expiry { job } => {
                if !open.contains_key(&(job as i64)) {
                    scheduler.expire(job as i64, now);
                }
                continue;
            }
            Event::Finish { bundle } => {
                let Bundle { machine, jobs: ref members, piece, outcome, .. } = run.bundles[bundle];
                scheduler.finish(&names[machine], outcome, now);
                let unfinished = piece.zip(open.get_mut(&members[0])).filter(|(piece, (bundle, _))| {
                    outcome != Outcome::Proved || *piece != Tree(bundle.leaves()[1]).top()
                });
                if let Some((piece, (bundle, _))) = unfinished {
                    bundle.finish(&mut scheduler, piece, (outcome == Outcome::Proved).then_some(()), now);
                } else {
                    open.remove(&members[0]);
                    for job in members.iter().map(|&job| &jobs[job as usize]).filter(|job| now < job.due) {
                        match outcome {
                            Outcome::Proved => run.on_time += job.worth,
                            _ => scheduler.add(job.clone(), now),
                        }
                    }
                }
                run.end = now;
                idle += 1;
                if scheduler.is_flagged(&names[machine]) || outcome != Outcome::Proved {
                    events.extend(scheduler.next_wake(now).map(|wake| at(wake, Event::Wake)));
                }
            }
            Event::Wake if events.peek().is_some_and(|next| *next == at(now, Event::Wake)) => continue,
            Event::Wake => events.extend(scheduler.next_wake(now).map(|wake| at(wake, Event::Wake))),
        }

        while idle > 0 {
            let started = Instant::now();
            let sealed = scheduler.decide(now, |_| true);
            run.deciding += started.elapsed();
            let Some(Assignment { worker, jobs: mut members, decision }) = sealed else { break };
            let whole = Request::merged(members.iter().map(|&job| jobs[job as usize].clone()));
            let (mut work, mut piece) = (whole.work, None);
            if work.leaves() > 1 || open.contains_key(&whole.id) {
                let opened = || (OpenBundle::new(whole, &vec![1.0; work.leaves()], []), members.clone());
                let (bundle, all) = open.entry(members[0]).or_insert_with(opened);
                let (taken, _) = bundle.take(&mut scheduler, &worker, now);
                (work, piece, members) = (bundle.work(taken), Some(taken), all.clone());
            }
            let machine = indices[&*worker];
            let (seconds, outcome) = machines[machine].prove(work, now, &mut generators[machine]);
            events.push(at(now + seconds, Event::Finish { bundle: run.bundles.len() }));
            let forecast = decision.seconds;
            run.bundles.push(Bundle { machine, jobs: members, piece, start: now, forecast, seconds, outcome });
            idle -= 1;
        }
    }
    run
}
