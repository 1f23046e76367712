//! The sumcheck that turns the output links into a claim about the output states.

use proofhouse_kernels::binary::{Gf192, Links, Port, Reading};
use proofhouse_protocol::cells::CellClaim;
use proofhouse_protocol::circuit::Circuit;
use proofhouse_protocol::layers::LayerClaim;
use proofhouse_protocol::outputs::{draw, state_claim};
use proofhouse_protocol::weights::{BitWeights, EqLookup};
use rayon::prelude::*;

use super::products::{Factors, Products};
use super::{Layers, Writer};

pub(super) fn prove<'a>(
    circuit: &'a Circuit,
    layers: &impl Layers,
    writer: &mut Writer,
) -> (CellClaim<'a>, LayerClaim) {
    let readings = draw(circuit, &mut writer.transcript);
    let products = layers.outputs(&circuit.outputs, &readings);
    let total = products.sum();
    writer.element(total);
    let (point, ends) = writer.sumcheck(products, circuit.row_variables());
    let value = ends.into_iter().map(|[selector, window]| selector * window).sum();
    let state = state_claim(circuit, &readings, point, value);
    (CellClaim { readings, value: total }, state)
}

/// [`Layers::outputs`] in memory. `output` gives a lane of a row.
pub(super) fn factors(
    ports: &[Port],
    readings: &[Reading<'_>],
    rows: usize,
    output: impl Fn(usize, usize) -> u64 + Sync,
) -> Vec<Factors> {
    let factors = ports.iter().zip(readings).map(|(port, reading)| {
        let (row_weights, bit_weights) = (EqLookup::new(&reading.point), BitWeights::new(&reading.bits));
        let mut selector = vec![Gf192::ZERO; rows];
        port.links.iter().flat_map(Links::pairs).for_each(|(row, _)| selector[row] += row_weights.at(row));
        let windows = (0..rows).into_par_iter().with_min_len(1024).map(|row| {
            // A window of 32 bytes touches at most five lanes.
            let lanes: [_; 5] =
                std::array::from_fn(|at| output(row, (port.window.start / 8 + at).min(24)).to_le_bytes());
            bit_weights.weigh(&lanes.as_flattened()[port.window.start % 8..])
        });
        [selector, windows.collect()]
    });
    factors.collect()
}
