//! From the inputs, the outputs, the pins and any chips, each a weighted sum of committed bits, to the cells' value at one point.
//!
//! ```text
//! inputs + λ·outputs + μ·pins + ν·chips  =  Σ_bit Σ_cell weight(bit, cell)·cells(bit, cell)   ─ sumcheck ─►  cells(point)
//! ```

use proofhouse_kernels::binary::{Gf192, Reading, eq_table};

use super::ProofError;
use super::circuit::{CELL_BIT_VARIABLES, Circuit, Links, index_bits};
use super::layers::StateClaim;
use super::placement::Wiring;
use super::reader::Reader;
use super::transcript::Transcript;
use super::weights::{BitWeights, EqLookup, LinkWeights, dot, sum_below, weigh_bits};
use crate::Digest;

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

/// A random mix of the pins, each of which stands in for a row: pin `j` weighs bit `i` by `eq(point, j)·bits[i]`.
struct PinMix {
    point: Vec<Gf192>,
    bits: Vec<Gf192>,
    pin_weights: EqLookup,
    bit_weights: BitWeights,
}

impl PinMix {
    /// The mix of the public values of some pins, which are numbered from `first`.
    fn value(&self, first: usize, pins: &[(usize, Digest)]) -> Gf192 {
        (first..).zip(pins).map(|(pin, (_, value))| self.pin_weights.at(pin) * self.bit_weights.weigh(value)).sum()
    }
}

/// Draws the challenges of [`merge`], and returns the part of this many pins apart from the rest.
fn draw_and_merge<'a>(
    circuit: &'a Circuit,
    pins: usize,
    outputs: CellClaim<'a>,
    chips: Option<CellClaim<'a>>,
    inputs: &StateClaim,
    transcript: &mut Transcript,
) -> (CellClaim<'a>, PinMix) {
    let point = transcript.challenges(index_bits(pins));
    let bits = eq_table(&transcript.challenges(CELL_BIT_VARIABLES));
    let [outputs_factor, pins_factor] = [transcript.challenge(), transcript.challenge()];
    let chips = chips.map(|chips| (chips, transcript.challenge()));

    let mut merged = input_claim(circuit, inputs);
    for (claim, factor) in [(outputs, outputs_factor)].into_iter().chain(chips) {
        merged.value += factor * claim.value;
        merged.readings.extend(claim.readings.into_iter().map(|reading| reading.scaled(factor)));
    }
    let bits: Vec<_> = bits.into_iter().map(|bit| pins_factor * bit).collect();
    (merged, PinMix { pin_weights: EqLookup::new(&point), bit_weights: BitWeights::new(&bits), point, bits })
}

/// Draws the challenges that merge everything claimed about the cells.
pub fn merge<'a>(
    circuit: &'a Circuit,
    outputs: CellClaim<'a>,
    chips: Option<CellClaim<'a>>,
    inputs: &StateClaim,
    transcript: &mut Transcript,
) -> CellClaim<'a> {
    let (mut merged, mix) = draw_and_merge(circuit, circuit.pins.len(), outputs, chips, inputs, transcript);
    merged.value += mix.value(0, &circuit.pins);
    let links = circuit.pins.iter().enumerate().map(|(row, &(cell, _))| Links { row, cell, count: 1 }).collect();
    merged.readings.push(Reading { links, point: mix.point, bits: mix.bits });
    merged
}

/// The wiring that a circuit's outline leaves out. It can take hundreds of megabytes, so it is never held whole.
pub(super) struct WiringInParts<Parts: FnOnce(&mut dyn FnMut(Wiring))> {
    /// How many pins the parts have together.
    pub pins: usize,
    /// Hands over each part in turn.
    pub for_each: Parts,
}

/// Returns a point, bit coordinates first, and the value that the commitment must open to there.
pub(super) fn verify(
    outline: &Circuit,
    wiring: WiringInParts<impl FnOnce(&mut dyn FnMut(Wiring))>,
    outputs: CellClaim<'_>,
    chips: Option<CellClaim<'_>>,
    inputs: &StateClaim,
    reader: &mut Reader<'_>,
) -> Result<(Vec<Gf192>, Gf192), ProofError> {
    let (CellClaim { readings, mut value }, mix) =
        draw_and_merge(outline, wiring.pins, outputs, chips, inputs, &mut reader.transcript);
    let point = reader.sumcheck(&mut value, CELL_BIT_VARIABLES + outline.cell_variables())?;
    let opened = reader.element()?;

    let (bit, cell) = point.split_at(CELL_BIT_VARIABLES);
    let (bits, mut weight) = (eq_table(bit), Gf192::ZERO);
    for readings in readings.chunk_by(|a, b| a.point == b.point) {
        let links = LinkWeights::new(&readings[0].point, cell);
        for reading in readings {
            weight += dot(&reading.bits, &bits) * links.sum(reading.links.iter().copied());
        }
    }

    let (input_links, cell_weights) = (LinkWeights::new(&inputs.point, cell), EqLookup::new(cell));
    let (mut next_pin, mut pinned_cells, mut pinned_values) = (0, Gf192::ZERO, Gf192::ZERO);
    (wiring.for_each)(&mut |Wiring { inputs: ports, pins }| {
        for port in ports {
            weight += dot(&inputs.weights[port.bits()], &bits) * input_links.sum(port.links);
        }
        for (pin, &(cell, _)) in (next_pin..).zip(&pins) {
            pinned_cells += mix.pin_weights.at(pin) * cell_weights.at(cell);
        }
        pinned_values += mix.value(next_pin, &pins);
        next_pin += pins.len();
    });
    weight += dot(&mix.bits, &bits) * pinned_cells;
    // The pins' values belong in the sum that the sumcheck started from. Each round multiplies a term of that sum by its
    // challenge, as the running value enters only c₁.
    value += point.iter().copied().product::<Gf192>() * pinned_values;
    if weight * opened != value {
        return Err(ProofError::Wiring);
    }
    Ok((point, opened))
}
