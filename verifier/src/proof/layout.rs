//! Lays tasks out as a circuit.
//!
//! ```text
//! rows    │ chain steps │ checkpoint leaves │ list nodes │ state nodes │ cohort nodes │ hidden leaves, by length │                 │ chips │
//! cells   │ the digest of each of those rows, in the same order        │ their slots                             │ each task's own │ chips │
//! ```
//!
//! A step so reads the cell just before its own, except where a chain starts.

use std::collections::BTreeMap;

use super::chips::Posts;
use super::circuit::{Circuit, Port};
pub use super::placement::Place;
use super::placement::{Placer, SUM_CELLS, Wiring};
use super::sections::Section;
use super::segments::Task;
use super::signatures::SignatureTask;
use super::sponges::Sponges;
use crate::Digest;
use crate::ascent::{Ascent, COHORT_NODE, STATE_NODE, Start, Way};
use crate::descent::{Descent, End, checkpoint_message};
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

/// The message of a cohort's node: two hashes, each with its sums.
fn cohort_node() -> Sponges {
    Sponges::one(COHORT_NODE, 4 * 32, false)
}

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

/// What the tasks of a segment need room for.
#[derive(Default)]
pub(super) struct Counts {
    steps: usize,
    checkpoints: usize,
    list_nodes: usize,
    state_nodes: usize,
    cohort_nodes: usize,
    /// The hidden leaves of each length.
    leaves: BTreeMap<usize, usize>,
    /// All but the chips'.
    cells: usize,
    pub pins: usize,
    signatures: Vec<SignatureTask>,
}

impl Layout {
    /// Lays out one of the [`Segments`](super::segments::Segments), which keep every count here within 2²⁴.
    pub fn new(tasks: &[Task]) -> Self {
        let mut counts = Counts::default();
        tasks.iter().for_each(|task| counts.add(task));
        let (mut circuit, mut placer) = counts.outline();
        debug_assert_eq!(circuit.rows as u64, tasks.iter().map(|task| task.load().rows).sum());
        let cohort_nodes = placer.cohort_nodes.0;
        let leaves = placer.leaves.iter().map(|(&length, &(sponges, _))| (length, sponges)).collect();
        let places = tasks.iter().map(|task| placer.place(task)).collect();

        let Wiring { inputs, pins } = placer.finish();
        for Port { window, links } in std::mem::replace(&mut circuit.inputs, inputs) {
            circuit.input(window).links.extend(links);
        }
        circuit.pins = pins;
        Self { circuit, places, cohort_nodes, leaves }
    }
}

impl Counts {
    /// Counts the segment's next task.
    pub fn add(&mut self, task: &Task) {
        match task {
            Task::Descent(descent) => {
                let checkpoints = usize::from(matches!(descent.end, End::Checkpoint { .. }));
                self.steps += descent.steps as usize;
                self.checkpoints += checkpoints;
                self.list_nodes += descent.depth();
                self.cells += descent_size(descent).1 as usize;
                // The value, the end, and a checkpoint's index.
                self.pins += 2 + checkpoints;
            }
            Task::Ascent(ascent) => self.add_ascent(ascent),
            Task::Signature(signature) => self.signatures.push(signature.clone()),
        }
    }

    fn add_ascent(&mut self, ascent @ Ascent { start, way, .. }: &Ascent) {
        self.cells += ascent_size(ascent).1 as usize;
        // The root, and an old one.
        self.pins += 1 + usize::from(way.old_way().is_some());
        match start {
            Start::Node(_) | Start::Message(_) => self.pins += 1,
            Start::HiddenNode => {}
            &Start::HiddenLeaf(length) => *self.leaves.entry(length).or_default() += 1,
        }
        let nodes = node_count(way);
        match way {
            Way::List { .. } => self.list_nodes += nodes,
            Way::State { .. } => self.state_nodes += nodes,
            Way::Cohort { .. } => {
                self.cohort_nodes += nodes;
                self.pins += SUM_CELLS * nodes;
            }
        }
    }

    /// The segment's circuit but for the [`Wiring`] of its tasks, which is the only part that grows with their number,
    /// and the placer that yields that.
    pub fn outline(&self) -> (Circuit, Placer) {
        let (mut circuit, blank) = (Circuit::default(), Digest::default());
        let steps = Section::append(&mut circuit, self.steps, &STEP.message(&[&blank]), [32]);
        let checkpoints = Section::append(&mut circuit, self.checkpoints, &checkpoint_message(0, &blank), [8, 32]);
        let [list_nodes, state_nodes] = [(self.list_nodes, NODE), (self.state_nodes, STATE_NODE)]
            .map(|(count, domain)| Section::append(&mut circuit, count, &domain.message(&[&blank, &blank]), [32, 32]));
        let digests = circuit.rows;
        circuit.cells = digests;
        circuit.output(0..32).link(0, 0, digests);

        let mut append = |message: Sponges, count: usize| {
            let sponges = Sponges { count, first_row: circuit.rows, first_cell: circuit.cells, ..message };
            circuit.rows += sponges.blocks() * count;
            circuit.cells += sponges.slots() * count;
            if count > 0 {
                sponges.wire(&mut circuit);
            }
            (sponges, 0)
        };
        let cohort_nodes = append(cohort_node(), self.cohort_nodes);
        let leaves = self.leaves.iter();
        let leaves =
            leaves.map(|(&length, &count)| (length, append(Sponges::one(LEAF, length, true), count))).collect();

        let own_cells = circuit.cells..self.cells;
        circuit.cells = self.cells;
        let signatures = Vec::from_iter(&self.signatures);
        circuit.add_chips(&signatures);
        circuit.posts = Posts::of(&signatures);

        let (pins_left, wiring) = (self.pins, Wiring::default());
        let placer =
            Placer { steps, checkpoints, list_nodes, state_nodes, cohort_nodes, leaves, own_cells, pins_left, wiring };
        (circuit, placer)
    }
}
