//! From "whatever is pushed is pulled" to one claim about the messages' bits.
//!
//! A message is the factor `1 + Σⱼ weightⱼ·bitⱼ`, and the pushed and the pulled must have one product. Each flow has a tree of
//! products over its instances. Nodes are kept less one, so that no message, and no instance, is a zero:
//!
//! ```text
//! parent = left + right + left·right
//!
//! Σ_flow eq(s, flow)·level(flow, r)   ─ sumcheck over the nodes, then the flows ─►   the same of the level below
//! ```

use proofhouse_kernels::binary::{Gf192, eq_table};

use super::ProofError;
use super::chips::{Direction, Posts};
use super::circuit::{Circuit, index_bits};
use super::reader::Reader;
use super::transcript::Transcript;
use super::weights::{BitWeights, dot};

/// Log₂ of the most bits in a message.
pub const MESSAGE_VARIABLES: usize = 11;

/// `Σ_flow eq(flows, flow) Σ_node eq(nodes, node)·level(flow, node) = value`.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the type's equation defines them")]
pub struct LevelClaim {
    pub flows: Vec<Gf192>,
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
    /// A random mix of the flows' roots.
    pub fn at_roots(roots: &[Gf192], transcript: &mut Transcript) -> Self {
        let flows = transcript.challenges(index_bits(roots.len()));
        Self { value: dot(roots, &eq_table(&flows)), flows, nodes: Vec::new() }
    }

    /// The claim on the next level, where the sumcheck over the nodes and flows ends at `bound` with these children.
    pub fn below(&self, bound: &[Gf192], [left, right]: [Gf192; 2], transcript: &mut Transcript) -> Self {
        let (side, (nodes, flows)) = (transcript.challenge(), bound.split_at(self.nodes.len()));
        Self { flows: flows.to_vec(), nodes: [&[side], nodes].concat(), value: side.between(left, right) }
    }
}

fn is_balanced(circuit: &Circuit, roots: &[Gf192], weights: &[Gf192]) -> bool {
    let Posts(posts) = &circuit.posts;
    let weights = BitWeights::new(&weights[..8 * posts.iter().map(|(_, post)| post.len()).fold(0, usize::max)]);
    let posted = posts.iter().map(|(direction, post)| (*direction, weights.weigh(post)));
    let mut products = [Gf192::ONE; 2];
    for (direction, node) in circuit.flows().map(|flow| flow.direction).zip(roots.iter().copied()).chain(posted) {
        products[usize::from(direction == Direction::Pull)] *= Gf192::ONE + node;
    }
    products[0] == products[1]
}

/// Returns the claim on the leaves.
pub(super) fn verify(circuit: &Circuit, weights: &[Gf192], reader: &mut Reader<'_>) -> Result<LevelClaim, ProofError> {
    let roots = circuit.flows().map(|_| reader.element()).collect::<Result<Vec<_>, _>>()?;
    if !is_balanced(circuit, &roots, weights) {
        return Err(ProofError::Unbalanced);
    }
    let mut claim = LevelClaim::at_roots(&roots, &mut reader.transcript);
    for _ in 0..circuit.instance_variables() {
        let mut value = claim.value;
        let bound = reader.eq_sumcheck(&mut value, &[&claim.nodes[..], &claim.flows].concat())?;
        let [left, right] = [reader.element()?, reader.element()?];
        if parent(left, right) != value {
            return Err(ProofError::Products);
        }
        claim = claim.below(&bound, [left, right], &mut reader.transcript);
    }
    Ok(claim)
}
