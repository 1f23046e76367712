//! Gives each task of a segment its rows and cells in turn, and writes down how they are wired.

use std::collections::BTreeMap;
use std::mem::take;
use std::ops::Range;

use proofhouse_ledger::hash::sha3_256;
use proofhouse_ledger::{COHORT_NODE, ChainWalk, Digest, MerklePath, PathStart, TreeKind, WalkEnd};

use crate::circuit::{Port, port};
use crate::sections::Section;
use crate::sponges::Sponges;
use crate::state_pieces::RATE;
use crate::task::{SUM_CELLS, Task};

/// The cells of one task that no public input gives.
#[derive(Clone, Debug, Default)]
pub struct Place {
    /// The element after each step.
    pub steps: Range<usize>,
    /// The node at the bottom of its path, if it has one.
    pub leaf: Option<usize>,
    /// The nodes above that.
    pub nodes: Range<usize>,
    /// Those on the way to an old root.
    pub old_nodes: Range<usize>,
    /// Their siblings.
    pub siblings: Range<usize>,
}

/// The input links and the public inputs of some tasks.
#[derive(Default)]
pub(crate) struct Wiring {
    pub inputs: Vec<Port>,
    pub public_inputs: Vec<(usize, Digest)>,
}

/// The rows and cells that are set aside for a segment's tasks, and how many of them are in use.
pub(crate) struct Placer {
    pub steps: Section<1>,
    pub checkpoints: Section<2>,
    pub list_nodes: Section<2>,
    pub state_nodes: Section<2>,
    /// Each with the count of its messages that are in use.
    pub cohort_nodes: (Sponges, usize),
    pub leaves: BTreeMap<usize, (Sponges, usize)>,
    /// The tasks' own cells that are not yet in use.
    pub own_cells: Range<usize>,
    /// The public inputs that are counted and not yet taken.
    pub public_inputs_left: usize,
    /// What is not yet taken, but for the links that the sections hold.
    pub wiring: Wiring,
}

impl Placer {
    /// Places the next task.
    pub fn place(&mut self, task: &Task) -> Place {
        match task {
            Task::ChainWalk(walk) => self.place_walk(walk),
            Task::MerklePath(path) => self.place_path(path),
            Task::Signature(_) => Place::default(),
        }
    }

    /// The wiring of the tasks that were placed since the last call.
    pub fn take_wiring(&mut self) -> Wiring {
        let mut wiring = take(&mut self.wiring);
        wiring.inputs.extend(self.steps.take_ports());
        for section in [&mut self.checkpoints, &mut self.list_nodes, &mut self.state_nodes] {
            wiring.inputs.extend(section.take_ports());
        }
        self.public_inputs_left =
            self.public_inputs_left.checked_sub(wiring.public_inputs.len()).expect("every public input was counted");
        wiring
    }

    /// The rest of the wiring, once every task is placed.
    pub fn finish(mut self) -> Wiring {
        let wiring = self.take_wiring();
        assert!(self.own_cells.is_empty() && self.public_inputs_left == 0, "the tasks take what was counted for them");
        wiring
    }

    fn place_walk(&mut self, walk: &ChainWalk) -> Place {
        let (value, first) = (self.public(&walk.value), self.steps.rows.end);
        let (steps, element) = (first..first + walk.steps as usize, self.steps.chain(value, walk.steps as usize));
        match walk.end {
            WalkEnd::Head(head) => {
                self.wiring.public_inputs.push((element, head));
                Place { steps, ..Place::default() }
            }
            WalkEnd::Checkpoint { index, bits, root } => {
                let index = self.public(&index.to_be_bytes());
                let leaf = self.checkpoints.hash([index, element]);
                Place { steps, ..self.climb(leaf, &TreeKind::list(bits), root) }
            }
        }
    }

    fn place_path(&mut self, MerklePath { start, tree, root }: &MerklePath) -> Place {
        let bottom = match start {
            PathStart::Node(node) => self.public(node),
            // Weighing a public message's bits would cost the verifier more than hashing it.
            PathStart::Message(message) => self.public(&sha3_256(message)),
            PathStart::HiddenNode => self.hidden(1).start,
            PathStart::HiddenLeaf(length) => {
                let (sponges, used) = self.leaves.get_mut(length).expect("it was counted");
                *used += 1;
                sponges.cell(sponges.digest_slot(), *used - 1)
            }
        };
        self.climb(bottom, tree, *root)
    }

    fn climb(&mut self, bottom: usize, tree: &TreeKind, root: Digest) -> Place {
        let siblings = self.hidden(tree.depth());
        let mut climb_to = |root: Digest, levels: &mut dyn Iterator<Item = usize>| {
            let (mut top, mut count) = (bottom, 0);
            for level in levels {
                (top, count) =
                    (self.parent(tree, level, tree.side(level).order(top, siblings.start + level)), count + 1);
            }
            self.wiring.public_inputs.push((top, root));
            top + 1 - count..top + 1
        };
        let nodes = climb_to(root, &mut (0..tree.depth()));
        let old_nodes = tree.old_tree().map(|(root, mut levels)| climb_to(root, &mut levels)).unwrap_or_default();
        Place { leaf: Some(bottom), nodes, old_nodes, siblings, ..Place::default() }
    }

    /// The cell of the parent of two cells. One kind of parent gets one cell after another.
    fn parent(&mut self, tree: &TreeKind, level: usize, [left, right]: [usize; 2]) -> usize {
        let [left_sums, right_sums] = match tree {
            TreeKind::List { .. } => return self.list_nodes.hash([left, right]),
            TreeKind::State { .. } => return self.state_nodes.hash([left, right]),
            TreeKind::Cohort { sums, .. } => &sums[level],
        };
        let ((sponges, message), mut at) = (self.cohort_nodes, COHORT_NODE.prefix_bytes());
        let (in_first, in_second) = right_sums.split_at(RATE - at - 3 * 32);
        let sums: [_; SUM_CELLS] = [left_sums, in_first, in_second].map(|bytes| (self.public(bytes), bytes.len()));
        for (cell, bytes) in [(left, 32), sums[0], (right, 32), sums[1], sums[2]] {
            let window = at % RATE..at % RATE + bytes;
            port(&mut self.wiring.inputs, window).link(sponges.row(at / RATE, message), cell, 1);
            at += bytes;
        }
        self.cohort_nodes.1 += 1;
        sponges.cell(sponges.digest_slot(), message)
    }

    /// New cells that are the prover's to choose.
    fn hidden(&mut self, count: usize) -> Range<usize> {
        assert!(count <= self.own_cells.len(), "every cell was counted");
        self.own_cells.start += count;
        self.own_cells.start - count..self.own_cells.start
    }

    /// A new cell, that must equal `bytes` and then zeros.
    fn public(&mut self, bytes: &[u8]) -> usize {
        let (cell, mut value) = (self.hidden(1).start, Digest::default());
        value[..bytes.len()].copy_from_slice(bytes);
        self.wiring.public_inputs.push((cell, value));
        cell
    }
}
