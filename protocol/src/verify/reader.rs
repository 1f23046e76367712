//! The verifier's side of the transcript, and the sumchecks.

use crate::Failure;
use crate::algebra::{Field, horner};
use crate::evaluator::{Evaluator, element_of};
use crate::hash::Hash;
use crate::transcript::{Challenger, Role, Transcript};

/// Reads a proof, and absorbs what it reads.
pub struct Reader<E: Evaluator> {
    /// What it reads from.
    pub evaluator: E,
    transcript: Transcript<E::Word>,
}

/// Where a sumcheck ends: the summand is claimed to have this value at this point.
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct End<F> {
    pub point: Vec<F>,
    pub value: F,
}

impl<E: Evaluator> Challenger<E::Element> for Reader<E> {
    fn challenge(&mut self) -> E::Element {
        element_of(&self.squeeze()[..3])
    }
}

impl<E: Evaluator> Reader<E> {
    /// A reader at the start of a proof.
    pub fn new(evaluator: E, role: Role) -> Self {
        Self { evaluator, transcript: Transcript::new(role) }
    }

    pub(super) fn squeeze(&mut self) -> Hash<E::Word> {
        self.transcript.squeeze(&mut self.evaluator)
    }

    pub(super) fn word(&mut self) -> Result<E::Word, Failure> {
        let word = self.evaluator.read()?;
        self.transcript.absorb(&mut self.evaluator, word);
        Ok(word)
    }

    /// A word of at most `count` bits.
    pub(super) fn bits(&mut self, count: usize) -> Result<Vec<E::Element>, Failure> {
        let word = self.word()?;
        Ok(self.evaluator.bits(word, count)?.into_iter().map(Into::into).collect())
    }

    /// The next four words.
    pub fn hash(&mut self) -> Result<Hash<E::Word>, Failure> {
        Ok([self.word()?, self.word()?, self.word()?, self.word()?])
    }

    pub(super) fn element(&mut self) -> Result<E::Element, Failure> {
        Ok(element_of(&[self.word()?, self.word()?, self.word()?]))
    }

    pub(super) fn elements(&mut self, count: usize) -> Result<Vec<E::Element>, Failure> {
        (0..count).map(|_| self.element()).collect()
    }

    pub(super) fn require_equal(&mut self, a: E::Element, b: E::Element, otherwise: Failure) -> Result<(), Failure> {
        self.evaluator.require_equal(a, b, otherwise)
    }

    /// The sumcheck for `Σₓ f(x) = value`. Each round sends its polynomial's coefficients but the linear one, lowest first.
    pub fn sumcheck(
        &mut self,
        mut value: E::Element,
        variables: usize,
        degree: usize,
    ) -> Result<End<E::Element>, Failure> {
        let mut point = Vec::with_capacity(variables);
        for _ in 0..variables {
            let mut coefficients = self.elements(degree)?;
            coefficients.insert(1, value + Field::sum(coefficients[1..].iter().copied()));
            value = horner(coefficients.into_iter().rev(), *point.push_mut(self.challenge()));
        }
        Ok(End { point, value })
    }

    /// The sumcheck for `Σₓ eq(at, x)·f(x) = value`, where `f` has degree two. A round's polynomial leaves out the `eq` of its
    /// own variable, and the prover sends all but its constant.
    pub fn eq_sumcheck(&mut self, mut value: E::Element, at: &[E::Element]) -> Result<End<E::Element>, Failure> {
        let mut point = Vec::with_capacity(at.len());
        for &coordinate in at {
            let (linear, leading) = (self.element()?, self.element()?);
            let constant = value + coordinate * (linear + leading);
            value = horner([leading, linear, constant], *point.push_mut(self.challenge()));
        }
        Ok(End { point, value })
    }
}
