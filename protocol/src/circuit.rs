//! What one segment proves: rows of Keccak-f and instances of [chips](crate::chips), wired to committed cells of 256 bits.
//!
//! ```text
//!                 constants ─┐                      ┌─ output window == cell
//! cell ─► input window ─► XOR ─► Keccak-f (a row) ──┤
//! cell ─► input window ──────┘                      └─ output window == cell          public input: cell == public value
//! ```
//!
//! Any SHA3 or SHAKE call, chained or in a path, is such a wiring: a longer message passes the state from row to row
//! through cells.

use std::collections::BTreeMap;
use std::ops::Range;

use proofhouse_kernels::binary::{BLOCK_ROWS, Inputs};
pub use proofhouse_kernels::binary::{Links, Port};

use crate::chips::{BusInteraction, Chip, ChipKind, PublicMessages};
use crate::signatures::SignatureTask;
use crate::state_pieces::PIECES;
use proofhouse_ledger::Digest;

/// Log₂ of the bits in a cell.
pub const CELL_BIT_VARIABLES: usize = 8;

/// A statement: the prover knows cells such that every output link, public input and chip holds, and the bus is balanced.
#[derive(Clone, Debug, Default)]
pub struct Circuit {
    /// Permutations. Rows that pad this count get the zero state, and no link reads them.
    pub rows: usize,
    /// Committed cells.
    pub cells: usize,
    /// States that are XORed into the inputs of ranges of rows.
    pub constants: Vec<(Range<usize>, [u8; 200])>,
    /// Cells that are XORed into inputs.
    pub inputs: Vec<Port>,
    /// Cells that outputs must equal. No port has two links for one row.
    pub outputs: Vec<Port>,
    /// Cells that must equal public values.
    pub public_inputs: Vec<(usize, Digest)>,
    /// The chips that have any instances.
    pub chips: Vec<Instances>,
    /// The verifier's own messages on their bus.
    pub messages: PublicMessages,
}

/// The instances of one chip. Their cells go slot by slot.
#[derive(Clone, Copy, Debug)]
pub struct Instances {
    /// Which chip.
    pub kind: ChipKind,
    /// How many.
    pub count: usize,
    first_cell: usize,
}

impl Instances {
    /// Their constraints.
    pub fn chip(&self) -> &'static Chip {
        self.kind.chip()
    }

    /// The first instance's cell in a slot.
    pub fn cell(&self, slot: usize) -> usize {
        self.first_cell + slot * self.count
    }

    /// All of their cells.
    pub fn cells(&self) -> Range<usize> {
        self.first_cell..self.cell(self.chip().slots)
    }
}

impl Circuit {
    /// The rows that run Keccak-f. The rest of the hypercube is zero at every layer.
    pub fn live_rows(&self) -> usize {
        self.rows.max(1).next_multiple_of(BLOCK_ROWS)
    }

    /// The input port of this window.
    pub(crate) fn input(&mut self, window: Range<usize>) -> &mut Port {
        port(&mut self.inputs, window)
    }

    /// The output port of this window.
    pub(crate) fn output(&mut self, window: Range<usize>) -> &mut Port {
        port(&mut self.outputs, window)
    }

    /// Appends cells for the instances that these signatures take, and rows for their permutations.
    pub fn add_chips(&mut self, signatures: &[&SignatureTask]) {
        let mut counts = BTreeMap::new();
        for (kind, count) in signatures.iter().flat_map(|signature| signature.instances()) {
            *counts.entry(kind).or_default() += count;
        }
        counts.into_iter().filter(|(_, count)| *count > 0).for_each(|(kind, count)| self.add_chip(kind, count));
    }

    fn add_chip(&mut self, kind: ChipKind, count: usize) {
        let instances = Instances { kind, count, first_cell: self.cells };
        for &slot in &instances.chip().permutations {
            let row = self.rows;
            for (piece, window) in PIECES.into_iter().enumerate() {
                self.input(window.clone()).link(row, instances.cell(slot + piece), count);
                self.output(window).link(row, instances.cell(slot + PIECES.len() + piece), count);
            }
            self.rows += count;
        }
        self.cells = instances.cells().end;
        self.chips.push(instances);
    }

    /// The interactions of every chip in turn.
    pub fn interactions(&self) -> impl Iterator<Item = &'static BusInteraction> {
        self.chips.iter().flat_map(|instances| &instances.chip().interactions)
    }

    /// Bits in an instance's index.
    pub fn instance_variables(&self) -> usize {
        index_bits(self.chips.iter().map(|instances| instances.count).fold(BLOCK_ROWS, usize::max))
    }

    /// What makes the input of each live row.
    pub fn live_inputs(&self) -> Inputs<'_> {
        Inputs { rows: self.live_rows(), constants: &self.constants, ports: &self.inputs }
    }

    /// Bits in a row's index.
    pub fn row_variables(&self) -> usize {
        index_bits(self.live_rows())
    }

    /// Bits in a cell's index.
    pub fn cell_variables(&self) -> usize {
        index_bits(self.cells.max(BLOCK_ROWS))
    }
}

/// The port of this window, which is added if there is none.
pub(crate) fn port(ports: &mut Vec<Port>, window: Range<usize>) -> &mut Port {
    match ports.iter().position(|port| port.window == window) {
        Some(known) => &mut ports[known],
        None => ports.push_mut(Port::new(window)),
    }
}

/// The bits that index `count` things.
pub fn index_bits(count: usize) -> usize {
    count.next_power_of_two().ilog2() as usize
}
