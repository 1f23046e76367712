//! Timeouts for driver calls, which can hang and cannot be interrupted.
//!
//! Each call runs on a helper thread. The thread is abandoned if the call times out, and is otherwise reused.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::Fault;

/// Returns how long its thread should poll for the next call.
type Call = Box<dyn FnOnce() -> Duration + Send>;

/// A pool of threads for one device's driver calls. It grows to the number of concurrent calls.
#[derive(Default)]
pub(crate) struct Watchdog {
    idle: Mutex<Vec<Sender<Call>>>,
}

/// Runs one call on a new thread, and waits at most `timeout` for it.
pub fn call_with_timeout<T: Send + 'static>(
    timeout: Duration,
    call: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    Watchdog::default().call(timeout, Duration::ZERO, call)
}

impl Watchdog {
    /// Runs a call, and waits at most `timeout` for it. Both threads busy-wait for `polling` before they sleep, which
    /// saves two wake-ups for each call in a quick series.
    pub fn call<T: Send + 'static>(
        &self,
        timeout: Duration,
        polling: Duration,
        call: impl FnOnce() -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let idle = self.idle.lock().pop();
        let thread = idle.map_or_else(start_thread, Ok)?;
        let (reply, replies) = mpsc::sync_channel(1);
        // A thread ends only if its call panics. That drops `reply`, which is seen below as a disconnection.
        _ = thread.send(Box::new(move || {
            _ = reply.send(call());
            polling
        }));
        let result = receive(&replies, polling, timeout).map_err(|error| match error {
            RecvTimeoutError::Timeout => Fault::new(format!("the driver hung for {timeout:?}")),
            RecvTimeoutError::Disconnected => Fault::new("the driver panicked"),
        })?;
        self.idle.lock().push(thread);
        result
    }
}

fn start_thread() -> Result<Sender<Call>, Fault> {
    let (sender, calls) = mpsc::channel::<Call>();
    let serve = move || {
        let mut polling = Duration::ZERO;
        while let Ok(call) = receive(&calls, polling, Duration::MAX) {
            polling = call();
        }
    };
    let started = std::thread::Builder::new().name("gpu-driver".into()).spawn(serve);
    started.map(|_| sender).map_err(|error| Fault::new(format!("cannot start a thread: {error}")))
}

fn receive<T>(receiver: &Receiver<T>, polling: Duration, timeout: Duration) -> Result<T, RecvTimeoutError> {
    let polled = poll(polling, || match receiver.try_recv() {
        Ok(message) => Some(Ok(message)),
        Err(TryRecvError::Disconnected) => Some(Err(RecvTimeoutError::Disconnected)),
        Err(TryRecvError::Empty) => None,
    });
    polled.unwrap_or_else(|| receiver.recv_timeout(timeout))
}

/// Calls `ask` until it gives an answer or `span` has passed, yielding the core between calls.
pub(crate) fn poll<T>(span: Duration, mut ask: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    while started.elapsed() < span {
        if let Some(answer) = ask() {
            return Some(answer);
        }
        std::thread::yield_now();
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_is_kept_unless_its_call_hangs_or_panics() {
        let watchdog = Watchdog::default();
        let long = Duration::from_secs(60);
        let polling = Duration::from_micros(50);
        let thread = || watchdog.call(long, polling, || Ok(std::thread::current().id())).unwrap();
        let first = thread();
        assert!(watchdog.call(long, polling, || Err::<(), _>(Fault::new("an error"))).is_err());
        assert_eq!(thread(), first);

        let (_keep_hanging, never) = mpsc::channel::<()>();
        let hung = watchdog.call(Duration::from_millis(5), polling, move || Ok(never.recv()));
        assert!(hung.unwrap_err().cause.contains("hung"));
        let second = thread();
        assert!(watchdog.call::<()>(long, polling, || panic!("a bug")).unwrap_err().cause.contains("panicked"));
        assert!(second != first && thread() != second);
    }
}
