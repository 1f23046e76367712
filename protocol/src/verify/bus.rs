//! The grand product argument that the bus is balanced.
//!
//! A message's **leaf** is `γ + Σ_w eq(s, w)·word(w)`, and an absent message's is zero. A node `n` of the tree of products
//! stands for the factor `1 + n`. The leaves' index is an instance, then an interaction, and last whether it is a pull.

use super::reader::End;
use super::{Reader, Span};
use crate::Failure;
use crate::algebra::{Field, Tensor, between, eq_index, evaluate};
use crate::chips::Channel;
use crate::dimensions::MESSAGE_VARIABLES;
use crate::evaluator::Evaluator;
use crate::hash::Hash;
use crate::transcript::Challenger;

/// The word of a message's place in the matrix that says whether it is there. No message is so long as to reach it, so
/// an absent message's factor is never the zero polynomial, which would balance any bus.
pub const PRESENCE_WORD: usize = (1 << MESSAGE_VARIABLES) - 1;

/// How messages are hashed to leaves.
pub struct MessageWeights<F> {
    /// `s`.
    pub words: Vec<F>,
    /// `γ`.
    pub presence: F,
}

impl<F: Field> MessageWeights<F> {
    /// Draws `s`, and then `γ`.
    pub fn draw(challenger: &mut impl Challenger<F>) -> Self {
        Self { words: challenger.point(MESSAGE_VARIABLES), presence: challenger.challenge() }
    }

    /// The leaf of the message that names a list.
    fn list(&self, digest: &Hash<F>) -> F {
        self.presence + evaluate(&[&[F::constant(Channel::List.byte().into())], &digest[..]].concat(), &self.words)
    }

    /// The weights on the matrix's rows for messages, which start at `first`, that give the leaves at a point of the interactions.
    pub fn rows(&self, first: usize, interactions: &[F], factor: F) -> [Tensor<F>; 2] {
        let missing = self.presence + eq_index(&self.words, PRESENCE_WORD);
        let presence = Tensor::eq(first, &[F::constant(1); MESSAGE_VARIABLES]).scaled(missing);
        [Tensor::eq(first, &self.words), presence].map(|words| words.by_eq(interactions).scaled(factor))
    }
}

/// The node that stands for the product of two.
pub fn parent<F: Field>(left: F, right: F) -> F {
    left + right + left * right
}

/// Returns the claim on the leaves, which have this many variables. The verifier pushes the span's start and pulls its end.
pub(super) fn verify<E: Evaluator>(
    reader: &mut Reader<E>,
    weights: &MessageWeights<E::Element>,
    span: &Span<E::Element>,
    variables: usize,
) -> Result<End<E::Element>, Failure> {
    let [pushed, pulled] = [reader.element()?, reader.element()?];
    let [start, end] = [&span.start, &span.end].map(|digest| weights.list(digest));
    reader.require_equal(parent(pushed, start), parent(pulled, end), Failure::Unbalanced)?;

    let side = reader.challenge();
    let mut claim = End { point: vec![side], value: between(side, pushed, pulled) };
    for level in 1..variables {
        let end = reader.eq_sumcheck(claim.value, &claim.point)?;
        let [left, right] = [reader.element()?, reader.element()?];
        reader.require_equal(parent(left, right), end.value, Failure::Bus { level })?;
        let side = reader.challenge();
        claim = End { point: [&[side], &end.point[..]].concat(), value: between(side, left, right) };
    }
    Ok(claim)
}
