//! The time and memory that work takes, and the summing up of several runs of it.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use proofhouse_hardware::machine;

use super::Result;
use crate::results::Time;

/// The fewest runs that have a median and a spread.
pub const RUNS: usize = 3;

/// One run, in seconds.
#[derive(Clone, Copy)]
pub struct Lap {
    pub clock: f64,
    cpu: f64,
    kernel: f64,
}

/// How long to go on repeating something.
#[derive(Clone, Copy)]
pub struct Pace {
    least_seconds: f64,
    /// Past this, work that is too slow for [`RUNS`] gets fewer.
    most_seconds: f64,
}

impl Lap {
    pub fn of<T>(work: impl FnOnce() -> T) -> (T, Self) {
        let kernel_seconds = || machine::kernel_seconds().unwrap_or(0.0);
        let (kernel, cpu, started) = (kernel_seconds(), ProcessTime::now(), Instant::now());
        let result = work();
        let (clock, cpu) = (started.elapsed().as_secs_f64(), cpu.elapsed().as_secs_f64());
        (result, Self { clock, cpu, kernel: kernel_seconds() - kernel })
    }

    /// For each of this many units.
    pub fn per(self, count: u64) -> Self {
        let count = count as f64;
        Self { clock: self.clock / count, cpu: self.cpu / count, kernel: self.kernel / count }
    }
}

impl Pace {
    pub const fn new(least_seconds: f64, most_seconds: f64) -> Self {
        Self { least_seconds, most_seconds }
    }

    /// For what is measured beside the main figure.
    pub fn briefly(self) -> Self {
        Self { least_seconds: self.least_seconds / 3.0, ..self }
    }

    /// Repeats a run of `count` units. What it does around its lap is not counted.
    pub fn time(self, count: u64, mut run: impl FnMut() -> Result<Lap>) -> Result<Time> {
        let (started, mut laps) = (Instant::now(), Vec::new());
        loop {
            laps.push(run()?.per(count));
            let wanted = if laps.len() < RUNS { self.most_seconds } else { self.least_seconds };
            if started.elapsed().as_secs_f64() >= wanted {
                return Ok(summarize(&laps));
            }
        }
    }
}

/// The first run finds caches cold and memory fresh, so it is left out if there are enough without it.
pub fn summarize(laps: &[Lap]) -> Time {
    let warm = usize::from(laps.len() > RUNS);
    let laps = &laps[warm..];
    let (runs, clocks) = (laps.len(), laps.iter().map(|lap| lap.clock));
    let mean = |part: fn(&Lap) -> f64| laps.iter().map(part).sum::<f64>() / runs as f64;
    Time {
        median: median(clocks.clone().collect()),
        least: clocks.clone().fold(f64::INFINITY, f64::min),
        most: clocks.fold(0.0, f64::max),
        runs,
        cpu: mean(|lap| lap.cpu),
        kernel: mean(|lap| lap.kernel),
    }
}

/// Of at least one value.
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
        summarize(&Vec::from_iter(seconds.iter().map(|&clock| Lap { clock, cpu: clock / 2.0, kernel: 1.0 })))
    }

    #[test]
    fn the_cold_run_counts_only_when_it_cannot_be_spared() {
        let cold = Time { median: 2.0, least: 1.0, most: 9.0, runs: 3, cpu: 2.0, kernel: 1.0 };
        assert_eq!(summary(&[9.0, 1.0, 2.0]), cold);
        assert_eq!(summary(&[99.0, 9.0, 3.0, 1.0, 3.0]), Time { median: 3.0, runs: 4, ..cold });
        assert_eq!(summary(&[2.0, 4.0]).median, 3.0);
    }
}
