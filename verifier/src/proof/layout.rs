//! Lays descents out as a circuit.
//!
//! ```text
//! rows    │ every chain step       │ every checkpoint leaf │ every path node │
//! cells   │ the digest of each row, in the same order                        │ value, index, siblings; value, … │
//! ```
//!
//! A step so reads the cell just before its own, except where a chain starts.

use std::ops::Range;

use proofhouse_kernels::keccak::Sponge;

use super::circuit::{Circuit, Port};
use crate::Digest;
use crate::descent::{Descent, End, checkpoint_message};
use crate::rules::chain::STEP;
use crate::tree::NODE;

/// A circuit, and where each descent lies in it.
#[derive(Clone, Debug)]
pub struct Layout {
    /// The statement.
    pub circuit: Circuit,
    /// One for each descent.
    pub places: Vec<Place>,
}

/// The cells of one descent that no pin gives. A hash's cell has the number of its row.
#[derive(Clone, Debug, Default)]
pub struct Place {
    /// The element after each step.
    pub steps: Range<usize>,
    /// The checkpoint's leaf, for a jump.
    pub leaf: Option<usize>,
    /// The nodes above it.
    pub nodes: Range<usize>,
    /// Their siblings.
    pub siblings: Range<usize>,
}

/// The cells that a descent takes besides one for each step.
pub(super) fn cells_besides_steps(descent: &Descent) -> usize {
    match descent.end {
        End::Head(_) => 1,
        End::Checkpoint { turns, .. } => 3 + 2 * turns.depth(),
    }
}

/// The rows of one kind of hash, whose message is one block that ends in `N` variable fields.
struct Section<const N: usize> {
    rows: Range<usize>,
    template: [u8; 200],
    fields: [Port; N],
}

impl<const N: usize> Section<N> {
    /// `blank` is the message with its fields zero.
    fn new(first_row: usize, blank: &[u8], widths: [usize; N]) -> Self {
        let mut end = blank.len() - widths.iter().sum::<usize>();
        let fields = widths.map(|width| {
            end += width;
            Port::new(end - width..end)
        });
        Self { rows: first_row..first_row, template: Sponge::SHA3_256.pad(blank), fields }
    }

    /// Adds a row that reads these cells.
    fn hash(&mut self, cells: [usize; N]) -> usize {
        let row = self.rows.end;
        self.fields.iter_mut().zip(cells).for_each(|(field, cell)| field.link(row, cell, 1));
        self.rows.end += 1;
        row
    }

    fn finish(self, circuit: &mut Circuit) {
        circuit.constants.push((self.rows, self.template));
        circuit.inputs.extend(self.fields);
    }
}

impl Section<1> {
    /// Adds `count` rows, each of which reads the one before, and returns the cell of the last value.
    fn chain(&mut self, start: usize, count: usize) -> usize {
        if count == 0 {
            return start;
        }
        let first = self.hash([start]);
        self.fields[0].link(first + 1, first, count - 1);
        self.rows.end += count - 1;
        self.rows.end - 1
    }
}

impl Layout {
    /// Lays out one of the [`Segments`](super::segments::Segments), which keep every count here within 2²⁴.
    pub fn new(descents: &[Descent]) -> Self {
        let step_rows = descents.iter().map(|descent| descent.steps as usize).sum();
        let leaf_rows = descents.iter().filter(|descent| matches!(descent.end, End::Checkpoint { .. })).count();
        let rows = descents.iter().map(|descent| descent.hashes() as usize).sum();
        let blank = Digest::default();
        let mut steps = Section::new(0, &STEP.message(&[&blank]), [32]);
        let mut leaves = Section::new(step_rows, &checkpoint_message(0, &blank), [8, 32]);
        let mut nodes = Section::new(step_rows + leaf_rows, &NODE.message(&[&blank, &blank]), [32, 32]);

        let mut digests = Port::new(0..32);
        digests.link(0, 0, rows);
        let mut circuit = Circuit { rows, cells: rows, outputs: vec![digests], ..Circuit::default() };
        let mut places = Vec::with_capacity(descents.len());
        for descent in descents {
            let mut place =
                Place { steps: steps.rows.end..steps.rows.end + descent.steps as usize, ..Place::default() };
            let element = steps.chain(public_cell(&mut circuit, &descent.value), place.steps.len());
            match descent.end {
                End::Head(head) => circuit.pins.push((element, head)),
                End::Checkpoint { index, turns, root } => {
                    let leaf = leaves.hash([public_cell(&mut circuit, &index.to_be_bytes()), element]);
                    place.leaf = Some(leaf);
                    place.nodes = nodes.rows.end..nodes.rows.end + turns.depth();
                    place.siblings = circuit.cells..circuit.cells + turns.depth();
                    circuit.cells = place.siblings.end;
                    let climb = |node, (level, sibling)| nodes.hash(turns.side(level).order(node, sibling));
                    circuit.pins.push((place.siblings.clone().enumerate().fold(leaf, climb), root));
                }
            }
            places.push(place);
        }
        steps.finish(&mut circuit);
        leaves.finish(&mut circuit);
        nodes.finish(&mut circuit);
        debug_assert_eq!(circuit.cells, step_rows + descents.iter().map(cells_besides_steps).sum::<usize>());
        Self { circuit, places }
    }
}

/// A new cell, pinned to `bytes` and then zeros.
fn public_cell(circuit: &mut Circuit, bytes: &[u8]) -> usize {
    let mut value = Digest::default();
    value[..bytes.len()].copy_from_slice(bytes);
    circuit.pins.push((circuit.cells, value));
    circuit.cells += 1;
    circuit.cells - 1
}
