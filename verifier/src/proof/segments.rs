//! Cuts a list of tasks into segments that each fit a prover's memory.

use std::iter::{Cloned, Sum};
use std::ops::{Add, RangeInclusive};

use super::layout;
use super::signatures::SignatureTask;
use crate::Digest;
use crate::ascent::Ascent;
use crate::descent::{Descent, End};

/// The sizes that a prover may choose from, as log₂ of a segment's cells. Each has the full security level.
pub const SEGMENT_BITS: RangeInclusive<u8> = 12..=24;

/// No path takes more cells, so a segment with no signature after it leaves fewer unfilled.
pub const LARGEST_PATH: u64 = 513;

/// The ANDs that take the room of a cell, so that a segment's size bounds a prover's memory.
pub const GATES_PER_CELL: u64 = 1024;

/// What a proof must show.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each variant is its type")]
pub enum Task {
    Descent(Descent),
    Ascent(Ascent),
    Signature(SignatureTask),
}

/// The size of some hashing in a proof.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    /// Permutations.
    pub rows: u64,
    /// Committed cells.
    pub cells: u64,
    /// ANDs in chips.
    pub gates: u64,
    /// Bytes of [hints](super::hints).
    pub hints: u64,
}

/// The segments of a proof, in order. Each is filled before the next starts.
#[derive(Clone)]
pub struct Segments<Tasks> {
    /// What is left of a task that the last segment had no room for.
    carried: Option<Task>,
    rest: Tasks,
    capacity: usize,
}

impl Task {
    /// The signature, if it is one.
    pub fn signature(&self) -> Option<&SignatureTask> {
        if let Self::Signature(signature) = self { Some(signature) } else { None }
    }

    /// What it takes in one segment.
    pub fn load(&self) -> Load {
        let (rows, cells) = match self {
            Self::Descent(descent) => layout::descent_size(descent),
            Self::Ascent(ascent) => layout::ascent_size(ascent),
            Self::Signature(signature) => return signature.load(),
        };
        Load { rows, cells, ..Load::default() }
    }
}

impl Load {
    /// What it takes of a segment's capacity.
    pub fn room(self) -> u64 {
        self.cells.max(self.gates.div_ceil(GATES_PER_CELL))
    }
}

impl Add for Load {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            rows: self.rows.saturating_add(other.rows),
            cells: self.cells.saturating_add(other.cells),
            gates: self.gates + other.gates,
            hints: self.hints + other.hints,
        }
    }
}

impl Sum for Load {
    fn sum<I: Iterator<Item = Self>>(loads: I) -> Self {
        loads.fold(Self::default(), Add::add)
    }
}

impl<'a> Segments<Cloned<std::slice::Iter<'a, Task>>> {
    /// `bits` is within [`SEGMENT_BITS`]. There are none if a signature would not fit in a segment by itself.
    pub fn new(tasks: &'a [Task], bits: u8) -> Option<Self> {
        Self::of(tasks.iter().cloned(), tasks.iter().filter_map(Task::signature), bits)
    }
}

impl<Tasks: Iterator<Item = Task>> Segments<Tasks> {
    /// [`Segments::new`] for tasks that are made as they are needed, among which are these `signatures`.
    pub(super) fn of<'a>(
        tasks: Tasks,
        signatures: impl IntoIterator<Item = &'a SignatureTask>,
        bits: u8,
    ) -> Option<Self> {
        debug_assert!(SEGMENT_BITS.contains(&bits));
        let fit = signatures.into_iter().all(|signature| signature.load().room() <= 1 << bits);
        fit.then(|| Self { carried: None, rest: tasks, capacity: 1 << bits })
    }

    /// The next segment. If it ends inside a walk, `cut(value, steps)` supplies the element there: this segment must
    /// then reach that element, and the next starts from it.
    pub fn next<E>(&mut self, cut: impl FnOnce(Digest, u64) -> Result<Digest, E>) -> Result<Option<Vec<Task>>, E> {
        let mut segment = Vec::new();
        Ok(self.visit_next(cut, |task| segment.push(task))?.then_some(segment))
    }

    /// Hands each task of the [next](Self::next) segment to `visit`, and returns whether there was such a segment.
    pub(super) fn visit_next<E>(
        &mut self,
        cut: impl FnOnce(Digest, u64) -> Result<Digest, E>,
        mut visit: impl FnMut(Task),
    ) -> Result<bool, E> {
        let (mut room, mut is_empty, mut last_signature) = (self.capacity as u64, true, None);
        while let Some(mut task) = self.carried.take().or_else(|| self.rest.next()) {
            if let Task::Signature(signature) = &mut task {
                signature.shares_key = last_signature.as_ref().is_some_and(|last| signature.follows(last));
            }
            if let Some(left) = room.checked_sub(task.load().room()) {
                (room, is_empty, last_signature) = (left, false, task.signature().cloned());
                visit(task);
                continue;
            }
            // The part of a walk that stays takes one cell for its starting value. Nothing else is ever cut.
            if let Task::Descent(descent) = &mut task
                && let steps @ 1.. = descent.steps.min(room.saturating_sub(1))
            {
                let element = cut(descent.value, steps)?;
                visit(Task::Descent(Descent { value: descent.value, steps, end: End::Head(element) }));
                (descent.value, descent.steps) = (element, descent.steps - steps);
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
