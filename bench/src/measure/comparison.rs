//! Timing peers and our own runners on one workload. They take turns, so that a shared host's drift slows all alike.

use std::time::Instant;

use super::error::Result;
use super::runner::Runner;
use super::setup::BenchSetup;
use super::timing::{RunTime, summarize};
use crate::results::{Row, Scope};

/// The GPU kernel that does most of a check's work, and how many results it gives for one.
#[derive(Clone, Copy)]
pub struct MainKernel(pub &'static str, pub u64);

pub const WALKS: MainKernel = MainKernel("walks", 1);
pub const LEAVES: MainKernel = MainKernel("leaves", 4);
pub const LATTICE: MainKernel = MainKernel("ML-DSA-44", 1);
pub const HASH_BASED: MainKernel = MainKernel("SLH-DSA-SHA2-128f", 1);

impl MainKernel {
    /// The fraction of `checks` that a device's `results` account for.
    pub fn share(self, results: u64, checks: u64) -> f64 {
        (results as f64 / (self.1 * checks).max(1) as f64).min(1.0)
    }
}

pub struct Comparison<'a> {
    setup: &'a BenchSetup,
    kernel: MainKernel,
    entrants: Vec<Entrant<'a>>,
}

struct Entrant<'a> {
    row: Row,
    runner: &'a Runner,
    /// Returns the time of one run, and how many checks it had for the kernel.
    run: Box<dyn Fn() -> Result<(RunTime, u64)> + Sync + 'a>,
    run_times: Vec<RunTime>,
    /// With set-up and checking.
    seconds: f64,
    checks: u64,
    device_results: u64,
}

impl<'a> Comparison<'a> {
    pub fn new(setup: &'a BenchSetup, kernel: MainKernel) -> Self {
        Self { setup, kernel, entrants: Vec::new() }
    }

    /// A run is the template's `count` of units.
    pub fn add_peer(&mut self, name: &str, template: Row, run: impl Fn() -> Result<RunTime> + Sync + 'a) {
        let row = Row { runner: name.into(), scope: Scope::Peer, ..template };
        self.enter(row, self.setup.one_core(), move || Ok((run()?, 0)));
    }

    /// The same, where a run also returns how many checks it had for the kernel.
    pub fn add(&mut self, runner: &'a Runner, template: Row, run: impl Fn() -> Result<(RunTime, u64)> + Sync + 'a) {
        self.enter(Row { runner: runner.name.clone(), scope: runner.scope, ..template }, runner, run);
    }

    fn enter(&mut self, row: Row, runner: &'a Runner, run: impl Fn() -> Result<(RunTime, u64)> + Sync + 'a) {
        let (run_times, seconds, checks, device_results) = Default::default();
        self.entrants.push(Entrant { row, runner, run: Box::new(run), run_times, seconds, checks, device_results });
    }

    /// Whoever has had the least time runs next, until each has had its budget.
    pub fn rows(mut self) -> Result<Vec<Row>> {
        let budget = self.setup.size.budget();
        while let Some(next) = (self.entrants.iter_mut())
            .filter(|entrant| !budget.is_spent(entrant.run_times.len(), entrant.seconds))
            .min_by(|a, b| a.seconds.total_cmp(&b.seconds))
        {
            let started = Instant::now();
            let ((run_time, checks), devices) = next.runner.run(self.kernel.0, &next.run)?;
            next.run_times.push(run_time.per(next.row.count));
            next.seconds += started.elapsed().as_secs_f64();
            next.checks += checks;
            next.device_results += devices.results;
        }
        let row = |Entrant { row, run_times, checks, device_results, .. }| Row {
            time: summarize(&run_times),
            device_share: self.kernel.share(device_results, checks),
            ..row
        };
        Ok(self.entrants.into_iter().map(row).collect())
    }
}
