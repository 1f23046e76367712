//! The threads that send a benchmark's requests. They count their CPU time, so that it is not taken for the server's.

use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cpu_time::ThreadTime;
use tokio::runtime::{Builder, Runtime};

use super::timing::RunTime;

/// A runtime for callers.
pub struct Callers {
    /// Connections must be made on it.
    pub runtime: Runtime,
    /// The CPU time of its threads, up to when each last ran out of work.
    nanoseconds: Arc<AtomicU64>,
}

impl Callers {
    /// Starts this many threads.
    pub fn new(threads: usize) -> io::Result<Self> {
        thread_local!(static COUNTED: Cell<Duration> = const { Cell::new(Duration::ZERO) });
        let nanoseconds = Arc::new(AtomicU64::new(0));
        let total = nanoseconds.clone();
        let count = move || {
            let now = ThreadTime::now().as_duration();
            total.fetch_add((now - COUNTED.replace(now)).as_nanos() as u64, Ordering::Relaxed);
        };
        let runtime = Builder::new_multi_thread().worker_threads(threads).on_thread_park(count).enable_all().build()?;
        Ok(Self { runtime, nanoseconds })
    }

    /// Runs and times calls. The CPU time is that of the process's other threads.
    pub(super) fn time<T>(&self, calls: impl Future<Output = T>) -> (T, RunTime) {
        let own = || ThreadTime::now().as_duration() + Duration::from_nanos(self.nanoseconds.load(Ordering::Relaxed));
        let before = own();
        let (result, run_time) = RunTime::of(|| self.runtime.block_on(calls));
        (result, run_time.without_cpu(own() - before))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cpu_time_of_a_task_is_counted_once_its_thread_rests() {
        let (callers, spent) = (Callers::new(1).unwrap(), Duration::from_millis(20));
        let spin = async move {
            let started = ThreadTime::now();
            while started.elapsed() < spent {}
        };
        callers.runtime.block_on(callers.runtime.spawn(spin)).unwrap();
        let is_counted = |_| {
            std::thread::sleep(spent);
            callers.nanoseconds.load(Ordering::Relaxed) >= spent.as_nanos() as u64
        };
        assert!((0..1000).any(is_counted));
    }
}
