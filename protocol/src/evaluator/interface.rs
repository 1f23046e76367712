//! The operations of the verifier, beyond its arithmetic.

use proofhouse_kernels::binary::Gf192;

use crate::Failure;
use crate::algebra::Field;
use crate::hash::{Hash, Hasher};

/// Runs the verifier. It shows the verifier no value, so the verifier does the same things for every proof of a shape.
pub trait Evaluator: Hasher<Word: Into<Self::Element>> {
    /// An element of GF(2¹⁹²), or a symbol for one.
    type Element: Field;

    /// The proof's next word.
    fn read(&mut self) -> Result<Self::Word, Failure>;

    /// A word's lowest bits. Fails with [`Failure::Range`] if any other is set.
    fn bits(&mut self, word: Self::Word, count: usize) -> Result<Vec<Self::Word>, Failure>;

    /// The pair, swapped if the bit is set. The bit is one of [`Self::bits`].
    fn swap_if(&mut self, bit: Self::Word, pair: [Hash<Self::Word>; 2]) -> [Hash<Self::Word>; 2];

    /// Fails unless the two are equal.
    fn require_equal(&mut self, a: Self::Element, b: Self::Element, otherwise: Failure) -> Result<(), Failure>;
}

/// The element with these limbs, of which there are at most three.
pub fn element_of<F: Field>(limbs: &[impl Copy + Into<F>]) -> F {
    let units = [Gf192([0, 1, 0]), Gf192([0, 0, 1])];
    limbs[1..].iter().zip(units).fold(limbs[0].into(), |sum, (&limb, unit)| sum + limb.into() * unit.into())
}
