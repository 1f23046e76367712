//! Rows for messages of one block, whose digest is the cell that has the number of its row.

use std::ops::Range;

use proofhouse_kernels::keccak::Sponge;

use crate::circuit::Circuit;
use crate::wiring::Port;

/// The rows of one kind of hash, whose message is one block that ends in `N` variable fields.
pub(crate) struct Section<const N: usize> {
    /// Those that are in use.
    pub rows: Range<usize>,
    fields: [Port; N],
}

impl<const N: usize> Section<N> {
    /// Appends `count` rows to the circuit. `blank` is their message with its fields zero.
    pub fn append(circuit: &mut Circuit, count: usize, blank: &[u8], widths: [usize; N]) -> Self {
        let first_row = circuit.rows;
        circuit.rows += count;
        circuit.constants.push((first_row..circuit.rows, Sponge::SHA3_256.pad(blank)));
        let mut end = blank.len() - widths.iter().sum::<usize>();
        let fields = widths.map(|width| {
            end += width;
            Port::new(end - width..end)
        });
        Self { rows: first_row..first_row, fields }
    }

    /// Uses the next row, which reads these cells.
    pub fn hash(&mut self, cells: [usize; N]) -> usize {
        let row = self.rows.end;
        self.fields.iter_mut().zip(cells).for_each(|(field, cell)| field.link(row, cell, 1));
        self.rows.end += 1;
        row
    }

    /// The fields' ports, with the links that were made since the last call.
    pub fn take_ports(&mut self) -> [Port; N] {
        self.fields.each_mut().map(|field| std::mem::replace(field, Port::new(field.window.clone())))
    }
}

impl Section<1> {
    /// Uses `count` rows, each of which reads the one before, and returns the cell of the last value.
    pub fn chain(&mut self, start: usize, count: usize) -> usize {
        if count == 0 {
            return start;
        }
        let first = self.hash([start]);
        self.fields[0].link(first + 1, first, count - 1);
        self.rows.end += count - 1;
        self.rows.end - 1
    }
}
