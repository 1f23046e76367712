//! Rows for messages of one block, whose digest is the cell that has the number of its row.

use std::ops::Range;

use proofhouse_kernels::keccak::Sponge;

use super::circuit::{Circuit, Port};

/// The rows of one kind of hash, whose message is one block that ends in `N` variable fields.
pub(super) struct Section<const N: usize> {
    pub rows: Range<usize>,
    template: [u8; 200],
    fields: [Port; N],
}

impl<const N: usize> Section<N> {
    /// `blank` is the message with its fields zero.
    pub fn new(first_row: usize, blank: &[u8], widths: [usize; N]) -> Self {
        let mut end = blank.len() - widths.iter().sum::<usize>();
        let fields = widths.map(|width| {
            end += width;
            Port::new(end - width..end)
        });
        Self { rows: first_row..first_row, template: Sponge::SHA3_256.pad(blank), fields }
    }

    /// Adds a row that reads these cells.
    pub fn hash(&mut self, cells: [usize; N]) -> usize {
        let row = self.rows.end;
        self.fields.iter_mut().zip(cells).for_each(|(field, cell)| field.link(row, cell, 1));
        self.rows.end += 1;
        row
    }

    pub fn finish(self, circuit: &mut Circuit) {
        circuit.constants.push((self.rows, self.template));
        circuit.inputs.extend(self.fields);
    }
}

impl Section<1> {
    /// Adds `count` rows, each of which reads the one before, and returns the cell of the last value.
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
