//! From "whatever is pushed is pulled" to one claim about the messages' bits.
//!
//! A message is the factor `1 + Σⱼ weightⱼ·bitⱼ`, and the pushed and the pulled must have one product. Each interaction has a tree of
//! products over its instances. Nodes are kept less one, so that no message, and no instance, is a zero:
//!
//! ```text
//! parent = left + right + left·right
//!
//! Σ_interaction eq(s, interaction)·level(interaction, r)   ─ sumcheck over the nodes, then the interactions ─►   the same of the level below
//! ```

use proofhouse_kernels::binary::{Gf192, eq_table};

use crate::chips::{Direction, PublicMessages};
use crate::circuit::{Circuit, index_bits};
use crate::error::ProofError;
use crate::reader::Reader;
use crate::transcript::Transcript;
use crate::weights::{BitWeights, dot};

/// Log₂ of the most bits in a message.
pub const MESSAGE_VARIABLES: usize = 11;

/// `Σ_interaction eq(interactions, interaction) Σ_node eq(nodes, node)·level(interaction, node) = value`.
#[derive(Clone, Debug)]
pub struct LevelClaim {
    pub interactions: Vec<Gf192>,
    pub nodes: Vec<Gf192>,
    pub value: Gf192,
}

/// The weight of each bit of a message. That of the first, which is set in every message, is independent of the rest.
pub fn draw(transcript: &mut Transcript) -> Vec<Gf192> {
    let mut weights = eq_table(&transcript.challenges(MESSAGE_VARIABLES));
    weights[0] = transcript.challenge();
    weights
}

/// A parent in a tree of products.
#[inline]
pub fn parent(left: Gf192, right: Gf192) -> Gf192 {
    left + right + left * right
}

impl LevelClaim {
    /// A random mix of the interactions' roots.
    pub fn at_roots(roots: &[Gf192], transcript: &mut Transcript) -> Self {
        let interactions = transcript.challenges(index_bits(roots.len()));
        Self { value: dot(roots, &eq_table(&interactions)), interactions, nodes: Vec::new() }
    }

    /// The claim on the next level, where the sumcheck over the nodes and interactions ends at `bound` with these children.
    pub fn below(&self, bound: &[Gf192], [left, right]: [Gf192; 2], transcript: &mut Transcript) -> Self {
        let (side, (nodes, interactions)) = (transcript.challenge(), bound.split_at(self.nodes.len()));
        Self { interactions: interactions.to_vec(), nodes: [&[side], nodes].concat(), value: side.between(left, right) }
    }
}

fn is_balanced(circuit: &Circuit, roots: &[Gf192], weights: &[Gf192]) -> bool {
    let PublicMessages(messages) = &circuit.messages;
    let weights =
        BitWeights::new(&weights[..8 * messages.iter().map(|(_, message)| message.len()).fold(0, usize::max)]);
    let public = messages.iter().map(|(direction, message)| (*direction, weights.weigh(message)));
    let mut products = [Gf192::ONE; 2];
    for (direction, node) in
        circuit.interactions().map(|interaction| interaction.direction).zip(roots.iter().copied()).chain(public)
    {
        products[usize::from(direction == Direction::Pull)] *= Gf192::ONE + node;
    }
    products[0] == products[1]
}

/// Returns the claim on the leaves.
pub(crate) fn verify(circuit: &Circuit, weights: &[Gf192], reader: &mut Reader<'_>) -> Result<LevelClaim, ProofError> {
    let roots = circuit.interactions().map(|_| reader.element()).collect::<Result<Vec<_>, _>>()?;
    if !is_balanced(circuit, &roots, weights) {
        return Err(ProofError::Unbalanced);
    }
    let mut claim = LevelClaim::at_roots(&roots, &mut reader.transcript);
    for level in 0..circuit.instance_variables() {
        let mut value = claim.value;
        let bound = reader.eq_sumcheck(&mut value, &[&claim.nodes[..], &claim.interactions].concat())?;
        let [left, right] = [reader.element()?, reader.element()?];
        if parent(left, right) != value {
            return Err(ProofError::Products { level });
        }
        claim = claim.below(&bound, [left, right], &mut reader.transcript);
    }
    Ok(claim)
}
