//! Fleets and loads to compare policies on.

use std::sync::Arc;

use rand::prelude::*;

use super::simulator::{Machine, Run, log_normal, simulate};
use crate::schedule::{Cost, Costs, Kind, Policy, Request, Work};

/// The seconds from one burst to the next.
const BURST_PERIOD: f64 = 150.0;
/// The share of each period that its burst lasts.
const BURST_DUTY_CYCLE: f64 = 0.1;
/// The share of jobs that arrive in bursts.
const BURST_SHARE: f64 = 0.8;

/// A fleet, and the jobs that come to it.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// Its name in reports.
    pub name: String,
    /// The fleet.
    pub machines: Vec<Machine>,
    /// The arriving work, as a multiple of what `cores` can prove.
    pub load: f64,
    /// The fleet's speed in cores, ignoring the fixed cost of bundles.
    pub cores: f64,
    /// Whether most jobs come in bursts.
    pub is_bursty: bool,
    /// The median seconds of a job on one core.
    pub job_seconds: f64,
    /// Whether jobs differ in worth.
    pub has_priorities: bool,
    /// For how long jobs arrive.
    pub seconds: f64,
}

impl Scenario {
    /// Steady arrivals of jobs of about half a second.
    pub fn new(name: &str, machines: Vec<Machine>, load: f64) -> Self {
        let cores = machines.iter().map(|machine| Costs::CORE.0[0].per_hash / machine.costs.0[0].per_hash).sum();
        let seconds = f64::clamp(12_000.0 / cores, 150.0, 3000.0);
        Self {
            name: name.into(),
            machines,
            load,
            cores,
            is_bursty: false,
            job_seconds: 0.5,
            has_priorities: true,
            seconds,
        }
    }

    /// Jobs for 16 feeds, of which some are much busier. Six in ten are settlements, three storage and one signatures;
    /// one in ten is exclusive. One in five is worth 3, and one in twenty 10. Each is due 2 to 60 seconds after twice
    /// its own time on one core.
    pub fn jobs(&self, seed: u64) -> Vec<Request> {
        let mut random = StdRng::seed_from_u64(seed);
        let feeds = Vec::from_iter((0..16).map(|feed| Arc::<str>::from(format!("feed-{feed}"))));
        let mean_seconds = self.job_seconds * 0.5_f64.exp();
        let count = (self.load * self.cores * self.seconds / mean_seconds) as usize;
        let mut arrivals = Vec::from_iter((0..count).map(|_| {
            let time = random.random_range(0.0..self.seconds);
            let is_in_burst = self.is_bursty && random.random_bool(BURST_SHARE);
            if is_in_burst { time - (time % BURST_PERIOD) * (1.0 - BURST_DUTY_CYCLE) } else { time }
        }));
        arrivals.sort_by(f64::total_cmp);
        let request = |(arrived, id)| {
            let kind = [Kind::Signatures, Kind::Trees, Kind::Trees, Kind::Trees].get(random.random_range(0..10));
            let kind = *kind.unwrap_or(&Kind::Chains);
            let seconds = self.job_seconds * log_normal(1.0, &mut random);
            let priority = [10.0, 3.0, 3.0, 3.0, 3.0].get(random.random_range(0..20)).filter(|_| self.has_priorities);
            Request {
                id,
                feed: feeds[(random.random::<f64>().powi(2) * feeds.len() as f64) as usize].clone(),
                work: Work::of(kind, (seconds / Costs::CORE.0[kind as usize].per_hash) as u64),
                worth: *priority.unwrap_or(&1.0),
                arrived,
                due: arrived + 2.0 * seconds + 2.0 * 30_f64.powf(random.random()),
                exclusive: random.random_bool(0.1),
            }
        };
        arrivals.into_iter().zip(0..).map(request).collect()
    }

    /// An upper bound on the worth that any policy could prove on time.
    pub fn ceiling(&self, seed: u64) -> f64 {
        super::ceiling::ceiling(&self.jobs(seed), self.cores)
    }

    /// The same seed gives every policy the same jobs.
    pub fn run(&self, policy: Policy, seed: u64) -> Run {
        simulate(&self.machines, &self.jobs(seed), policy, !seed)
    }
}

fn cores(count: usize) -> Vec<Machine> {
    vec![Machine::healthy(Costs::CORE); count]
}

/// Adds GPUs that are assumed to be 30 times as fast as a core, and to need 0.15 s more for each piece.
fn with_gpus(count: usize, mut machines: Vec<Machine>) -> Vec<Machine> {
    let costs = Costs(Costs::CORE.quicker(30.0).0.map(|cost| Cost { fixed: cost.fixed + 0.15, ..cost }));
    machines.extend(vec![Machine::healthy(costs); count]);
    machines
}

/// From one machine to 1,600.
pub fn scenarios() -> Vec<Scenario> {
    let bursty = |scenario| Scenario { is_bursty: true, ..scenario };
    let large = |scenario| Scenario { job_seconds: 5.0, ..scenario };
    let mut failing = cores(16);
    for (machine, failures) in failing.iter_mut().zip([0.9, 0.9, 0.3, 0.3]) {
        machine.failures = failures;
    }
    let mut misjudged = cores(16);
    for (index, machine) in misjudged.iter_mut().enumerate() {
        machine.noise = 0.5;
        machine.initial_costs = Costs::CORE.quicker([0.2, 5.0][index % 2]);
        machine.slowdown = (300.0, if index < 4 { 4.0 } else { 1.0 });
    }
    vec![
        Scenario::new("1 core, light", cores(1), 0.5),
        Scenario::new("1 core, steady", cores(1), 0.85),
        bursty(Scenario::new("1 core, bursts", cores(1), 0.85)),
        Scenario::new("1 core, overload", cores(1), 2.0),
        Scenario::new("16 cores, steady", cores(16), 0.9),
        bursty(Scenario::new("16 cores, bursts", cores(16), 0.85)),
        Scenario::new("16 cores, slight overload", cores(16), 1.2),
        Scenario::new("16 cores, overload", cores(16), 2.0),
        Scenario { seconds: 300.0, ..Scenario::new("16 cores, heavy overload", cores(16), 5.0) },
        Scenario { has_priorities: false, ..Scenario::new("16 cores, overload, equal worth", cores(16), 2.0) },
        Scenario { job_seconds: 0.05, seconds: 300.0, ..Scenario::new("2 cores, overload, tiny jobs", cores(2), 2.0) },
        Scenario::new("12 cores and 2 GPUs, steady", with_gpus(2, cores(12)), 0.6),
        bursty(Scenario::new("12 cores and 2 GPUs, bursts", with_gpus(2, cores(12)), 0.85)),
        Scenario::new("12 cores and 2 GPUs, overload", with_gpus(2, cores(12)), 2.0),
        Scenario::new("16 cores, 4 failing, steady", failing.clone(), 0.7),
        Scenario::new("16 cores, 4 failing, overload", failing, 2.0),
        Scenario::new("16 cores, wrong forecasts, steady", misjudged.clone(), 0.65),
        Scenario::new("16 cores, wrong forecasts, overload", misjudged, 2.0),
        large(Scenario::new("1,600 cores, steady", cores(1600), 0.9)),
        large(bursty(Scenario::new("1,600 cores, bursts", cores(1600), 0.85))),
        large(Scenario::new("1,600 cores, overload", cores(1600), 2.0)),
    ]
}

/// The same fleet and jobs with ever noisier machines, whose mean speed stays the same.
pub fn forecast_trials() -> Vec<Scenario> {
    let trial = |noise: f64| {
        let slower = (noise * noise / 2.0).exp();
        let costs =
            Costs(Costs::CORE.0.map(|cost| Cost { fixed: cost.fixed / slower, per_hash: cost.per_hash / slower }));
        let scenario = Scenario::new(&format!("4 cores, noise {noise}"), cores(4), 1.0);
        Scenario { machines: vec![Machine { noise, ..Machine::healthy(costs) }; 4], ..scenario }
    };
    [0.0, 0.1, 0.3, 0.6, 1.0].map(trial).into()
}
