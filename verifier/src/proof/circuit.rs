//! What one segment proves: rows of Keccak-f, wired to committed cells of 256 bits.
//!
//! ```text
//!                 constants ─┐                      ┌─ output window == cell
//! cell ─► input window ─► XOR ─► Keccak-f (a row) ──┤
//! cell ─► input window ──────┘                      └─ output window == cell          pin: cell == public value
//! ```
//!
//! Any SHA3 or SHAKE call, chained or in a path, is such a wiring: a longer message passes the state from row to row
//! through cells.

use std::ops::Range;

use proofhouse_kernels::binary::{BLOCK_ROWS, Inputs};
pub use proofhouse_kernels::binary::{Links, Port};

use crate::Digest;

/// Log₂ of the bits in a cell.
pub const CELL_BIT_VARIABLES: usize = 8;

/// A statement: the prover knows cells such that every output link and every pin holds.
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
    pub pins: Vec<(usize, Digest)>,
}

impl Circuit {
    /// The rows that run Keccak-f. The rest of the hypercube is zero at every layer.
    pub fn live_rows(&self) -> usize {
        self.rows.max(1).next_multiple_of(BLOCK_ROWS)
    }

    /// The input port of this window.
    pub(super) fn input(&mut self, window: Range<usize>) -> &mut Port {
        port(&mut self.inputs, window)
    }

    /// The output port of this window.
    pub(super) fn output(&mut self, window: Range<usize>) -> &mut Port {
        port(&mut self.outputs, window)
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

fn port(ports: &mut Vec<Port>, window: Range<usize>) -> &mut Port {
    match ports.iter().position(|port| port.window == window) {
        Some(known) => &mut ports[known],
        None => ports.push_mut(Port::new(window)),
    }
}

/// The bits that index `count` things.
pub(super) fn index_bits(count: usize) -> usize {
    count.next_power_of_two().ilog2() as usize
}
