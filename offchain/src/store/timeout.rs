//! Reading deals' files with a timeout.
//!
//! Opening or reading a file can hang for ever, as on a dead network mount, and such a call cannot be cancelled. So the
//! calls run on threads that nothing else needs, and a call that takes too long is abandoned with its thread.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use thiserror::Error;

/// Enough for a busy machine to start a thread.
const MIN_TIMEOUT: Duration = Duration::from_millis(250);
/// Enough for a disk to spin up.
const MAX_TIMEOUT: Duration = Duration::from_secs(30);
/// How often, within one timeout, the waiting thread checks whether the others are stuck.
const POLLS_PER_TIMEOUT: u32 = 32;
/// The factor by which the threads, or the calls under way, grow each time that they are found stuck.
const GROWTH: usize = 4;
/// How many results are read ahead while nothing hangs.
const READ_AHEAD: usize = 256;

/// Why a read gave no result.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum WaitError {
    #[error("the file did not respond within {0:.1?}")]
    TimedOut(Duration),
    #[error("cannot start a thread to read the file: {0}")]
    NoThread(io::Error),
    #[error("the thread that read the file panicked; see the log")]
    Panicked,
}

/// How long one step of a round may take. Even if every step takes that long, there is time left to prove the answers.
pub(super) fn share_of_time_left(deadline: SystemTime) -> Duration {
    deadline.duration_since(SystemTime::now()).unwrap_or_default() / 4
}

/// The timeout for one file.
pub(super) fn for_one_file(deadline: Option<SystemTime>) -> Duration {
    deadline.map_or(MAX_TIMEOUT, share_of_time_left).clamp(MIN_TIMEOUT, MAX_TIMEOUT)
}

/// Each call's result, in order. Up to `max_threads` calls that hang wait out their timeouts at the same time.
///
/// No call times out while others are returning, since it may only be queued behind them on a slow disk.
pub(super) fn run_all<T: Send + 'static>(
    calls: impl Iterator<Item = impl FnOnce(&Heartbeat) -> T + Send + 'static>,
    max_threads: usize,
    timeout: Duration,
) -> impl Iterator<Item = Result<T, WaitError>> {
    let last_return = Arc::new(Heartbeat::default());
    last_return.beat();
    Calls { unsent: calls.fuse(), sent: VecDeque::new(), last_return, pool: Pool::new(max_threads), timeout }
}

/// [`run_all`] for one call.
pub(super) fn run<T: Send + 'static>(
    call: impl FnOnce(&Heartbeat) -> T + Send + 'static,
    timeout: Duration,
) -> Result<T, WaitError> {
    run_all(std::iter::once(call), 1, timeout).next().expect("there is one call")
}

/// When a call began, or last showed progress. Its timeout counts from then.
#[derive(Default)]
pub(super) struct Heartbeat(Mutex<Option<Instant>>);

impl Heartbeat {
    pub(super) fn beat(&self) {
        *self.0.lock() = Some(Instant::now());
    }

    fn has_begun(&self) -> bool {
        self.0.lock().is_some()
    }

    fn is_older_than(&self, timeout: Duration) -> bool {
        self.0.lock().is_some_and(|last| last.elapsed() > timeout)
    }
}

type Task = Box<dyn FnOnce() + Send>;

/// Threads that run tasks. Once the pool is dropped, each thread ends when it has no task left.
struct Pool {
    sender: Sender<Task>,
    queue: Arc<Mutex<Receiver<Task>>>,
    /// The tasks that no thread has taken yet.
    queued: Arc<AtomicUsize>,
    /// The threads that have not been abandoned.
    threads: usize,
    max_threads: usize,
}

impl Pool {
    fn new(max_threads: usize) -> Self {
        let (sender, queue) = mpsc::channel();
        Self { sender, queue: Arc::new(queue.into()), queued: Arc::default(), threads: 0, max_threads }
    }

    fn submit(&self, task: Task) {
        self.queued.fetch_add(1, Relaxed);
        self.sender.send(task).expect("the pool keeps its queue");
    }

    /// Adds threads: at first one for each core, but never more than there are queued tasks.
    fn grow(&mut self) -> Result<(), WaitError> {
        let wanted = (GROWTH * self.threads).max(rayon::current_num_threads()).min(self.max_threads);
        for _ in 0..(wanted - self.threads).min(self.queued.load(Relaxed)) {
            let queue = self.queue.clone();
            let queued = self.queued.clone();
            std::thread::Builder::new().spawn(move || run_tasks(&queue, &queued)).map_err(WaitError::NoThread)?;
            self.threads += 1;
        }
        Ok(())
    }
}

fn run_tasks(queue: &Mutex<Receiver<Task>>, queued: &AtomicUsize) {
    loop {
        // The lock is released at the end of this statement, before the task runs.
        let Ok(task) = queue.lock().recv() else { return };
        queued.fetch_sub(1, Relaxed);
        task();
    }
}

/// The iterator that [`run_all`] returns.
struct Calls<Unsent, T> {
    unsent: Unsent,
    sent: VecDeque<(Arc<Heartbeat>, Receiver<T>)>,
    /// When any call last returned.
    last_return: Arc<Heartbeat>,
    pool: Pool,
    timeout: Duration,
}

impl<Unsent, T> Calls<Unsent, T>
where
    Unsent: Iterator<Item: FnOnce(&Heartbeat) -> T + Send + 'static>,
    T: Send + 'static,
{
    fn send(&mut self, count: usize) {
        for call in self.unsent.by_ref().take(count) {
            let heartbeat = Arc::new(Heartbeat::default());
            let last_return = self.last_return.clone();
            let (sender, result) = mpsc::sync_channel(1);
            self.sent.push_back((heartbeat.clone(), result));
            self.pool.submit(Box::new(move || {
                heartbeat.beat();
                _ = sender.send(call(&heartbeat));
                last_return.beat();
            }));
        }
    }

    fn wait_for(&mut self, heartbeat: &Heartbeat, result: &Receiver<T>) -> Result<T, WaitError> {
        let poll_interval = self.timeout / POLLS_PER_TIMEOUT;
        if self.pool.threads == 0 {
            self.pool.grow()?;
        }
        loop {
            let is_late = heartbeat.is_older_than(self.timeout) && self.last_return.is_older_than(self.timeout);
            match result.recv_timeout(if is_late { Duration::ZERO } else { poll_interval }) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Disconnected) => return Err(WaitError::Panicked),
                Err(RecvTimeoutError::Timeout) if is_late => {
                    self.pool.threads = self.pool.threads.saturating_sub(1);
                    return Err(WaitError::TimedOut(self.timeout));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            // Later calls may hang too, so they start now, and not when this one has timed out.
            if self.pool.queued.load(Relaxed) == 0 {
                self.send((GROWTH - 1) * self.sent.len());
            }
            // A call that already has a thread can do without more of them.
            if self.last_return.is_older_than(poll_interval)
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
    Unsent: Iterator<Item: FnOnce(&Heartbeat) -> T + Send + 'static>,
    T: Send + 'static,
{
    type Item = Result<T, WaitError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.send(READ_AHEAD.saturating_sub(self.sent.len()));
        let (heartbeat, result) = self.sent.pop_front()?;
        Some(self.wait_for(&heartbeat, &result))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_hang_time_out_together_and_the_rest_come_in_order() {
        let timeout = Duration::from_secs(2);
        let start = Instant::now();
        let hangs = |number: usize| number.is_multiple_of(7);
        let call = |number| {
            move |_: &Heartbeat| {
                std::thread::sleep(if hangs(number) { MAX_TIMEOUT } else { Duration::ZERO });
                number
            }
        };
        let results: Vec<_> = run_all((0..8 * READ_AHEAD).map(call), 1024, timeout).collect();
        assert!(start.elapsed() < 3 * timeout, "{:?}", start.elapsed());
        assert_eq!(results.len(), 8 * READ_AHEAD);
        for (number, result) in results.into_iter().enumerate() {
            assert_eq!(
                result.map_err(|error| matches!(error, WaitError::TimedOut(_))),
                if hangs(number) { Err(true) } else { Ok(number) }
            );
        }
    }

    #[test]
    fn calls_that_queue_on_a_slow_disk_do_not_time_out() {
        let disk = Arc::new(Mutex::new(()));
        let call = |disk: Arc<Mutex<()>>| {
            move |_: &Heartbeat| {
                let _in_use = disk.lock();
                std::thread::sleep(Duration::from_millis(100));
            }
        };
        let mut results = run_all(std::iter::repeat_n(disk, 25).map(call), 1024, Duration::from_secs(1));
        assert!(results.all(|result| result.is_ok()));
    }

    #[test]
    fn a_long_call_that_shows_progress_does_not_time_out() {
        let call = |heartbeat: &Heartbeat| {
            for _ in 0..30 {
                std::thread::sleep(Duration::from_millis(50));
                heartbeat.beat();
            }
        };
        run(call, Duration::from_secs(1)).unwrap();
    }
}
