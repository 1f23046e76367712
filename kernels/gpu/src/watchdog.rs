//! Calls into a driver, which can hang and cannot be interrupted.
//!
//! Each is made on another thread, which is left behind if the call takes too long, and otherwise kept for the next.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::Fault;

/// Returns how long its thread should poll for the next call.
type Call = Box<dyn FnOnce() -> Duration + Send>;

/// The threads that make one device's calls: as many as have been under way at once.
#[derive(Default)]
pub(crate) struct Watchdog {
    idle: Mutex<Vec<Sender<Call>>>,
}

/// Makes one call, and waits no longer than `patience` for it.
pub fn watched<T: Send + 'static>(
    patience: Duration,
    call: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    Watchdog::default().call(patience, Duration::ZERO, call)
}

impl Watchdog {
    /// Waits no longer than `patience`. Both threads poll for `polling` before they sleep, which spares a quick series of
    /// calls two wake-ups each.
    pub fn call<T: Send + 'static>(
        &self,
        patience: Duration,
        polling: Duration,
        call: impl FnOnce() -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let idle = self.idle.lock().pop();
        let thread = idle.map_or_else(start_thread, Ok)?;
        let (reply, replies) = mpsc::sync_channel(1);
        // A thread ends only if a call panics, and the dropped `reply` then says so.
        _ = thread.send(Box::new(move || {
            _ = reply.send(call());
            polling
        }));
        let result = receive(&replies, polling, patience).map_err(|error| match error {
            RecvTimeoutError::Timeout => Fault::new(format!("the driver hung for {patience:?}")),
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

fn receive<T>(receiver: &Receiver<T>, polling: Duration, patience: Duration) -> Result<T, RecvTimeoutError> {
    let polled = poll(polling, || match receiver.try_recv() {
        Ok(message) => Some(Ok(message)),
        Err(TryRecvError::Disconnected) => Some(Err(RecvTimeoutError::Disconnected)),
        Err(TryRecvError::Empty) => None,
    });
    polled.unwrap_or_else(|| receiver.recv_timeout(patience))
}

/// The first answer that `ask` gives within this time. Other threads may have the core in between.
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
        let (watchdog, long, polling) = (Watchdog::default(), Duration::from_secs(60), Duration::from_micros(50));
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
