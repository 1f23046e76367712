//! From the inputs, the outputs, the pins and any chips, each a weighted sum of committed bits, to the cells' value at one point.
//!
//! ```text
//! inputs + λ·outputs + μ·pins + ν·chips  =  Σ_bit Σ_cell weight(bit, cell)·cells(bit, cell)   ─ sumcheck ─►  cells(point)
//! ```

use proofhouse_kernels::binary::{Gf192, Reading, eq_table};

use super::ProofError;
use super::circuit::{CELL_BIT_VARIABLES, Circuit, Links, index_bits};
use super::layers::StateClaim;
use super::reader::Reader;
use super::transcript::Transcript;
use super::weights::{BitWeights, EqLookup, dot, sum_below, sum_linked, weigh_bits};

/// The readings add up to the value.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct CellClaim<'a> {
    pub readings: Vec<Reading<'a>>,
    pub value: Gf192,
}

/// A row's input is its constants plus its linked cells, so a claim about the inputs is one about the cells.
fn input_claim<'a>(circuit: &'a Circuit, StateClaim { weights, point, value }: &StateClaim) -> CellClaim<'a> {
    let constants = circuit
        .constants
        .iter()
        .map(|(rows, state)| weigh_bits(weights, state) * (sum_below(point, rows.end) + sum_below(point, rows.start)));
    let readings = circuit.inputs.iter().map(|port| Reading {
        links: port.links.as_slice().into(),
        point: point.clone(),
        bits: weights[port.bits()].to_vec(),
    });
    CellClaim { readings: readings.collect(), value: *value + constants.sum() }
}

/// A random mix of the pins, each of which stands in for a row.
fn pin_claim(circuit: &Circuit, transcript: &mut Transcript) -> CellClaim<'static> {
    let point = transcript.challenges(index_bits(circuit.pins.len()));
    let bits = eq_table(&transcript.challenges(CELL_BIT_VARIABLES));
    let (pin_weights, bit_weights) = (EqLookup::new(&point), BitWeights::new(&bits));
    let pins = circuit.pins.iter().enumerate();
    let value = pins.clone().map(|(pin, (_, value))| pin_weights.at(pin) * bit_weights.weigh(value)).sum();
    let links = pins.map(|(row, &(cell, _))| Links { row, cell, count: 1 }).collect();
    CellClaim { readings: vec![Reading { links, point, bits }], value }
}

/// Draws the challenges that merge everything claimed about the cells.
pub fn merge<'a>(
    circuit: &'a Circuit,
    outputs: CellClaim<'a>,
    chips: Option<CellClaim<'a>>,
    inputs: &StateClaim,
    transcript: &mut Transcript,
) -> CellClaim<'a> {
    let mut merged = input_claim(circuit, inputs);
    for claim in [outputs, pin_claim(circuit, transcript)].into_iter().chain(chips) {
        let factor = transcript.challenge();
        merged.value += factor * claim.value;
        merged.readings.extend(claim.readings.into_iter().map(|reading| reading.scaled(factor)));
    }
    merged
}

/// Returns a point, bit coordinates first, and the value that the commitment must open to there.
pub(super) fn verify(
    circuit: &Circuit,
    outputs: CellClaim<'_>,
    chips: Option<CellClaim<'_>>,
    inputs: &StateClaim,
    reader: &mut Reader<'_>,
) -> Result<(Vec<Gf192>, Gf192), ProofError> {
    let CellClaim { readings, mut value } = merge(circuit, outputs, chips, inputs, &mut reader.transcript);
    let point = reader.sumcheck(&mut value, CELL_BIT_VARIABLES + circuit.cell_variables())?;
    let opened = reader.element()?;

    let (bit, cell) = point.split_at(CELL_BIT_VARIABLES);
    let bits = eq_table(bit);
    let weight = |reading: &Reading<'_>| {
        dot(&reading.bits, &bits) * sum_linked(reading.links.iter().copied(), &reading.point, cell)
    };
    if readings.iter().map(weight).sum::<Gf192>() * opened != value {
        return Err(ProofError::Wiring);
    }
    Ok((point, opened))
}
