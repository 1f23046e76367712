//! Measuring the time and memory that work takes, and summarizing several runs.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use proofhouse_hardware::machine;

use super::error::Result;
use crate::results::Time;

/// The fewest runs that have a median and a spread.
pub const RUNS: usize = 3;

/// The wall-clock, CPU and system time of one run, in seconds.
#[derive(Clone, Copy)]
pub struct RunTime {
    pub clock: f64,
    cpu: f64,
    kernel: f64,
}

/// How long to go on repeating something.
#[derive(Clone, Copy)]
pub struct TimeBudget {
    least_seconds: f64,
    /// After this long, repetition stops even with fewer than [`RUNS`] runs.
    most_seconds: f64,
}

impl RunTime {
    pub fn of<T>(work: impl FnOnce() -> T) -> (T, Self) {
        let kernel_seconds = || machine::kernel_seconds().unwrap_or(0.0);
        let kernel = kernel_seconds();
        let cpu = ProcessTime::now();
        let started = Instant::now();
        let result = work();
        let clock = started.elapsed().as_secs_f64();
        let cpu = cpu.elapsed().as_secs_f64();
        (result, Self { clock, cpu, kernel: kernel_seconds() - kernel })
    }

    pub fn without_cpu(self, cpu: Duration) -> Self {
        Self { cpu: (self.cpu - cpu.as_secs_f64()).max(0.0), ..self }
    }

    /// The time per unit, for a run of `count` units.
    pub fn per(self, count: u64) -> Self {
        let count = count as f64;
        Self { clock: self.clock / count, cpu: self.cpu / count, kernel: self.kernel / count }
    }
}

impl TimeBudget {
    pub const fn new(least_seconds: f64, most_seconds: f64) -> Self {
        Self { least_seconds, most_seconds }
    }

    /// A shorter budget, for secondary figures.
    pub fn shortened(self) -> Self {
        Self { least_seconds: self.least_seconds / 3.0, ..self }
    }

    pub fn is_spent(self, runs: usize, seconds: f64) -> bool {
        runs > 0 && seconds >= if runs < RUNS { self.most_seconds } else { self.least_seconds }
    }

    /// Repeats a run of `count` units. Only the time that `run` returns is counted, so it may do set-up and checking.
    pub fn time(self, count: u64, mut run: impl FnMut() -> Result<RunTime>) -> Result<Time> {
        let started = Instant::now();
        let mut run_times = Vec::new();
        loop {
            run_times.push(run()?.per(count));
            if self.is_spent(run_times.len(), started.elapsed().as_secs_f64()) {
                return Ok(summarize(&run_times));
            }
        }
    }
}

/// The first run has cold caches and fresh memory, so it is left out if enough others remain.
pub fn summarize(run_times: &[RunTime]) -> Time {
    let warm = usize::from(run_times.len() > RUNS);
    let run_times = &run_times[warm..];
    let runs = run_times.len();
    let clocks = run_times.iter().map(|run_time| run_time.clock);
    let mean = |part: fn(&RunTime) -> f64| run_times.iter().map(part).sum::<f64>() / runs as f64;
    Time {
        median: median(clocks.clone().collect()),
        least: clocks.clone().fold(f64::INFINITY, f64::min),
        most: clocks.fold(0.0, f64::max),
        runs,
        cpu: mean(|run_time| run_time.cpu),
        kernel: mean(|run_time| run_time.kernel),
    }
}

/// The median of at least one value.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
}

/// The work's result, and the most memory that the process held meanwhile.
pub fn with_peak_memory<T>(work: impl FnOnce() -> T) -> (T, u64) {
    let (working, ended) = mpsc::channel::<()>();
    let watcher = std::thread::spawn(move || {
        let mut resident = machine::resident_gauge();
        let mut peak = resident();
        while ended.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout) {
            peak = peak.max(resident());
        }
        peak
    });
    let result = work();
    drop(working);
    (result, watcher.join().expect("the watcher only reads"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(seconds: &[f64]) -> Time {
        summarize(&Vec::from_iter(seconds.iter().map(|&clock| RunTime { clock, cpu: clock / 2.0, kernel: 1.0 })))
    }

    #[test]
    fn the_cold_run_is_left_out_if_enough_others_remain() {
        let cold = Time { median: 2.0, least: 1.0, most: 9.0, runs: 3, cpu: 2.0, kernel: 1.0 };
        assert_eq!(summary(&[9.0, 1.0, 2.0]), cold);
        assert_eq!(summary(&[99.0, 9.0, 3.0, 1.0, 3.0]), Time { median: 3.0, runs: 4, ..cold });
        assert_eq!(summary(&[2.0, 4.0]).median, 3.0);
    }
}
