//! The soundness error of a proof, term by term. `docs/protocol.md` derives each.

use crate::commitment::{Codeword, Commitment, MULTIPLICITY};
use crate::dimensions::{MATRIX_COLUMN_VARIABLES, MATRIX_ROW_VARIABLES, MESSAGE_VARIABLES};
use crate::leaf::Shape;
use crate::verify::node;

/// The level that every leaf and node meets: all its algebraic and query terms sum to at most 2 to the minus this.
pub const LEVEL: u32 = 128;

const FIELD_BITS: f64 = 192.0;
/// Log₂ of a bound on the interactions of all the chips, which a test holds them to.
const INTERACTION_VARIABLES: usize = 11;
/// A bound on the sum of the degrees of every sumcheck round and random combination from the bus's roots to the ring switch.
/// There are under 2¹² challenges, since each takes one of a step's hashes, and none has a degree above 2⁶.
const DEGREES: f64 = (1 << 18) as f64;

/// A theorem on how many points of a line can be near a Reed–Solomon code, up to the Johnson bound, by chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProximityBound {
    /// Dao, Kominers and Thaler, ePrint 2026/2056.
    Dkt26,
    /// Ben-Sasson, Carmon, Haböck, Kopparty and Saraf, ePrint 2025/2055.
    Bchks25,
    /// Ben-Sasson, Carmon, Ishai, Kopparty and Saraf, ePrint 2020/654, which grows with the square of the length.
    Bciks20,
}

impl ProximityBound {
    /// The newest first.
    pub const ALL: [Self; 3] = [Self::Dkt26, Self::Bchks25, Self::Bciks20];

    /// The number of bad challenges for one fold of this codeword.
    fn bad_challenges(self, codeword: Codeword) -> f64 {
        let (rows, m) = ((codeword.depth() as f64).exp2(), MULTIPLICITY as f64 + 0.5);
        let rate = reduced_rate(codeword);
        match self {
            Self::Dkt26 => 8.0 * m.powi(3) * rows / (3.0 * rate),
            Self::Bchks25 => {
                // Its theorem on mutual agreement needs twice the multiplicity, for the same distance from the bound.
                let m = 2.0 * MULTIPLICITY as f64 + 0.5;
                (2.0 * m.powi(5) + 3.0 * m * rate) * rows / (3.0 * rate.powf(1.5)) + m / rate.sqrt()
            }
            Self::Bciks20 => m.powi(7) * rows * rows / (3.0 * rate.powf(1.5)),
        }
    }
}

/// The degree over the length, which the theorems are stated in. It is a little below the rate.
fn reduced_rate(codeword: Codeword) -> f64 {
    ((codeword.row_variables as f64).exp2() - 1.0) / (codeword.depth() as f64).exp2()
}

/// The most codewords that are near any word, by Johnson's bound.
fn list_size(codeword: Codeword) -> f64 {
    MULTIPLICITY as f64 / reduced_rate(codeword)
}

/// A source of error.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// Where it arises.
    pub name: &'static str,
    /// Minus log₂ of its probability.
    pub bits: f64,
}

/// The terms for a leaf or node with this commitment. Collisions in TurboSHAKE128 and SHA3-256 stand beside them.
pub fn terms(commitment: Commitment, bound: ProximityBound) -> Vec<Term> {
    let codewords = commitment.codewords();
    let total = |each: &dyn Fn(Codeword) -> f64| codewords.iter().copied().map(each).sum::<f64>();
    let slack = 1.0 + 0.5 / MULTIPLICITY as f64;
    let queries = total(&|codeword| (reduced_rate(codeword).sqrt() * slack).powi(codeword.queries() as i32));
    let folds = total(&|codeword| {
        codeword.fold_variables as f64 * (bound.bad_challenges(codeword) + 2.0 * list_size(codeword))
    });
    // Two tables of a list agree at the sample; or a false claim hides among the true ones that are mixed with it.
    let samples = total(&|codeword| {
        let entries = ((codeword.row_variables + codeword.fold_variables) as f64).exp2();
        list_size(codeword).powi(2) * entries / 2.0 + list_size(codeword) * 512.0
    });

    // These challenges are drawn while the commitment still allows a list of witnesses, so each pays for all of them.
    let messages = ((Shape::FULL.instance_variables() + INTERACTION_VARIABLES) as f64).exp2();
    let bus = list_size(codewords[0]) * messages * MESSAGE_VARIABLES as f64;
    let sumchecks = list_size(codewords[0]) * DEGREES;
    let merge = 4.0 + 2.0 * (MATRIX_ROW_VARIABLES + MATRIX_COLUMN_VARIABLES) as f64;

    let algebraic = [("folds", folds), ("samples", samples), ("bus", bus), ("sumchecks", sumchecks), ("merge", merge)];
    let algebraic = algebraic.map(|(name, bad)| Term { name, bits: FIELD_BITS - bad.log2() });
    [Term { name: "queries", bits: -queries.log2() }].into_iter().chain(algebraic).collect()
}

/// Minus log₂ of the sum of the terms, for the weakest of all leaves and nodes.
pub fn proven_bits(bound: ProximityBound) -> f64 {
    let total = |commitment| -terms(commitment, bound).iter().map(|term| (-term.bits).exp2()).sum::<f64>().log2();
    let leaves = (12..=Shape::FULL.commitment.variables).map(Shape::commitment_for);
    leaves.chain([node::INNER, node::SEAL]).map(total).fold(f64::INFINITY, f64::min)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::leaf::LeafCircuit;
    use crate::verify::bus::PRESENCE_WORD;

    #[test]
    fn the_chips_are_within_their_bounds() {
        let circuit = LeafCircuit::full();
        assert!(circuit.interaction_variables() <= INTERACTION_VARIABLES);
        assert_eq!(circuit.dimensions(), [786_944, 475_392]);
        assert_eq!(circuit.stages.len(), 21, "the protocol's page argues from this depth");
        let mut interactions = circuit.members.iter().flat_map(|member| &member.chip.interactions);
        assert!(interactions.all(|interaction| interaction.wires.len() <= 64 * PRESENCE_WORD));
    }

    #[test]
    fn every_commitment_meets_the_level_under_both_recent_bounds() {
        let bits = ProximityBound::ALL.map(proven_bits);
        assert!(bits[0] >= LEVEL.into() && bits[1] >= LEVEL.into(), "{bits:?}");
        let leaf = terms(Shape::FULL.commitment, ProximityBound::Bchks25);
        let leaf = Vec::from_iter(leaf.iter().map(|term| format!("{} {:.1}", term.name, term.bits)));
        assert_eq!(
            format!("{bits:.1?}: {}", leaf.join(", ")),
            "[130.2, 130.1, 112.4]: queries 130.2, folds 133.3, samples 153.5, bus 152.7, sumchecks 168.0, merge 185.6"
        );
    }
}
