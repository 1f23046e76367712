//! From "every linked output equals its cell" to one claim about the output states, and one about the cells.
//!
//! ```text
//! Σ_port Σ_link eq(r, row)·⟨u_port, output window of row⟩  =  total  =  Σ_port Σ_link eq(r, row)·⟨u_port, cell⟩
//! └──────────── a sumcheck over the rows ────────────────┘              └──────── left for `cells` ───────────┘
//! ```

use proofhouse_kernels::binary::{Gf192, Reading, eq_table};

use crate::circuit::{CELL_BIT_VARIABLES, Circuit, Links, Port};
use crate::layers::LayerClaim;
use crate::transcript::Transcript;
use crate::weights::LinkWeights;

/// Draws `r` and each port's `u`: a reading for each output port.
pub fn draw<'a>(circuit: &'a Circuit, transcript: &mut Transcript) -> Vec<Reading<'a>> {
    let point = transcript.challenges(circuit.row_variables());
    let bits = eq_table(&transcript.challenges(CELL_BIT_VARIABLES));
    let reading = |port: &'a Port| {
        let bits = bits[..port.bits().len()].to_vec();
        Reading { links: port.links.as_slice().into(), point: point.clone(), bits }.scaled(transcript.challenge())
    };
    circuit.outputs.iter().map(reading).collect()
}

/// The claim about the output states that is left when the sumcheck ends at `point` with `value`.
pub fn state_claim(circuit: &Circuit, readings: &[Reading<'_>], point: Vec<Gf192>, value: Gf192) -> LayerClaim {
    let mut weights = vec![Gf192::ZERO; 1600];
    // All the readings are at the one point `r`.
    let mut selectors = None;
    for (port, reading) in circuit.outputs.iter().zip(readings) {
        let rows = port.links.iter().map(|&links| Links { cell: links.row, ..links });
        let selector = selectors.get_or_insert_with(|| LinkWeights::new(&reading.point, &point)).sum(rows);
        weights[port.bits()].iter_mut().zip(&reading.bits).for_each(|(weight, &bit)| *weight += selector * bit);
    }
    LayerClaim { weights, point, value }
}
