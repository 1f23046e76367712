//! The soundness error of a proof, term by term. `docs/protocol.md` derives each.

use crate::bus::MESSAGE_VARIABLES;
use crate::circuit::{CELL_BIT_VARIABLES, Circuit};
use crate::commitment::Commitment;
use crate::layers::LANE_VARIABLES;
use crate::size::SEGMENT_BITS;

/// The level that every proof meets: all algebraic and query terms sum to at most 2 to the minus this.
pub const LEVEL: u32 = 128;

/// Bounds on the chips together, which a test holds them to: messages for each cell, and log₂ of interactions, zeros and a
/// stage's ANDs.
const MESSAGES_PER_CELL: usize = 16;
const CHIP_VARIABLES: usize = 17;
const STAGES: usize = 16;

/// A source of error.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// Where it arises.
    pub name: &'static str,
    /// Minus log₂ of its probability.
    pub bits: f64,
}

/// The terms for a segment of `2^cell_variables` cells. Collisions in BLAKE3 and SHA3-256 stand beside them.
pub fn terms(cell_variables: usize) -> Vec<Term> {
    let opening = Commitment::new(cell_variables).0.readings_security(1, false).expect("every size is tested");
    // Each row has a cell, and no cell has more than two public inputs.
    let (rows, public_inputs, bits) = (cell_variables, cell_variables + 1, CELL_BIT_VARIABLES);
    // Each instance has a cell.
    let (instances, messages) = (cell_variables, MESSAGES_PER_CELL << cell_variables);
    let degrees = [
        ("bus", MESSAGE_VARIABLES * messages + CHIP_VARIABLES + instances * (2 * (instances + CHIP_VARIABLES) + 1)),
        ("gates", (instances + CHIP_VARIABLES + 1) + STAGES * (2 * (instances + CHIP_VARIABLES) + 1)),
        ("outputs", (rows + bits + 1) + 2 * rows),
        ("layers", 24 * (2 * LANE_VARIABLES + 2 * (LANE_VARIABLES + rows) + 1)),
        ("cells", (public_inputs + bits + 1) + 2 * (bits + cell_variables)),
    ];
    // These challenges are drawn while the commitment still allows a list of cell tables, so each pays for all of them.
    let ours =
        degrees.map(|(name, degree)| Term { name, bits: 192.0 - (degree as f64).log2() - opening.log2_max_candidates });
    opening.terms.iter().map(|term| Term { name: term.label, bits: term.bits.bits() }).chain(ours).collect()
}

/// Minus log₂ of the sum of the terms, for the weakest size of segment.
pub fn proven_bits() -> f64 {
    let total = |variables| -terms(variables).iter().map(|term| (-term.bits).exp2()).sum::<f64>().log2();
    (Circuit::default().cell_variables()..=usize::from(*SEGMENT_BITS.end())).map(total).fold(f64::INFINITY, f64::min)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chips::ChipKind;

    #[test]
    fn the_chips_are_within_their_bounds() {
        let chips = ChipKind::ALL.map(ChipKind::chip);
        for chip in chips {
            assert!(chip.netlist.stages.len() <= STAGES);
            assert!(chip.interactions.iter().all(|interaction| interaction.wires.len() <= 1 << MESSAGE_VARIABLES));
            // That leaves one a cell for the verifier's own.
            assert!(chip.interactions.len() <= (MESSAGES_PER_CELL - 1) * chip.slots);
        }
        let mut counts = vec![chips.map(|chip| chip.interactions.len()), chips.map(|chip| chip.zeros.len())];
        counts.extend(
            (0..STAGES)
                .map(|depth| chips.map(|chip| chip.netlist.stages.get(depth).map_or(0, |stage| stage.ands.len()))),
        );
        assert!(counts.iter().all(|counts| counts.iter().sum::<usize>() <= 1 << CHIP_VARIABLES));
    }

    #[test]
    fn every_size_meets_the_level() {
        assert!(proven_bits() >= LEVEL.into());
        let largest: Vec<_> = terms(24).iter().map(|term| format!("{} {:.1}", term.name, term.bits)).collect();
        assert_eq!(
            format!("{:.1}: {}", proven_bits(), largest.join(", ")),
            "129.8: whir-opening 129.8, bit-ring-switch 180.8, bus 155.2, gates 176.3, outputs 180.3, layers 175.9, cells 180.1"
        );
    }
}
