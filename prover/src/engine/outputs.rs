//! The sumcheck that turns the output links into a claim about the output states.

use proofhouse_kernels::binary::Gf192;
use proofhouse_verifier::proof::cells::CellClaim;
use proofhouse_verifier::proof::circuit::{Circuit, Links};
use proofhouse_verifier::proof::layers::StateClaim;
use proofhouse_verifier::proof::outputs::{draw, state_claim};
use proofhouse_verifier::proof::weights::{BitWeights, EqLookup, dot};
use rayon::prelude::*;

use super::writer::Factors;
use super::{Layers, Writer};

pub(super) fn prove<'a>(
    circuit: &'a Circuit,
    layers: &impl Layers,
    writer: &mut Writer,
) -> (CellClaim<'a>, StateClaim) {
    let readings = draw(circuit, &mut writer.transcript);
    let factors = circuit.outputs.iter().zip(&readings).map(|(port, reading)| {
        let (row_weights, bit_weights) = (EqLookup::new(&reading.point), BitWeights::new(&reading.bits));
        let mut selector = vec![Gf192::ZERO; circuit.live_rows()];
        port.links.iter().flat_map(Links::pairs).for_each(|(row, _)| selector[row] += row_weights.at(row));
        let windows = (0..circuit.live_rows()).into_par_iter().with_min_len(1024).map(|row| {
            // A window of 32 bytes touches at most five lanes.
            let lanes: [_; 5] =
                std::array::from_fn(|at| layers.output(row, (port.window.start / 8 + at).min(24)).to_le_bytes());
            bit_weights.weigh(&lanes.as_flattened()[port.window.start % 8..])
        });
        [selector, windows.collect()]
    });
    let mut factors: Vec<Factors> = factors.collect();
    let sum = |factors: &[Factors]| factors.iter().map(|[selector, windows]| dot(selector, windows)).sum();

    let total = sum(&factors);
    writer.element(total);
    let point = writer.sumcheck(&mut factors, circuit.row_variables());
    let state = state_claim(circuit, &readings, point, sum(&factors));
    (CellClaim { readings, value: total }, state)
}
