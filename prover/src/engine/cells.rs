//! The sumcheck that turns every claim about the cells into their value at one point.

use proofhouse_kernels::binary::{Gf192, Reading, eq_table};
use proofhouse_protocol::cells::{CellClaim, merge};
use proofhouse_protocol::circuit::{CELL_BIT_VARIABLES, Circuit, Links};
use proofhouse_protocol::layers::LayerClaim;
use proofhouse_protocol::weights::{BitWeights, EqLookup};
use proofhouse_proving_kernels::sums_by_bit;
use proofhouse_verifier::{Backend, Digest};
use rayon::prelude::*;

use super::Writer;
use super::products::{Factors, LongProducts, Products};

/// The heavy passes over the cells.
pub(crate) trait Cells {
    /// For each reading and each of a cell's 256 bits, `Σ_link eq(point, row)·bit`.
    fn sums_by_bit(&self, readings: &[Reading<'_>]) -> Vec<Vec<Gf192>>;

    /// Each cell's `Σ_reading factor·Σ_link eq(point, row)`, and each cell weighed by `bits`.
    fn products(&self, readings: &[Reading<'_>], factors: &[Gf192], bits: &[Gf192]) -> impl Products;
}

/// Returns the point to open, bit coordinates first.
pub(super) fn prove(
    circuit: &Circuit,
    cells: &impl Cells,
    outputs: CellClaim<'_>,
    chips: Option<CellClaim<'_>>,
    inputs: &LayerClaim,
    writer: &mut Writer,
) -> Vec<Gf192> {
    let readings = merge(circuit, outputs, chips, inputs, &mut writer.transcript).readings;

    // The bits go first, while each reading is still only as large as its links.
    let by_reading = readings.iter().zip(cells.sums_by_bit(&readings));
    let by_reading: Vec<Factors> = by_reading.map(|(reading, sums)| [reading.bits.clone(), sums]).collect();
    let (bit, ends) = writer.sumcheck(by_reading, CELL_BIT_VARIABLES);

    let factors: Vec<_> = ends.into_iter().map(|[bits, _]| bits).collect();
    let (cell, ends) = writer.sumcheck(cells.products(&readings, &factors, &eq_table(&bit)), circuit.cell_variables());
    writer.element(ends[0][1]);
    [bit, cell].concat()
}

/// Cells in memory.
pub(crate) struct OnCpu<'a>(pub Backend, pub &'a [Digest]);

impl Cells for OnCpu<'_> {
    fn sums_by_bit(&self, readings: &[Reading<'_>]) -> Vec<Vec<Gf192>> {
        let sums = |reading: &Reading<'_>| sums_by_bit(self.0, self.1, &reading.links, &reading.point);
        readings.par_iter().with_max_len(1).map(sums).collect()
    }

    fn products(&self, readings: &[Reading<'_>], factors: &[Gf192], bits: &[Gf192]) -> impl Products {
        let Self(backend, cells) = *self;
        let row_weights = Vec::from_par_iter(readings.par_iter().map(|reading| EqLookup::new(&reading.point)));
        let (mut weights, share) = (vec![Gf192::ZERO; cells.len()], cells.len().div_ceil(rayon::current_num_threads()));
        // Links may meet in a cell, so each thread takes its own cells' part of every run.
        weights.par_chunks_mut(share).enumerate().for_each(|(part, weights)| {
            let first = part * share;
            for ((reading, row_weights), &factor) in readings.iter().zip(&row_weights).zip(factors) {
                for &Links { row, cell, count } in reading.links.iter() {
                    for at in cell.max(first)..(cell + count).min(first + weights.len()) {
                        weights[at - first] += factor * row_weights.at(row + at - cell);
                    }
                }
            }
        });
        let bits = BitWeights::new(bits);
        LongProducts(
            backend,
            vec![[weights, cells.par_iter().with_min_len(1024).map(|cell| bits.weigh(cell)).collect()]],
        )
    }
}
