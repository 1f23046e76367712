//! Launches with spot checks, which detect a failing device early.
//!
//! Correctness does not depend on them, because a wrong result from a kernel can only cause a rejection.

use parking_lot::Mutex;
use proofhouse_gpu::kernels::Kernel;
use proofhouse_gpu::{Fault, Gpu, SLOTS};
use proofhouse_kernels::Backend;
use rand::prelude::*;

use crate::panics::catch_driver_panic;

/// The CPU confirms one in this many of the results that are not rejections.
const SAMPLE: u32 = 256;

/// Runs the items in launches of at most `most`. If any launch faults, all the results are discarded.
pub(crate) fn run<I: Copy + Send + Sync, K: Kernel<I>>(
    gpu: &Gpu,
    cpu: Backend,
    kernel: &K,
    canaries: &[I; 2],
    items: &[I],
    most: usize,
) -> Result<Vec<K::Output>, Fault> {
    let chunks = gpu.chunks(kernel, items, canaries, most);
    let mut results: Vec<_> = chunks.iter().map(|_| Ok(Vec::new())).collect();
    let pending = Mutex::new(chunks.iter().zip(&mut results));
    let run_pending = || {
        for (chunk, result) in std::iter::from_fn(|| pending.lock().next()) {
            *result = catch_driver_panic(|| launch(gpu, cpu, kernel, canaries, chunk));
            if result.is_err() {
                // Drain the queue, so that no thread starts another launch.
                pending.lock().by_ref().for_each(drop);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..SLOTS.min(chunks.len()) {
            scope.spawn(run_pending);
        }
        run_pending();
    });
    let mut all = Vec::with_capacity(items.len());
    for result in results {
        all.append(&mut result?);
    }
    Ok(all)
}

/// Runs one launch with the canaries at random positions. The CPU then confirms the canaries, every rejection, and a
/// sample of the other results.
fn launch<I: Copy, K: Kernel<I>>(
    gpu: &Gpu,
    cpu: Backend,
    kernel: &K,
    canaries: &[I; 2],
    items: &[I],
) -> Result<Vec<K::Output>, Fault> {
    let mut rng = rand::rng();
    let mut mixed = [items, canaries].concat();
    let swaps = [items.len(), items.len() + 1].map(|canary| (canary, rng.random_range(0..=canary)));
    for (a, b) in swaps {
        mixed.swap(a, b);
    }
    let mut results = gpu.launch(cpu, kernel, &mixed)?;
    for &(a, b) in swaps.iter().rev() {
        mixed.swap(a, b);
        results.swap(a, b);
    }

    let needs_check = |&at: &usize| at >= items.len() || kernel.rejects(&results[at]) || rng.random_ratio(1, SAMPLE);
    let checked: Vec<_> = (0..mixed.len()).filter(needs_check).collect();
    let expected = kernel.on_cpu(cpu, &checked.iter().map(|&at| mixed[at]).collect::<Vec<_>>());
    if checked.into_iter().zip(expected).any(|(at, expected)| results[at] != expected) {
        return Err(Fault::new(format!("the CPU contradicts one of its {} results", kernel.name())));
    }
    results.truncate(items.len());
    Ok(results)
}
