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
        let permit = self.permits.clone().acquire_owned().await.expect("the semaphore is never closed");
        let pool = self.pool.clone();
        let (caller, _dropped_with_the_future) = oneshot::channel::<()>();
        let task = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            pool.install(|| work(&|| caller.is_closed()))
        });
        task.await
    }
}

fn builder(name: &'static str, threads: usize) -> ThreadPoolBuilder {
    ThreadPoolBuilder::new().num_threads(threads).thread_name(move |_| name.to_owned())
}

fn lower_priority() {
    // Only Linux sets niceness for each thread.
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::nice(10) {
        tracing::warn!(%error, "cannot lower the priority of proving below that of verdicts");
    }
}
