//! The number-theoretic transform (algorithm 41) in two halves of four layers, and the equation that it serves.
//!
//! Residues here need not be canonical: only their class is ever read.

use proofhouse_kernels::ml_dsa::{Q, ZETAS};

use super::parameters::{A, C, ID_BITS, RESIDUE_BITS, T, W, Z, column, next_id};
use crate::chips::Channel;
use crate::chips::builder::{Builder, inputs};
use crate::chips::logic::{constant, look_up, one_hot};
use crate::chips::sum::{Sum, all_ones};
use crate::chips::wires::{Bit, Bits};

const MODULUS: i64 = Q as i64;

/// `Σ factor·residue`. It is committed only to be multiplied or sent, since more rows in a later sum cost less.
struct Unreduced(Vec<(i64, Bits)>);

impl Unreduced {
    fn of(residue: Bits) -> Self {
        Self(vec![(1, residue)])
    }

    /// `Σ factor·value`.
    fn combination(parts: [(i64, &Self); 2]) -> Self {
        let mut terms = Vec::new();
        for (factor, Self(value)) in parts {
            terms.extend(value.iter().map(|(own, residue)| (factor * own, residue.clone())));
        }
        Self(terms)
    }

    fn sum(&self) -> Sum {
        self.0.iter().fold(Sum::default(), |sum, (factor, residue)| sum.plus_multiple(*factor, residue))
    }

    fn residue(&self, chip: &mut Builder) -> Bits {
        match &self.0[..] {
            [(1, residue)] => residue.clone(),
            _ => self.sum().residue(chip, Q),
        }
    }
}

/// The constant or its negative residue, whichever has fewer digits in non-adjacent form. Each digit is a row of adders.
fn lightest(constant: u32) -> i64 {
    let digits = |factor: i64| ((3 * factor) ^ factor).count_ones();
    let (positive, negative) = (i64::from(constant), i64::from(constant) - MODULUS);
    if (digits(negative), -negative) < (digits(positive), positive) { negative } else { positive }
}

/// `(a + ζb, a − ζb)`.
fn butterfly(chip: &mut Builder, a: &Unreduced, b: &Unreduced, zeta: u32) -> (Unreduced, Unreduced) {
    if zeta == 1 {
        return [1, -1].map(|sign| Unreduced::combination([(1, a), (sign, b)])).into();
    }
    let b = b.residue(chip);
    let sum = Unreduced::of(a.sum().plus_multiple(lightest(zeta), &b).residue(chip, Q));
    let difference = Unreduced::combination([(2, a), (-1, &sum)]);
    (sum, difference)
}

/// `twiddles` gives a layer's factors, one for each of its blocks.
fn four_layers(chip: &mut Builder, values: [Bits; 16], twiddles: fn(usize) -> &'static [u32]) -> [Bits; 16] {
    let mut values = values.map(Unreduced::of);
    for layer in 0..4 {
        for (block, &zeta) in values.chunks_mut(16 >> layer).zip(twiddles(layer)) {
            let (low, high) = block.split_at_mut(8 >> layer);
            low.iter_mut().zip(high).for_each(|(a, b)| (*a, *b) = butterfly(chip, a, b, zeta));
        }
    }
    values.map(|value| value.residue(chip))
}

/// Multiplies a residue by the factor that the one set bit of `choice` picks.
fn scale(chip: &mut Builder, value: &[Bit], choice: &[Bit], factor: impl Fn(usize) -> i64) -> Bits {
    // The offset product with n is (2n − M)·value − Mn. So n is (factor + M)/2, and Mn is looked up too.
    let ones = all_ones(value);
    let halves = Vec::from_iter((0..choice.len()).map(|at| (factor(at) + ones) * ((MODULUS + 1) / 2) % MODULUS));
    let [half, offset] = [1, ones].map(|by| look_up(choice, RESIDUE_BITS, |at| (by * halves[at] % MODULUS) as usize));
    Sum::of(&offset).plus_offset_product(1, &half, value).residue(chip, Q)
}

/// The first four layers, on one column.
pub(crate) fn early(chip: &mut Builder) {
    inputs!(chip, id = ID_BITS, polynomial = 4, x = 4);
    let values = chip.input_array("value", RESIDUE_BITS);
    chip.pull(column(&id, &polynomial, &x, &values));
    let values = four_layers(chip, values, |layer| &ZETAS[1 << layer..]);
    for (j, value) in values.iter().enumerate() {
        chip.push(Channel::Halfway.with(&[&id, &polynomial, &constant(j, 4), &x, value]));
    }
}

/// The last four, on coefficients `16j..16j + 16`.
///
/// They evaluate that block at `γ` times each 16th root of one, where only `γ` depends on `j`. So coefficient `x` is first
/// **twisted** by `γˣ`. What is left is a cyclic transform, whose twiddles are constants, and 15 of the 32 are one.
pub(crate) fn late(chip: &mut Builder) {
    inputs!(chip, id = ID_BITS, polynomial = 4, j = 4);
    let mut values = chip.input_array("value", RESIDUE_BITS);
    for (x, value) in values.iter().enumerate() {
        chip.pull(Channel::Halfway.with(&[&id, &polynomial, &j, &constant(x, 4), value]));
    }
    let which = one_hot(&j);
    for (x, value) in values.iter_mut().enumerate().skip(1) {
        let twist = |j: usize| (0..x).fold(1, |power, _| power * i64::from(ZETAS[128 + 8 * j]) % MODULUS);
        *value = scale(chip, value, &which, twist);
    }
    let values = four_layers(chip, values, |_| &ZETAS);
    for (x, value) in values.iter().enumerate() {
        chip.push(Channel::Spectrum.with(&[&id, &polynomial, &[&constant(x, 4)[..], &j].concat(), value]));
    }
}

/// `ŵ = Â·ẑ − ĉ·t̂` at one frequency. It may hand the key's part on to the next signature.
pub(crate) fn product(chip: &mut Builder) {
    inputs!(chip, id = ID_BITS, frequency = 8, hands_on = 1);
    let spectrum = |id: &[Bit], polynomial: usize, value: &[Bit]| {
        Channel::Spectrum.with(&[id, &constant(polynomial, 5), &frequency, value])
    };
    let numbers = || (Z..=C).chain(A..A + 16);
    let mut of = vec![Bits::new(); A + 16];
    for polynomial in numbers() {
        of[polynomial] = chip.input("value", RESIDUE_BITS);
        chip.pull(spectrum(&id, polynomial, &of[polynomial]));
    }
    for row in 0..4 {
        // Twice the equation, since q is odd.
        let start = Sum::default().plus_multiple(2, &of[W + row]).plus_double_product(1, &of[C], &of[T + row]);
        let sum = (0..4).fold(start, |sum, at| sum.plus_double_product(-1, &of[A + 4 * row + at], &of[Z + at]));
        sum.require_multiple_of(chip, Q);
    }
    let next = next_id(chip, &id);
    for polynomial in numbers().filter(|&polynomial| polynomial >= T && polynomial != C) {
        chip.push_if(hands_on[0], spectrum(&next, polynomial, &of[polynomial]));
    }
}
