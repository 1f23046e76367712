//! Lays tasks out as a circuit.
//!
//! ```text
//! rows    │ chain steps │ checkpoint leaves │ list nodes │ state nodes │ cohort nodes │ hidden leaves, by length │                 │ chips │
//! cells   │ the digest of each of those rows, in the same order        │ their slots                             │ each task's own │ chips │
//! ```
//!
//! A step so reads the cell just before its own, except where a chain starts.

use std::collections::BTreeMap;

use proofhouse_ledger::rules::chain::STEP;
use proofhouse_ledger::tree::{LEAF, NODE};
use proofhouse_ledger::{Digest, MerklePath, PathStart, STATE_NODE, TreeKind, WalkEnd, checkpoint_message};

use crate::circuit::Circuit;
use crate::placement::{Placer, Wiring};
use crate::sections::Section;
use crate::signatures::{SignatureTask, public_messages};
use crate::sponges::Sponges;
use crate::task::{SUM_CELLS, Task, cohort_node, path_cells, walk_cells};

/// What the tasks of a segment need room for.
#[derive(Default)]
pub(crate) struct Counts {
    steps: usize,
    checkpoints: usize,
    list_nodes: usize,
    state_nodes: usize,
    cohort_nodes: usize,
    /// The hidden leaves of each length.
    leaves: BTreeMap<usize, usize>,
    /// All but the chips'.
    cells: usize,
    pub public_inputs: usize,
    signatures: Vec<SignatureTask>,
}

impl Counts {
    /// Counts the segment's next task.
    pub fn add(&mut self, task: &Task) {
        match task {
            Task::ChainWalk(walk) => {
                let checkpoints = usize::from(matches!(walk.end, WalkEnd::Checkpoint { .. }));
                self.steps += walk.steps as usize;
                self.checkpoints += checkpoints;
                self.list_nodes += walk.depth();
                self.cells += walk_cells(walk) as usize;
                // The value, the end, and a checkpoint's index.
                self.public_inputs += 2 + checkpoints;
            }
            Task::MerklePath(path) => self.add_path(path),
            Task::Signature(signature) => self.signatures.push(signature.clone()),
        }
    }

    fn add_path(&mut self, path @ MerklePath { start, tree, .. }: &MerklePath) {
        self.cells += path_cells(path) as usize;
        // The root, and an old one.
        self.public_inputs += 1 + usize::from(tree.old_tree().is_some());
        match start {
            PathStart::Node(_) | PathStart::Message(_) => self.public_inputs += 1,
            PathStart::HiddenNode => {}
            &PathStart::HiddenLeaf(length) => *self.leaves.entry(length).or_default() += 1,
        }
        let nodes = tree.node_count();
        match tree {
            TreeKind::List { .. } => self.list_nodes += nodes,
            TreeKind::State { .. } => self.state_nodes += nodes,
            TreeKind::Cohort { .. } => {
                self.cohort_nodes += nodes;
                self.public_inputs += SUM_CELLS * nodes;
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
        circuit.messages = public_messages(&signatures);

        let (public_inputs_left, wiring) = (self.public_inputs, Wiring::default());
        let placer = Placer {
            steps,
            checkpoints,
            list_nodes,
            state_nodes,
            cohort_nodes,
            leaves,
            own_cells,
            public_inputs_left,
            wiring,
        };
        (circuit, placer)
    }
}
