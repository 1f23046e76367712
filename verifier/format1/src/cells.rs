//! From the inputs, the outputs, the public inputs and any chips, each a weighted sum of committed bits, to the cells' value at one point.
//!
//! ```text
//! inputs + λ·outputs + μ·public inputs + ν·chips  =  Σ_bit Σ_cell weight(bit, cell)·cells(bit, cell)   ─ sumcheck ─►  cells(point)
//! ```

use crate::wiring::Reading;
use proofhouse_kernels::binary::{Gf192, eq_table};

use crate::circuit::{CELL_BIT_VARIABLES, Circuit, index_bits};
use crate::error::ProofError;
use crate::layers::LayerClaim;
use crate::placement::Wiring;
use crate::reader::Reader;
use crate::transcript::Transcript;
use crate::weights::{BitWeights, EqLookup, LinkWeights, dot, sum_below, weigh_bits};
use proofhouse_ledger::Digest;

/// The readings add up to the value.
#[derive(Clone, Debug)]
pub struct CellClaim<'a> {
    pub readings: Vec<Reading<'a>>,
    pub value: Gf192,
}

/// A row's input is its constants plus its linked cells, so a claim about the inputs is one about the cells.
fn input_claim<'a>(circuit: &'a Circuit, LayerClaim { weights, point, value }: &LayerClaim) -> CellClaim<'a> {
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

/// A random mix of the public inputs, each of which stands in for a row: public input `j` weighs bit `i` by `eq(point, j)·bits[i]`.
struct PublicInputMix {
    bits: Vec<Gf192>,
    index_weights: EqLookup,
    bit_weights: BitWeights,
}

impl PublicInputMix {
    /// The mix of the public values of some public inputs, which are numbered from `first`.
    fn value(&self, first: usize, public_inputs: &[(usize, Digest)]) -> Gf192 {
        (first..)
            .zip(public_inputs)
            .map(|(index, (_, value))| self.index_weights.at(index) * self.bit_weights.weigh(value))
            .sum()
    }
}

/// Draws the challenges that merge everything claimed about the cells, and returns the part of this many public inputs apart from the rest.
fn draw_and_merge<'a>(
    circuit: &'a Circuit,
    public_inputs: usize,
    outputs: CellClaim<'a>,
    chips: Option<CellClaim<'a>>,
    inputs: &LayerClaim,
    transcript: &mut Transcript,
) -> (CellClaim<'a>, PublicInputMix) {
    let point = transcript.challenges(index_bits(public_inputs));
    let bits = eq_table(&transcript.challenges(CELL_BIT_VARIABLES));
    let [outputs_factor, public_factor] = [transcript.challenge(), transcript.challenge()];
    let chips = chips.map(|chips| (chips, transcript.challenge()));

    let mut merged = input_claim(circuit, inputs);
    for (claim, factor) in [(outputs, outputs_factor)].into_iter().chain(chips) {
        merged.value += factor * claim.value;
        merged.readings.extend(claim.readings.into_iter().map(|reading| reading.scaled(factor)));
    }
    let bits: Vec<_> = bits.into_iter().map(|bit| public_factor * bit).collect();
    (merged, PublicInputMix { index_weights: EqLookup::new(&point), bit_weights: BitWeights::new(&bits), bits })
}

/// The wiring that a circuit's outline leaves out. It can take hundreds of megabytes, so it is never held whole.
pub(crate) struct WiringInParts<Parts: FnOnce(&mut dyn FnMut(Wiring))> {
    /// How many public inputs the parts have together.
    pub public_inputs: usize,
    /// Hands over each part in turn.
    pub for_each: Parts,
}

/// Returns a point, bit coordinates first, and the value that the commitment must open to there.
pub(crate) fn verify(
    outline: &Circuit,
    wiring: WiringInParts<impl FnOnce(&mut dyn FnMut(Wiring))>,
    outputs: CellClaim<'_>,
    chips: Option<CellClaim<'_>>,
    inputs: &LayerClaim,
    reader: &mut Reader<'_>,
) -> Result<(Vec<Gf192>, Gf192), ProofError> {
    let (CellClaim { readings, mut value }, mix) =
        draw_and_merge(outline, wiring.public_inputs, outputs, chips, inputs, &mut reader.transcript);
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
    let (mut next_index, mut public_cells, mut public_values) = (0, Gf192::ZERO, Gf192::ZERO);
    (wiring.for_each)(&mut |Wiring { inputs: ports, public_inputs }| {
        for port in ports {
            weight += dot(&inputs.weights[port.bits()], &bits) * input_links.sum(port.links);
        }
        for (index, &(cell, _)) in (next_index..).zip(&public_inputs) {
            public_cells += mix.index_weights.at(index) * cell_weights.at(cell);
        }
        public_values += mix.value(next_index, &public_inputs);
        next_index += public_inputs.len();
    });
    weight += dot(&mix.bits, &bits) * public_cells;
    // The public inputs' values belong in the sum that the sumcheck started from. Each round multiplies a term of that sum by its
    // challenge, as the running value enters only c₁.
    value += point.iter().copied().product::<Gf192>() * public_values;
    if weight * opened != value {
        return Err(ProofError::Wiring);
    }
    Ok((point, opened))
}
