//! Streams off the ledger: building one from a seed, revealing its payments, and finding paths from payments received.
//!
//! A seed and every element not yet revealed are money. They have no `Debug`, and are wiped when dropped.

use std::ops::ControlFlow;

use proofhouse_kernels::keccak::Walk;
use proofhouse_verifier::descent::{checkpoint_leaf, checkpoint_message};
use proofhouse_verifier::hash::hash_all;
use proofhouse_verifier::rules::chain::CHAIN;
use proofhouse_verifier::rules::settlement::check_shape;
use proofhouse_verifier::tree::{NODE, Tree};
use proofhouse_verifier::{Digest, Engine, Rejection};
use zeroize::Zeroizing;

/// A stream that the ledger could hold, not yet built.
#[derive(Clone)]
pub struct Plan {
    seed: Zeroizing<Digest>,
    length: u64,
    spacing: u64,
}

/// A stream, with the elements that make any payment quick to reveal.
pub struct BuiltStream {
    plan: Plan,
    anchor: Digest,
    /// The element at each checkpoint, the anchor first.
    elements: Zeroizing<Vec<Digest>>,
    tree: Option<Tree>,
}

impl Plan {
    /// `length` payments down from `seed`, with a checkpoint every `spacing`, or none for 0.
    pub fn new(seed: Digest, length: u64, spacing: u64) -> Result<Self, Rejection> {
        check_shape(length, spacing)?;
        Ok(Self { seed: seed.into(), length, spacing })
    }

    /// The chain's top element.
    pub fn seed(&self) -> &Digest {
        &self.seed
    }

    /// Payments in the stream.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// Steps between checkpoints; 0 for none.
    pub fn spacing(&self) -> u64 {
        self.spacing
    }

    /// Leaves in the checkpoint tree.
    pub fn checkpoints(&self) -> u64 {
        self.length.checked_div(self.spacing).map_or(0, |last| last + 1)
    }

    /// Steps from the seed down to the top checkpoint, or with no checkpoints to the anchor.
    pub fn steps_to_top(&self) -> u64 {
        self.length.checked_rem(self.spacing).unwrap_or(self.length)
    }

    /// The hashes that building takes: the chain, the leaves and the nodes.
    pub fn hashes(&self) -> u64 {
        self.length + (2 * self.checkpoints()).saturating_sub(1)
    }
}

/// Steps of one walk between reports of progress.
const STRETCH: u64 = 1 << 18;

/// Walks each value its number of steps, in place. `watch` is told the steps done every so often, and may stop the work.
pub fn walk_all(
    engine: &dyn Engine,
    walks: &mut [(Digest, u64)],
    watch: &mut dyn FnMut(u64) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let mut moving: Vec<_> = walks.iter_mut().collect();
    while !moving.is_empty() {
        let mut done = 0;
        let stretches = moving.iter_mut().map(|(value, left)| {
            let steps = STRETCH.min(*left);
            (*left, done) = (*left - steps, done + steps);
            Walk::to(*value, steps, value)
        });
        engine.walk(CHAIN, stretches.collect());
        moving.retain(|(_, left)| *left > 0);
        watch(done)?;
    }
    ControlFlow::Continue(())
}

/// Builds the streams side by side. `watch` is told the steps done every so often, and may stop the work.
pub fn build_all(
    engine: &dyn Engine,
    plans: Vec<Plan>,
    watch: &mut dyn FnMut(u64) -> ControlFlow<()>,
) -> Option<Vec<BuiltStream>> {
    let mut tops = Zeroizing::new(plans.iter().map(|plan| (*plan.seed, plan.steps_to_top())).collect::<Vec<_>>());
    walk_all(engine, &mut tops, watch).continue_value()?;

    // Then from checkpoint to checkpoint, which fills each list top first.
    let list = |(plan, &(top, _)): (&Plan, &(Digest, u64))| Zeroizing::new(vec![top; plan.checkpoints() as usize]);
    let mut lists: Vec<_> = plans.iter().zip(tops.iter()).map(list).collect();
    let mut unfilled: Vec<_> = plans.iter().zip(&mut lists).map(|(plan, list)| (plan.spacing, list, 1)).collect();
    loop {
        unfilled.retain(|(_, list, filled)| *filled < list.len());
        if unfilled.is_empty() {
            break;
        }
        let mut done = 0;
        let stretches = unfilled.iter_mut().map(|(spacing, list, filled)| {
            let (from, legs) = (*filled, (list.len() - *filled).min(STRETCH.div_ceil(*spacing) as usize));
            (*filled, done) = (from + legs, done + legs as u64 * *spacing);
            Walk::new(list[from - 1], *spacing, &mut list[from..*filled])
        });
        engine.walk(CHAIN, stretches.collect());
        watch(done).continue_value()?;
    }

    let built = plans.into_iter().zip(lists).zip(tops.iter()).map(|((plan, mut elements), &(top, _))| {
        elements.reverse();
        BuiltStream::from_parts(engine, plan, elements.first().copied().unwrap_or(top), elements)
    });
    Some(built.collect())
}

impl BuiltStream {
    /// A stream from what building it gave. That the parts belong together is the caller's to know.
    pub fn from_parts(engine: &dyn Engine, plan: Plan, anchor: Digest, elements: Zeroizing<Vec<Digest>>) -> Self {
        assert_eq!(elements.len() as u64, plan.checkpoints(), "one element for each checkpoint");
        let leaf = |(index, element)| Zeroizing::new(checkpoint_message(index, element));
        let leaves: Vec<_> = (0..).zip(elements.iter()).map(leaf).collect();
        let tree = (!leaves.is_empty()).then(|| Tree::new(engine, hash_all(engine, &leaves)));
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

    /// The shortest walk that ends at the element at `position`, if the stream is that long.
    pub fn walk_to(&self, position: u64) -> Option<(Digest, u64)> {
        let from_seed = (*self.plan.seed, self.plan.length.checked_sub(position)?);
        Some(match self.plan.spacing {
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
        let tree = self.tree.as_ref().filter(|_| position <= self.plan.length)?;
        let index = position / self.plan.spacing;
        Some((index, tree.path(index as usize)))
    }
}

/// What a payee knows of a checkpoint tree. A payment gives every element below it, and a path covers the rest of the tree,
/// so together they give the path of each checkpoint below.
pub struct PartialTree {
    /// For each level below the root, its nodes from the left as far as they are known.
    levels: Vec<Vec<Digest>>,
    known_leaves: u64,
}

impl PartialTree {
    /// A tree of `size` checkpoints, from the elements at its first ones, and the valid `path` of checkpoint `index`.
    /// There is none unless the elements reach that checkpoint or, with no path, the last.
    pub fn new(size: u64, elements: &[Digest], path: Option<(u64, &[Digest])>) -> Option<Self> {
        let (index, mut siblings) = path.unwrap_or((size - 1, &[]));
        // The leaves must end where a subtree does that has the checkpoint in it. Its path has all that lies beyond.
        let ends = (0..=size.ilog2() + 1).map(|height| size.min(((index >> height) + 1) << height));
        let known_leaves = ends.take_while(|&end| end <= elements.len() as u64).last()?;
        let leaves = (0..known_leaves).zip(elements).map(|(index, element)| checkpoint_leaf(index, element));

        let (mut levels, mut nodes) = (Vec::new(), Vec::from_iter(leaves));
        for level in (0..).take_while(|level| size > 1 << level) {
            let beside = index >> level ^ 1;
            let sibling = if beside < size.div_ceil(1 << level) { siblings.split_off_first() } else { None };
            nodes.extend(sibling.filter(|_| beside == nodes.len() as u64));
            // The last node of a level, with no sibling, moves up unhashed.
            let parent = |pair: &[Digest]| if let [left, right] = pair { NODE.hash(&[left, right]) } else { pair[0] };
            let parents = nodes.chunks(2).map(parent).collect();
            levels.push(std::mem::replace(&mut nodes, parents));
        }
        Some(Self { levels, known_leaves })
    }

    /// How many checkpoints, from the first, have a known path.
    pub fn known_leaves(&self) -> u64 {
        self.known_leaves
    }

    /// The path of one of those, leaf upward.
    pub fn path(&self, index: u64) -> Vec<Digest> {
        assert!(index < self.known_leaves, "the path is known");
        let sibling = |(level, nodes): (usize, &Vec<Digest>)| nodes.get(index as usize >> level ^ 1).copied();
        self.levels.iter().enumerate().filter_map(sibling).collect()
    }
}
