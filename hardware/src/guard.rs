//! Launches that show whether their device is still sound.
//!
//! No acceptance rests on this: a kernel's wrong result can only be a rejection. Canaries and a sample find a failing device early.

use parking_lot::Mutex;
use proofhouse_gpu::kernels::Kernel;
use proofhouse_gpu::{Fault, Gpu, SLOTS};
use proofhouse_kernels::Backend;
use rand::prelude::*;

use crate::accelerator::contained;

/// The CPU confirms one in this many of the results that are not rejections.
const SAMPLE: u32 = 256;

/// The results for these items, none of which is believed if any launch faults. A launch takes at most `most` of them.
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
    let turns = Mutex::new(chunks.iter().zip(&mut results));
    let take_turns = || {
        for (chunk, result) in std::iter::from_fn(|| turns.lock().next()) {
            *result = contained(|| launch(gpu, cpu, kernel, canaries, chunk));
            if result.is_err() {
                turns.lock().by_ref().for_each(drop);
            }
        }
    };
    std::thread::scope(|scope| {
        (1..SLOTS.min(chunks.len())).for_each(|_| _ = scope.spawn(take_turns));
        take_turns();
    });
    let mut all = Vec::with_capacity(items.len());
    results.into_iter().try_for_each(|result| result.map(|mut results| all.append(&mut results))).map(|()| all)
}

/// Hides the canaries among the items, and has the CPU confirm them, every rejection, and a sample of the rest.
fn launch<I: Copy, K: Kernel<I>>(
    gpu: &Gpu,
    cpu: Backend,
    kernel: &K,
    canaries: &[I; 2],
    items: &[I],
) -> Result<Vec<K::Output>, Fault> {
    let (mut rng, mut mixed) = (rand::rng(), [items, canaries].concat());
    let swaps = [items.len(), items.len() + 1].map(|canary| (canary, rng.random_range(0..=canary)));
    swaps.iter().for_each(|&(a, b)| mixed.swap(a, b));
    let mut results = gpu.launch(cpu, kernel, &mixed)?;
    for &(a, b) in swaps.iter().rev() {
        mixed.swap(a, b);
        results.swap(a, b);
    }

    let doubted = |&at: &usize| at >= items.len() || kernel.rejects(&results[at]) || rng.random_ratio(1, SAMPLE);
    let doubted: Vec<_> = (0..mixed.len()).filter(doubted).collect();
    let truths = kernel.on_cpu(cpu, &doubted.iter().map(|&at| mixed[at]).collect::<Vec<_>>());
    if doubted.into_iter().zip(truths).any(|(at, truth)| results[at] != truth) {
        return Err(Fault::new(format!("the CPU contradicts one of its {} results", kernel.name())));
    }
    results.truncate(items.len());
    Ok(results)
}
