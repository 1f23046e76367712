//! Launches whose results can be believed.

use std::sync::atomic::{AtomicUsize, Ordering};

use proofhouse_gpu::kernels::Kernel;
use proofhouse_gpu::{Fault, Gpu, SLOTS};
use proofhouse_kernels::Backend;
use rand::prelude::*;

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
    let (chunks, next) = (gpu.chunks(kernel, items, canaries, most), AtomicUsize::new(0));
    let take_turns = || {
        let turns =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&turn| turn < chunks.len());
        let results = turns.map(|turn| Ok((turn, launch(gpu, cpu, kernel, canaries, chunks[turn])?)));
        results.collect::<Result<Vec<_>, Fault>>().inspect_err(|_| next.store(chunks.len(), Ordering::Relaxed))
    };
    let mut results = std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..SLOTS.min(chunks.len())).map(|_| scope.spawn(take_turns)).collect();
        let own = take_turns();
        let theirs =
            helpers.into_iter().map(|helper| helper.join().unwrap_or_else(|_| Err(Fault("a launch panicked".into()))));
        // Every helper is joined before any fault is returned.
        theirs.chain([own]).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>()
    })?
    .into_iter()
    .flatten()
    .collect::<Vec<_>>();
    results.sort_unstable_by_key(|(turn, _)| *turn);
    Ok(results.into_iter().flat_map(|(_, results)| results).collect())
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
    let mut results = gpu.launch(kernel, &mixed)?;
    for &(a, b) in swaps.iter().rev() {
        mixed.swap(a, b);
        results.swap(a, b);
    }

    let doubted = |&at: &usize| at >= items.len() || kernel.rejects(&results[at]) || rng.random_ratio(1, SAMPLE);
    let doubted: Vec<_> = (0..mixed.len()).filter(doubted).collect();
    let truths = kernel.on_cpu(cpu, &doubted.iter().map(|&at| mixed[at]).collect::<Vec<_>>());
    if doubted.into_iter().zip(truths).any(|(at, truth)| results[at] != truth) {
        return Err(Fault(format!("the CPU contradicts one of its {} results", kernel.name())));
    }
    results.truncate(items.len());
    Ok(results)
}
