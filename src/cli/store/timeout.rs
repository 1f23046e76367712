//! Reading deals' files with a timeout.
//!
//! Opening or reading a file can hang for ever, as on a dead network mount, and such a call cannot be cancelled. So the
//! calls run on threads that nothing else needs, and one that takes too long is left behind.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context as _, Result, bail};
use parking_lot::Mutex;

/// How long a file may get: from enough for a busy machine to start a thread, to enough for a disk to spin up.
const SHORTEST: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(30);
/// How many times in a timeout a wait looks at whether the threads are stuck.
const LOOKS: u32 = 32;
/// How many times as many threads, or calls, there are after a look that finds them stuck.
const GROWTH: usize = 4;
/// The results that are read ahead while nothing hangs.
const AHEAD: usize = 256;

/// A share of the time that is left, such that each step of a round can use it up and the rest is still proved.
pub fn share_of_time_left(deadline: SystemTime) -> Duration {
    deadline.duration_since(SystemTime::now()).unwrap_or_default() / 4
}

/// How long one file gets.
pub fn before(deadline: Option<SystemTime>) -> Duration {
    deadline.map_or(LONGEST, share_of_time_left).clamp(SHORTEST, LONGEST)
}

/// When a call began, or last showed that it is getting on.
#[derive(Default)]
pub struct Heartbeat(Mutex<Option<Instant>>);

impl Heartbeat {
    pub fn beat(&self) {
        *self.0.lock() = Some(Instant::now());
    }

    fn has_begun(&self) -> bool {
        self.0.lock().is_some()
    }

    fn is_older_than(&self, timeout: Duration) -> bool {
        self.0.lock().is_some_and(|last| last.elapsed() > timeout)
    }
}

/// The error of a call that was left behind.
#[derive(Debug)]
pub struct TimedOut(Duration);

impl std::fmt::Display for TimedOut {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "the file did not respond within {:.1?}", self.0)
    }
}

impl std::error::Error for TimedOut {}

type Job = Box<dyn FnOnce() + Send>;

/// Threads that end when this is dropped, or when their calls return after that.
struct Pool {
    jobs: Sender<Job>,
    queue: Arc<Mutex<Receiver<Job>>>,
    /// Those that have not been left behind.
    threads: usize,
    most_threads: usize,
    waiting: Arc<AtomicUsize>,
}

impl Pool {
    fn new(most_threads: usize) -> Self {
        let (jobs, queue) = mpsc::channel();
        Self { jobs, queue: Arc::new(queue.into()), threads: 0, most_threads, waiting: Arc::default() }
    }

    fn submit(&self, job: Job) {
        self.waiting.fetch_add(1, Relaxed);
        self.jobs.send(job).expect("the pool keeps its queue");
    }

    /// Starts with a thread for each core, and adds none that would have no job.
    fn grow(&mut self) -> Result<()> {
        let wanted = (GROWTH * self.threads).max(rayon::current_num_threads()).min(self.most_threads);
        for _ in 0..(wanted - self.threads).min(self.waiting.load(Relaxed)) {
            let (queue, waiting) = (self.queue.clone(), self.waiting.clone());
            let next = move || queue.lock().recv().ok().inspect(|_| _ = waiting.fetch_sub(1, Relaxed));
            let work = move || std::iter::from_fn(next).for_each(|job| job());
            std::thread::Builder::new().spawn(work).context("cannot start a thread to read the file")?;
            self.threads += 1;
        }
        Ok(())
    }
}

/// The results of [`run_all`].
struct Calls<Unsent, T> {
    unsent: Unsent,
    sent: VecDeque<(Arc<Heartbeat>, Receiver<Result<T>>)>,
    /// When any call last returned.
    returned: Arc<Heartbeat>,
    pool: Pool,
    timeout: Duration,
}

/// Each call's result in turn, or [`TimedOut`]. Up to `at_once` calls that hang wait out their timeouts side by side.
///
/// No call times out while others return, since it may only be queued behind them on a slow disk.
pub fn run_all<T: Send + 'static>(
    calls: impl Iterator<Item = impl FnOnce(&Heartbeat) -> Result<T> + Send + 'static>,
    at_once: usize,
    timeout: Duration,
) -> impl Iterator<Item = Result<T>> {
    let returned = Arc::new(Heartbeat(Some(Instant::now()).into()));
    Calls { unsent: calls.fuse(), sent: VecDeque::new(), returned, pool: Pool::new(at_once), timeout }
}

/// [`run_all`] for one call.
pub fn run<T: Send + 'static>(
    call: impl FnOnce(&Heartbeat) -> Result<T> + Send + 'static,
    timeout: Duration,
) -> Result<T> {
    run_all(std::iter::once(call), 1, timeout).next().expect("there is one call")
}

impl<Unsent, T> Calls<Unsent, T>
where
    Unsent: Iterator<Item: FnOnce(&Heartbeat) -> Result<T> + Send + 'static>,
    T: Send + 'static,
{
    fn send(&mut self, count: usize) {
        for call in self.unsent.by_ref().take(count) {
            let (heartbeat, returned) = (Arc::new(Heartbeat::default()), self.returned.clone());
            let (sender, result) = mpsc::sync_channel(1);
            self.sent.push_back((heartbeat.clone(), result));
            self.pool.submit(Box::new(move || {
                heartbeat.beat();
                _ = sender.send(call(&heartbeat));
                returned.beat();
            }));
        }
    }

    fn wait_for(&mut self, heartbeat: &Heartbeat, result: &Receiver<Result<T>>) -> Result<T> {
        let (timeout, between_looks) = (self.timeout, self.timeout / LOOKS);
        if self.pool.threads == 0 {
            self.pool.grow()?;
        }
        loop {
            let is_late = heartbeat.is_older_than(timeout) && self.returned.is_older_than(timeout);
            match result.recv_timeout(if is_late { Duration::ZERO } else { between_looks }) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Disconnected) => bail!("reading the file failed; see the log"),
                Err(RecvTimeoutError::Timeout) if is_late => {
                    self.pool.threads = self.pool.threads.saturating_sub(1);
                    bail!(TimedOut(timeout));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            // Later calls may hang too, so they start now, and not when this one has timed out.
            if self.pool.waiting.load(Relaxed) == 0 {
                self.send((GROWTH - 1) * self.sent.len());
            }
            if self.returned.is_older_than(between_looks)
                && let Err(error) = self.pool.grow()
                && !heartbeat.has_begun()
            {
                return Err(error);
            }
        }
    }
}

impl<Unsent, T> Iterator for Calls<Unsent, T>
where
    Unsent: Iterator<Item: FnOnce(&Heartbeat) -> Result<T> + Send + 'static>,
    T: Send + 'static,
{
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        self.send(AHEAD.saturating_sub(self.sent.len()));
        let (heartbeat, result) = self.sent.pop_front()?;
        Some(self.wait_for(&heartbeat, &result))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_hang_time_out_together_and_the_rest_come_in_order() {
        let (timeout, start) = (Duration::from_secs(2), Instant::now());
        let hangs = |number: usize| number.is_multiple_of(7);
        let call = |number| {
            move |_: &Heartbeat| {
                std::thread::sleep(if hangs(number) { LONGEST } else { Duration::ZERO });
                Ok(number)
            }
        };
        let results: Vec<_> = run_all((0..8 * AHEAD).map(call), 1024, timeout).collect();
        assert!(start.elapsed() < 3 * timeout, "{:?}", start.elapsed());
        assert_eq!(results.len(), 8 * AHEAD);
        for (number, result) in results.into_iter().enumerate() {
            assert_eq!(
                result.map_err(|error| error.is::<TimedOut>()),
                if hangs(number) { Err(true) } else { Ok(number) }
            );
        }
    }

    #[test]
    fn calls_that_queue_on_a_slow_disk_do_not_time_out() {
        let disk = Arc::new(Mutex::new(()));
        let call = |disk: Arc<Mutex<()>>| {
            move |_: &Heartbeat| {
                let _turn = disk.lock();
                std::thread::sleep(Duration::from_millis(100));
                Ok(())
            }
        };
        assert!(
            run_all(std::iter::repeat_n(disk, 25).map(call), 1024, Duration::from_secs(1)).all(|result| result.is_ok())
        );
    }

    #[test]
    fn a_long_call_that_gets_on_is_waited_for() {
        let call = |heartbeat: &Heartbeat| {
            for _ in 0..30 {
                std::thread::sleep(Duration::from_millis(50));
                heartbeat.beat();
            }
            Ok(())
        };
        run(call, Duration::from_secs(1)).unwrap();
    }
}
