//! Building streams from their seeds, many side by side.

use std::ops::ControlFlow;

use proofhouse_kernels::keccak::Walk;
use proofhouse_kernels::{Digest, Engine};
use proofhouse_ledger::checkpoint_message;

use crate::hashing::{CHAIN, Tree};
use zeroize::Zeroizing;

use super::plan::Plan;

/// How far each walk goes between two reports of progress.
const STEPS_PER_REPORT: u64 = 1 << 18;

/// A stream, with the elements that make any payment quick to reveal.
pub struct BuiltStream {
    plan: Plan,
    anchor: Digest,
    /// The element at each checkpoint, the anchor first.
    elements: Zeroizing<Vec<Digest>>,
    tree: Option<Tree>,
}

/// Hashes each value its number of steps, in place.
///
/// `on_progress` is given the steps done since its last call, and may stop the work.
pub fn walk_all(
    engine: &dyn Engine,
    walks: &mut [(Digest, u64)],
    on_progress: &mut dyn FnMut(u64) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let mut unfinished: Vec<_> = walks.iter_mut().collect();
    while !unfinished.is_empty() {
        let mut done = 0;
        let mut batch = Vec::with_capacity(unfinished.len());
        for (value, steps_left) in &mut unfinished {
            let steps = STEPS_PER_REPORT.min(*steps_left);
            *steps_left -= steps;
            done += steps;
            batch.push(Walk::to(*value, steps, value));
        }
        engine.walk(CHAIN, batch);
        unfinished.retain(|(_, steps_left)| *steps_left > 0);
        on_progress(done)?;
    }
    ControlFlow::Continue(())
}

/// Builds the streams side by side.
///
/// `on_progress` is given the steps done since its last call. If it stops the work, the result is `None`.
pub fn build_all(
    engine: &dyn Engine,
    plans: Vec<Plan>,
    on_progress: &mut dyn FnMut(u64) -> ControlFlow<()>,
) -> Option<Vec<BuiltStream>> {
    let walks_to_top = plans.iter().map(|plan| (*plan.seed(), plan.steps_to_top()));
    let mut tops = Zeroizing::new(Vec::from_iter(walks_to_top));
    walk_all(engine, &mut tops, on_progress).continue_value()?;

    let start = |(plan, &(top, _)): (&Plan, &(Digest, u64))| CheckpointList::new(plan, top);
    let mut lists: Vec<_> = plans.iter().zip(tops.iter()).map(start).collect();
    fill_all(engine, &mut lists, on_progress).continue_value()?;

    let built = plans.into_iter().zip(lists).zip(tops.iter()).map(|((plan, list), &(top, _))| {
        let mut elements = list.elements;
        elements.reverse();
        let anchor = elements.first().copied().unwrap_or(top);
        BuiltStream::from_parts(engine, plan, anchor, elements)
    });
    Some(built.collect())
}

/// The elements at a stream's checkpoints, top first, while they are being computed.
struct CheckpointList {
    spacing: u64,
    elements: Zeroizing<Vec<Digest>>,
    filled: usize,
}

impl CheckpointList {
    fn new(plan: &Plan, top: Digest) -> Self {
        Self { spacing: plan.spacing(), elements: Zeroizing::new(vec![top; plan.checkpoints() as usize]), filled: 1 }
    }
}

/// Walks each stream from checkpoint to checkpoint, down to its anchor.
fn fill_all(
    engine: &dyn Engine,
    lists: &mut [CheckpointList],
    on_progress: &mut dyn FnMut(u64) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let mut unfilled: Vec<_> = lists.iter_mut().collect();
    loop {
        unfilled.retain(|list| list.filled < list.elements.len());
        if unfilled.is_empty() {
            return ControlFlow::Continue(());
        }
        let mut done = 0;
        let mut batch = Vec::with_capacity(unfilled.len());
        for CheckpointList { spacing, elements, filled } in &mut unfilled {
            let first = *filled;
            let count = (elements.len() - first).min(STEPS_PER_REPORT.div_ceil(*spacing) as usize);
            *filled += count;
            done += count as u64 * *spacing;
            batch.push(Walk::new(elements[first - 1], *spacing, &mut elements[first..*filled]));
        }
        engine.walk(CHAIN, batch);
        on_progress(done)?;
    }
}

impl BuiltStream {
    /// A stream from the results of building it earlier. This does not check that the parts belong together.
    pub fn from_parts(engine: &dyn Engine, plan: Plan, anchor: Digest, elements: Zeroizing<Vec<Digest>>) -> Self {
        assert_eq!(elements.len() as u64, plan.checkpoints(), "one element for each checkpoint");
        let leaf = |(index, element)| Zeroizing::new(checkpoint_message(index, element));
        let leaves: Vec<_> = (0..).zip(elements.iter()).map(leaf).collect();
        let leaves: Vec<&[u8]> = leaves.iter().map(AsRef::as_ref).collect();
        let tree = (!leaves.is_empty()).then(|| Tree::new(engine, engine.sha3_256(&[], &leaves)));
        Self { plan, anchor, elements, tree }
    }

    /// What it was built from.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The element at position 0, which the payer publishes.
    pub fn anchor(&self) -> Digest {
        self.anchor
    }

    /// The checkpoint tree's root, which the payer publishes; zeros for none.
    pub fn root(&self) -> Digest {
        self.tree.as_ref().map(Tree::root).unwrap_or_default()
    }

    /// The element at each checkpoint, the anchor first. Secret.
    pub fn elements(&self) -> &[Digest] {
        &self.elements
    }

    /// The start and the steps of the shortest walk to the element at `position`, if the stream is that long.
    pub fn walk_to(&self, position: u64) -> Option<(Digest, u64)> {
        let from_seed = (*self.plan.seed(), self.plan.length().checked_sub(position)?);
        Some(match self.plan.spacing() {
            _ if position == 0 => (self.anchor, 0),
            0 => from_seed,
            spacing => {
                let above = position.div_ceil(spacing);
                self.elements.get(above as usize).map_or(from_seed, |&element| (element, above * spacing - position))
            }
        })
    }

    /// The checkpoint that a settlement at `position` jumps to, and its path, if the stream has such a checkpoint.
    pub fn jump(&self, position: u64) -> Option<(u64, Vec<Digest>)> {
        let tree = self.tree.as_ref().filter(|_| position <= self.plan.length())?;
        let index = position / self.plan.spacing();
        Some((index, tree.path(index as usize)))
    }
}
