//! Threads for CPU work, away from the async ones.

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// A pool whose threads give way to all others, so that a verdict never waits behind a proof.
pub fn background(name: &'static str, threads: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    builder(name, threads).start_handler(|_| yield_to_verdicts()).build()
}

/// A pool at the process's own priority.
pub fn foreground(name: &'static str, threads: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    builder(name, threads).build()
}

fn builder(name: &'static str, threads: usize) -> ThreadPoolBuilder {
    ThreadPoolBuilder::new().num_threads(threads).thread_name(move |_| name.to_owned())
}

fn yield_to_verdicts() {
    // Only on Linux is niceness a thread's own.
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::nice(10) {
        tracing::warn!(%error, "proving keeps the priority of verdicts");
    }
}
