//! Lays tasks out as a circuit.
//!
//! ```text
//! rows    │ chain steps │ checkpoint leaves │ list nodes │ state nodes │ cohort nodes │ hidden leaves, by length │                 │ chips │
//! cells   │ the digest of each of those rows, in the same order        │ their slots                             │ each task's own │ chips │
//! ```
//!
//! A step so reads the cell just before its own, except where a chain starts.

use std::collections::BTreeMap;
use std::ops::Range;

use super::chips::Posts;
use super::circuit::{Circuit, Port};
use super::sections::Section;
use super::segments::{Load, Task};
use super::sponges::{RATE, Sponges};
use crate::Digest;
use crate::ascent::{Ascent, COHORT_NODE, STATE_NODE, Start, Way};
use crate::descent::{Descent, End, checkpoint_message};
use crate::hash::sha3_256;
use crate::rules::chain::STEP;
use crate::tree::{LEAF, NODE};

/// A circuit, and where each task lies in it.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The statement.
    pub circuit: Circuit,
    /// One for each task.
    pub places: Vec<Place>,
    /// The cohorts' nodes, in the tasks' order.
    pub cohort_nodes: Sponges,
    /// The hidden leaves of each length, in the tasks' order.
    pub leaves: BTreeMap<usize, Sponges>,
}

/// The cells of one task that no pin gives.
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

/// The message of a cohort's node: two hashes, each with its sums.
fn cohort_node() -> Sponges {
    Sponges::one(COHORT_NODE, 4 * 32, false)
}

/// A cohort node's sums are two cells, and one more for the bytes that fall in its second block.
const SUM_CELLS: usize = 3;

/// The rows and the cells that a descent takes.
pub(super) fn descent_size(descent: &Descent) -> (u64, u64) {
    let public = if matches!(descent.end, End::Head(_)) { 1 } else { 2 };
    (descent.hashes(), descent.hashes().saturating_add(public + descent.depth() as u64))
}

/// The rows and the cells that an ascent takes.
pub(super) fn ascent_size(Ascent { start, way, .. }: &Ascent) -> (u64, u64) {
    let node = cohort_node();
    let (rows, cells) = match start {
        &Start::HiddenLeaf(length) => {
            (Sponges::one(LEAF, length, true).blocks(), Sponges::one(LEAF, length, true).slots())
        }
        _ => (0, 1),
    };
    let (node_rows, node_cells) =
        if matches!(way, Way::Cohort { .. }) { (node.blocks(), node.slots() + SUM_CELLS) } else { (1, 1) };
    let nodes = node_count(way);
    ((rows + node_rows * nodes) as u64, (cells + node_cells * nodes + way.depth()) as u64)
}

fn node_count(way: &Way) -> usize {
    way.depth() + way.old_way().map_or(0, |(_, levels)| levels.count())
}

/// A layout under way.
struct Builder {
    circuit: Circuit,
    steps: Section<1>,
    checkpoints: Section<2>,
    list_nodes: Section<2>,
    state_nodes: Section<2>,
    /// Each with the count of its messages that are in use.
    cohort_nodes: (Sponges, usize),
    leaves: BTreeMap<usize, (Sponges, usize)>,
}

impl Layout {
    /// Lays out one of the [`Segments`](super::segments::Segments), which keep every count here within 2²⁴.
    pub fn new(tasks: &[Task]) -> Self {
        let mut builder = Builder::with_room_for(tasks);
        let place = |task: &Task| match task {
            Task::Descent(descent) => builder.descend(descent),
            Task::Ascent(ascent) => builder.ascend(ascent),
            Task::Signature(_) => Place::default(),
        };
        let places = tasks.iter().map(place).collect();

        let Builder { mut circuit, steps, checkpoints, list_nodes, state_nodes, cohort_nodes, leaves } = builder;
        steps.finish(&mut circuit);
        [checkpoints, list_nodes, state_nodes].into_iter().for_each(|section| section.finish(&mut circuit));
        let leaves: BTreeMap<_, _> = leaves.into_iter().map(|(length, (sponges, _))| (length, sponges)).collect();
        let all = [&cohort_nodes.0].into_iter().chain(leaves.values());
        all.filter(|sponges| sponges.count > 0).for_each(|sponges| sponges.wire(&mut circuit));

        let signatures: Vec<_> = tasks.iter().filter_map(Task::signature).collect();
        circuit.add_chips(&signatures);
        circuit.posts = Posts::of(&signatures);

        let load = || tasks.iter().map(Task::load).sum::<Load>();
        debug_assert_eq!((circuit.rows as u64, circuit.cells as u64), (load().rows, load().cells));
        Self { circuit, places, cohort_nodes: cohort_nodes.0, leaves }
    }
}

impl Builder {
    fn with_room_for(tasks: &[Task]) -> Self {
        let (mut steps, mut checkpoints, mut list_nodes, mut state_nodes) = (0, 0, 0, 0);
        let (mut cohort_nodes, mut leaves) = (Sponges { count: 0, ..cohort_node() }, BTreeMap::new());
        for task in tasks {
            match task {
                Task::Descent(descent) => {
                    steps += descent.steps as usize;
                    checkpoints += usize::from(matches!(descent.end, End::Checkpoint { .. }));
                    list_nodes += descent.depth();
                }
                Task::Signature(_) => {}
                Task::Ascent(Ascent { start, way, .. }) => {
                    *match way {
                        Way::List { .. } => &mut list_nodes,
                        Way::State { .. } => &mut state_nodes,
                        Way::Cohort { .. } => &mut cohort_nodes.count,
                    } += node_count(way);
                    if let &Start::HiddenLeaf(length) = start {
                        let none = (Sponges { count: 0, ..Sponges::one(LEAF, length, true) }, 0);
                        leaves.entry(length).or_insert(none).0.count += 1;
                    }
                }
            }
        }

        let (rows, blank) = (steps + checkpoints + list_nodes + state_nodes, Digest::default());
        let mut circuit = Circuit { rows, cells: rows, outputs: vec![Port::new(0..32)], ..Circuit::default() };
        circuit.outputs[0].link(0, 0, rows);
        for sponges in [&mut cohort_nodes].into_iter().chain(leaves.values_mut().map(|(sponges, _)| sponges)) {
            (sponges.first_row, sponges.first_cell) = (circuit.rows, circuit.cells);
            circuit.rows += sponges.blocks() * sponges.count;
            circuit.cells += sponges.slots() * sponges.count;
        }
        Self {
            circuit,
            steps: Section::new(0, &STEP.message(&[&blank]), [32]),
            checkpoints: Section::new(steps, &checkpoint_message(0, &blank), [8, 32]),
            list_nodes: Section::new(steps + checkpoints, &NODE.message(&[&blank, &blank]), [32, 32]),
            state_nodes: Section::new(rows - state_nodes, &STATE_NODE.message(&[&blank, &blank]), [32, 32]),
            cohort_nodes: (cohort_nodes, 0),
            leaves,
        }
    }

    fn descend(&mut self, descent: &Descent) -> Place {
        let (value, first) = (self.public(&descent.value), self.steps.rows.end);
        let (steps, element) = (first..first + descent.steps as usize, self.steps.chain(value, descent.steps as usize));
        match descent.end {
            End::Head(head) => {
                self.circuit.pins.push((element, head));
                Place { steps, ..Place::default() }
            }
            End::Checkpoint { index, turns, root } => {
                let index = self.public(&index.to_be_bytes());
                let leaf = self.checkpoints.hash([index, element]);
                Place { steps, ..self.climb(leaf, &Way::list(turns), root) }
            }
        }
    }

    fn ascend(&mut self, Ascent { start, way, root }: &Ascent) -> Place {
        let bottom = match start {
            Start::Node(node) => self.public(node),
            // Weighing a public message's bits would cost the verifier more than hashing it.
            Start::Message(message) => self.public(&sha3_256(message)),
            Start::HiddenNode => self.hidden(1).start,
            Start::HiddenLeaf(length) => {
                let (sponges, used) = self.leaves.get_mut(length).expect("it was counted");
                *used += 1;
                sponges.cell(sponges.digest_slot(), *used - 1)
            }
        };
        self.climb(bottom, way, *root)
    }

    fn climb(&mut self, bottom: usize, way: &Way, root: Digest) -> Place {
        let siblings = self.hidden(way.depth());
        let mut climb_to = |root: Digest, levels: &mut dyn Iterator<Item = usize>| {
            let (mut top, mut count) = (bottom, 0);
            for level in levels {
                (top, count) = (self.parent(way, level, way.side(level).order(top, siblings.start + level)), count + 1);
            }
            self.circuit.pins.push((top, root));
            top + 1 - count..top + 1
        };
        let nodes = climb_to(root, &mut (0..way.depth()));
        let old_nodes = way.old_way().map(|(root, mut levels)| climb_to(root, &mut levels)).unwrap_or_default();
        Place { leaf: Some(bottom), nodes, old_nodes, siblings, ..Place::default() }
    }

    /// The cell of the parent of two cells. One kind of parent gets one cell after another.
    fn parent(&mut self, way: &Way, level: usize, [left, right]: [usize; 2]) -> usize {
        let [left_sums, right_sums] = match way {
            Way::List { .. } => return self.list_nodes.hash([left, right]),
            Way::State { .. } => return self.state_nodes.hash([left, right]),
            Way::Cohort { sums, .. } => &sums[level],
        };
        let ((sponges, message), mut at) = (self.cohort_nodes, COHORT_NODE.prefix_bytes());
        let (in_first, in_second) = right_sums.split_at(RATE - at - 3 * 32);
        let sums: [_; SUM_CELLS] = [left_sums, in_first, in_second].map(|bytes| (self.public(bytes), bytes.len()));
        for (cell, bytes) in [(left, 32), sums[0], (right, 32), sums[1], sums[2]] {
            self.circuit.input(at % RATE..at % RATE + bytes).link(sponges.row(at / RATE, message), cell, 1);
            at += bytes;
        }
        self.cohort_nodes.1 += 1;
        sponges.cell(sponges.digest_slot(), message)
    }

    /// New cells that are the prover's to choose.
    fn hidden(&mut self, count: usize) -> Range<usize> {
        self.circuit.cells += count;
        self.circuit.cells - count..self.circuit.cells
    }

    /// A new cell, pinned to `bytes` and then zeros.
    fn public(&mut self, bytes: &[u8]) -> usize {
        let (cell, mut value) = (self.hidden(1).start, Digest::default());
        value[..bytes.len()].copy_from_slice(bytes);
        self.circuit.pins.push((cell, value));
        cell
    }
}
