//! What a leaf or a node comes to.

use super::merge::Evaluation;
use crate::algebra::Field;
use crate::hash::Hash;

/// The statement of a leaf or a node: its chips balance the bus if the posts of the list `start` are pushed, and those of
/// the list `end` are pulled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct Span<F> {
    pub start: Hash<F>,
    pub end: Hash<F>,
}

/// A statement that holds if a claim on the fixed matrix does.
#[derive(Clone, Debug)]
pub struct Verified<F> {
    /// The statement.
    pub span: Span<F>,
    /// `xʰ`, where `h` is the levels of nodes in the proof.
    pub height: F,
    /// The claim.
    pub claim: Evaluation<F>,
}

impl<F: Field> Verified<F> {
    /// What a step makes public of the child that it verifies. The leading 1 keeps a witness of zeros from satisfying it.
    pub fn public_values(&self) -> Vec<F> {
        let Self { span: Span { start, end }, height, claim: Evaluation { row, column, value } } = self;
        [&[F::constant(1), *height, *value][..], start, end, row, column].concat()
    }
}
