//! Threads for CPU work, away from the async ones.

use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinError;

/// A pool of low-priority threads, so that a verdict never waits behind a proof.
pub fn background(name: &'static str, threads: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    builder(name, threads).start_handler(|_| lower_priority()).build()
}

/// A pool at the process's own priority.
pub fn foreground(name: &'static str, threads: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    builder(name, threads).build()
}

/// Runs CPU work for async callers, with at most one call in progress for each thread of a pool.
#[derive(Clone)]
pub struct BoundedPool {
    pool: Arc<ThreadPool>,
    permits: Arc<Semaphore>,
}

impl BoundedPool {
    /// Runs all work on `pool`.
    pub fn new(pool: ThreadPool) -> Self {
        Self { permits: Arc::new(Semaphore::new(pool.current_num_threads())), pool: Arc::new(pool) }
    }

    /// Fails if `work` panics. `work` is given a function that says whether this future has been dropped.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> T + Send + 'static,
    ) -> Result<T, JoinError> {
        let Self { pool, permits } = self.clone();
        let (mut caller, _dropped_with_the_future) = oneshot::channel::<()>();
        // It queues in a task of its own. A permit that was handed to a future which no one polls would be lost to all.
        let task = tokio::spawn(async move {
            let permit = tokio::select! {
                permit = permits.acquire_owned() => permit,
                () = caller.closed() => return None,
            };
            Some(tokio::task::spawn_blocking(move || (pool.install(|| work(&|| caller.is_closed())), permit).0).await)
        });
        task.await?.expect("its caller is still here")
    }
}

fn builder(name: &'static str, threads: usize) -> ThreadPoolBuilder {
    ThreadPoolBuilder::new().num_threads(threads).thread_name(move |_| name.to_owned())
}

/// Only Linux schedules each thread by itself.
#[cfg(not(target_os = "linux"))]
fn lower_priority() {}

/// A nice thread still keeps its core to the end of its slice, so the slice is made short too. Linux ignores that before 6.12.
///
/// `SCHED_IDLE` would give way sooner, but then any busy process beside this one would all but stop its proofs.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn lower_priority() {
    const SLICE_NANOSECONDS: u64 = 200_000;
    let shorten_slice = |sched_nice| {
        let attributes = libc::sched_attr {
            size: size_of::<libc::sched_attr>() as u32,
            sched_policy: 0,
            sched_flags: libc::SCHED_FLAG_KEEP_POLICY as u64,
            sched_nice,
            sched_priority: 0,
            sched_runtime: SLICE_NANOSECONDS,
            sched_deadline: 0,
            sched_period: 0,
        };
        // SAFETY: the call reads only `size` bytes of `attributes`, and changes only how this thread is scheduled.
        let result = unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0) };
        if result == 0 { Ok(()) } else { Err(std::io::Error::last_os_error()) }
    };
    if let Err(error) = rustix::process::nice(10).map_err(Into::into).and_then(shorten_slice) {
        tracing::warn!(%error, "cannot lower the priority of proving below that of verdicts");
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_caller_that_is_no_longer_polled_keeps_no_thread() {
        let (pool, (release, released)) =
            (BoundedPool::new(foreground("test", 1).unwrap()), std::sync::mpsc::channel::<()>());
        let (mut first, mut stalled) = (Box::pin(pool.run(move |_| released.recv())), Box::pin(pool.run(|_| ())));
        assert!((&mut first).now_or_never().is_none() && (&mut stalled).now_or_never().is_none());
        drop(release);
        tokio::time::timeout(std::time::Duration::from_secs(60), pool.run(|_| ())).await.unwrap().unwrap();
    }
}
