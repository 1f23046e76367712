//! The batched form of chains and settlements.

use proofhouse_kernels::Engine;
use proofhouse_kernels::keccak::{Path, Walk};
use proofhouse_ledger::{ChainWalk, Digest, Verdict, WalkEnd, checkpoint_message};

use super::hashing::{CHAIN, LIST_MERKLE, hash_all};

/// How far a walk has come.
#[derive(Clone, Copy, Debug)]
pub(super) struct Progress {
    element: Digest,
    left: u64,
    trust: Trust,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Trust {
    /// The CPU has done all the hashing so far.
    Sure,
    /// Another device may have done some. It cannot hit the right end by accident, but it can miss it.
    UnlessRejected,
    /// It was rejected that way, and the CPU is doing it again.
    Confirming,
}

pub(super) struct Task<'a> {
    pub walk: ChainWalk,
    pub path: &'a [Digest],
    pub progress: &'a mut Progress,
    pub verdict: &'a mut Option<Verdict>,
}

impl Progress {
    pub fn start(walk: &ChainWalk) -> Self {
        Self { element: walk.value, left: walk.steps, trust: Trust::Sure }
    }
}

/// Takes each walk at most `most_steps`, and gives a verdict to those that reach their end.
pub(super) fn advance(engine: &dyn Engine, tasks: Vec<Task<'_>>, most_steps: u64) {
    let (confirming, fresh): (Vec<_>, Vec<_>) =
        tasks.into_iter().partition(|task| task.progress.trust == Trust::Confirming);
    for (task, last) in hash(engine, fresh, most_steps) {
        match task.walk.conclude(last) {
            Err(_) if task.progress.trust == Trust::UnlessRejected => {
                *task.progress = Progress { trust: Trust::Confirming, ..Progress::start(&task.walk) };
            }
            ruling => *task.verdict = Some(ruling.into()),
        }
    }
    for (task, last) in hash(&engine.cpu(), confirming, most_steps) {
        let ruling = task.walk.conclude(last);
        if ruling.is_ok() {
            engine.report_contradiction();
        }
        *task.verdict = Some(ruling.into());
    }
}

/// Returns the tasks that reach their end, each with its last hash.
fn hash<'a>(engine: &dyn Engine, mut tasks: Vec<Task<'a>>, most_steps: u64) -> Vec<(Task<'a>, Digest)> {
    if tasks.is_empty() {
        return Vec::new();
    }
    let from_devices = engine.results_from_devices();
    let steps = |task: &Task<'_>| task.progress.left.min(most_steps);
    let mut elements = vec![Digest::default(); tasks.len()];
    let walks = tasks.iter().zip(&mut elements).map(|(task, end)| Walk::to(task.progress.element, steps(task), end));
    engine.walk(CHAIN, walks.collect());

    let mut lasts = elements.clone();
    let jumps = tasks.iter().zip(&mut lasts).filter_map(|(task, last)| match task.walk.end {
        WalkEnd::Checkpoint { index, bits, .. } if task.progress.left <= most_steps => {
            Some((checkpoint_message(index, last), (bits, task.path, last)))
        }
        _ => None,
    });
    let (messages, jumps): (Vec<_>, Vec<_>) = jumps.unzip();
    let leaves = jumps.iter().zip(hash_all(engine, &messages));
    let paths: Vec<_> =
        leaves.map(|((bits, siblings, _), leaf)| Path { leaf, rights: bits.rights(), siblings }).collect();
    jumps.into_iter().zip(engine.climb(LIST_MERKLE, &paths)).for_each(|((.., last), root)| *last = root);

    // Progress is recorded only now, so that a task is whole even if a kernel panics.
    let helped = engine.results_from_devices() != from_devices;
    for (task, element) in tasks.iter_mut().zip(elements) {
        let trust = if helped { Trust::UnlessRejected } else { task.progress.trust };
        *task.progress = Progress { element, left: task.progress.left - steps(task), trust };
    }
    tasks.into_iter().zip(lasts).filter(|(task, _)| task.progress.left == 0).collect()
}
