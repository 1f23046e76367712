//! The sumcheck that turns every claim about the cells into their value at one point.

use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_verifier::Digest;
use proofhouse_verifier::proof::cells::{CellClaim, Reading, merge};
use proofhouse_verifier::proof::circuit::{CELL_BIT_VARIABLES, Circuit, Links};
use proofhouse_verifier::proof::layers::StateClaim;
use proofhouse_verifier::proof::weights::{BitWeights, EqLookup};
use rayon::prelude::*;

use super::Writer;

/// Returns the point to open, bit coordinates first.
pub(super) fn prove(
    circuit: &Circuit,
    cells: &[Digest],
    outputs: CellClaim<'_>,
    inputs: &StateClaim,
    writer: &mut Writer,
) -> Vec<Gf192> {
    let readings = merge(circuit, outputs, inputs, &mut writer.transcript).readings;

    // The bits go first, while each reading is still only as large as its links.
    let by_reading =
        readings.par_iter().with_max_len(1).map(|reading| [reading.bits.clone(), sums_by_bit(reading, cells)]);
    let mut by_reading: Vec<_> = by_reading.collect();
    let bit = writer.sumcheck(&mut by_reading, CELL_BIT_VARIABLES);

    let mut weights = vec![Gf192::ZERO; cells.len()];
    for (reading, [bits, _]) in readings.iter().zip(&by_reading) {
        let row_weights = EqLookup::new(&reading.point);
        reading
            .links
            .iter()
            .flat_map(Links::pairs)
            .for_each(|(row, cell)| weights[cell] += bits[0] * row_weights.at(row));
    }
    let bit_weights = BitWeights::new(&eq_table(&bit));
    let mut by_cell = [[weights, cells.par_iter().with_min_len(1024).map(|cell| bit_weights.weigh(cell)).collect()]];
    let cell = writer.sumcheck(&mut by_cell, circuit.cell_variables());
    writer.element(by_cell[0][1][0]);
    [bit, cell].concat()
}

/// For each of a cell's 256 bits, `Σ_link eq(point, row)·bit`.
fn sums_by_bit(reading: &Reading<'_>, cells: &[Digest]) -> Vec<Gf192> {
    let row_weights = EqLookup::new(&reading.point);
    let mut by_byte = vec![[Gf192::ZERO; 256]; 32];
    for (row, cell) in reading.links.iter().flat_map(Links::pairs) {
        let weight = row_weights.at(row);
        by_byte.iter_mut().zip(cells[cell]).for_each(|(sums, byte)| sums[usize::from(byte)] += weight);
    }
    let with_bit =
        |bit: usize| (0..256).filter(|byte| byte >> (bit % 8) & 1 == 1).map(|byte| by_byte[bit / 8][byte]).sum();
    (0..256).map(with_bit).collect()
}
