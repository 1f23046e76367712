//! The batched form of chains and settlements.

use proofhouse_kernels::keccak::{Sponge, Walk};

use crate::descent::{Descent, End, checkpoint_message};
use crate::rules::chain::CHAIN;
use crate::tree::NODE;
use crate::{Backend, Digest, Verdict};

/// How far a walk has come.
#[derive(Clone, Copy, Debug)]
pub(super) struct Progress {
    pub element: Digest,
    pub left: u64,
}

pub(super) struct Task<'a> {
    pub descent: Descent,
    pub path: &'a [Digest],
    pub progress: &'a mut Progress,
    pub verdict: &'a mut Option<Verdict>,
}

/// Walks each descent at most `most_steps`, and gives a verdict to those that reach their end.
pub(super) fn advance(backend: Backend, mut tasks: Vec<Task<'_>>, most_steps: u64) {
    // Progress is recorded only after the walk, so that a task is whole even if the kernel panics.
    let steps = |task: &Task<'_>| task.progress.left.min(most_steps);
    let mut reached = vec![Digest::default(); tasks.len()];
    let walks = tasks.iter().zip(&mut reached).map(|(task, end)| Walk::to(task.progress.element, steps(task), end));
    CHAIN.walk(backend, walks.collect());
    for (task, element) in tasks.iter_mut().zip(reached) {
        *task.progress = Progress { element, left: task.progress.left - steps(task) };
    }
    tasks.retain(|task| task.progress.left == 0);

    // Height 0 is every checkpoint's leaf, and each further height is one more level of the paths that go so far.
    let mut nodes: Vec<Digest> = tasks.iter().map(|task| task.progress.element).collect();
    for height in 0.. {
        let mut messages = Vec::with_capacity(tasks.len());
        let mut node = nodes.iter();
        tasks.retain_mut(|Task { descent, path, verdict, .. }| {
            let node = node.next().expect("one node for each task");
            match descent.end {
                End::Checkpoint { index, .. } if height == 0 => messages.push(checkpoint_message(index, node)),
                End::Checkpoint { turns, .. } if height <= path.len() => {
                    messages.push(NODE.message(&turns.side(height - 1).order(&node[..], &path[height - 1])));
                }
                _ => **verdict = Some(descent.conclude(*node).into()),
            }
            verdict.is_none()
        });
        if tasks.is_empty() {
            break;
        }
        nodes = Sponge::SHA3_256.hash_many(backend, &messages);
    }
}
