//! Cuts a list of tasks into segments that each fit a prover's memory.

use proofhouse_ledger::{ChainWalk, Digest, WalkEnd};

use crate::signatures::SignatureTask;
use crate::task::Task;

/// The segments of a proof, in order. Each is filled before the next starts.
#[derive(Clone)]
pub struct Segments<Tasks> {
    /// What is left of a task that the last segment had no room for.
    carried: Option<Task>,
    rest: Tasks,
    capacity: usize,
}

impl<Tasks: Iterator<Item = Task>> Segments<Tasks> {
    /// The segments of `2^bits` cells for tasks among which are these `signatures`. There are none if one of those would
    /// not fit in a segment by itself.
    pub(crate) fn new<'a>(
        tasks: Tasks,
        signatures: impl IntoIterator<Item = &'a SignatureTask>,
        bits: u8,
    ) -> Option<Self> {
        let fit = signatures.into_iter().all(|signature| signature.size().room() <= 1 << bits);
        fit.then(|| Self { carried: None, rest: tasks, capacity: 1 << bits })
    }

    /// Hands each task of the next segment to `visit`, and returns whether there was such a segment.
    ///
    /// If it ends inside a walk, `cut` supplies the element there: this segment must then reach that element, and the
    /// next starts from it.
    pub(crate) fn visit_next<E>(
        &mut self,
        cut: impl FnOnce() -> Result<Digest, E>,
        mut visit: impl FnMut(Task),
    ) -> Result<bool, E> {
        let (mut room, mut is_empty, mut last_signature) = (self.capacity as u64, true, None);
        while let Some(mut task) = self.carried.take().or_else(|| self.rest.next()) {
            if let Task::Signature(signature) = &mut task {
                signature.shares_key = last_signature.as_ref().is_some_and(|last| signature.follows(last));
            }
            if let Some(left) = room.checked_sub(task.size().room()) {
                (room, is_empty, last_signature) = (left, false, task.signature().cloned());
                visit(task);
                continue;
            }
            // The part of a walk that stays takes one cell for its starting value. Nothing else is ever cut.
            if let Task::ChainWalk(walk) = &mut task
                && let steps @ 1.. = walk.steps.min(room.saturating_sub(1))
            {
                let element = cut()?;
                visit(Task::ChainWalk(ChainWalk { value: walk.value, steps, end: WalkEnd::Head(element) }));
                (walk.value, walk.steps) = (element, walk.steps - steps);
                is_empty = false;
            }
            self.carried = Some(task);
            break;
        }
        // An empty segment has room for any task, so it stays empty only when nothing is left.
        assert!(!is_empty || self.carried.is_none());
        Ok(!is_empty)
    }
}
