//! The part of a checkpoint tree that a payee can work out.

use proofhouse_kernels::Digest;
use proofhouse_ledger::checkpoint_leaf;
use proofhouse_ledger::tree::NODE;

/// What a payee knows of a checkpoint tree.
///
/// A payment gives every element below it, and so the tree's first leaves. One checkpoint's path gives the nodes above
/// the other leaves. Together they give the path of every lower checkpoint.
pub struct PartialTree {
    /// For each level below the root, its nodes from the left as far as they are known.
    levels: Vec<Vec<Digest>>,
    known_leaves: u64,
}

impl PartialTree {
    /// A tree of `size` checkpoints, from the `elements` at its first checkpoints, and one checkpoint's index and valid
    /// path.
    ///
    /// The elements must reach that checkpoint, or with no path the last one. Otherwise the result is `None`.
    pub fn new(size: u64, elements: &[Digest], path: Option<(u64, &[Digest])>) -> Option<Self> {
        let (index, mut siblings) = path.unwrap_or((size - 1, &[]));
        // The path has every node to the right of a subtree that holds the checkpoint. So the leaves are used up to the
        // end of the largest such subtree that the elements fill.
        let subtree_ends = (0..=size.ilog2() + 1).map(|height| size.min(((index >> height) + 1) << height));
        let known_leaves = subtree_ends.take_while(|&end| end <= elements.len() as u64).last()?;
        let leaves = (0..known_leaves).zip(elements).map(|(index, element)| checkpoint_leaf(index, element));

        let mut levels = Vec::new();
        let mut nodes = Vec::from_iter(leaves);
        for level in (0..).take_while(|level| size > 1 << level) {
            let sibling_index = index >> level ^ 1;
            let sibling = if sibling_index < size.div_ceil(1 << level) { siblings.split_off_first() } else { None };
            nodes.extend(sibling.filter(|_| sibling_index == nodes.len() as u64));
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

    /// The path of a checkpoint below [`Self::known_leaves`], leaf upward.
    pub fn path(&self, index: u64) -> Vec<Digest> {
        assert!(index < self.known_leaves, "the path is known");
        let sibling = |(level, nodes): (usize, &Vec<Digest>)| nodes.get(index as usize >> level ^ 1).copied();
        self.levels.iter().enumerate().filter_map(sibling).collect()
    }
}
