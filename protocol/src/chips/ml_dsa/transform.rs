//! The number-theoretic transform (algorithm 41) in two halves of four layers, and the equation that it serves.
//!
//! Residues here need not be canonical: only their class is ever read.

use proofhouse_kernels::ml_dsa::{Q, ZETAS};

use super::parameters::{A, C, ID_BITS, RESIDUE_BITS, T, W, Z, column, next_id};
use crate::chips::Channel;
use crate::chips::builder::{Builder, inputs};
use crate::chips::logic::{constant, look_up, one_hot};
use crate::chips::sum::Sum;
use crate::chips::wires::{Bit, Bits};

/// `twiddle` gives the factor of a block of a layer.
fn four_layers(chip: &mut Builder, mut values: [Bits; 16], twiddle: impl Fn(usize, usize) -> Bits) -> [Bits; 16] {
    for layer in 0..4 {
        for (block, values) in values.chunks_mut(16 >> layer).enumerate() {
            let (zeta, (low, high)) = (twiddle(layer, block), values.split_at_mut(8 >> layer));
            for (a, b) in low.iter_mut().zip(high) {
                let sum = Sum::of(a).plus_product(1, &zeta, b).residue(chip, Q);
                // a − ζb = 2a − (a + ζb).
                *b = Sum::default().plus_multiple(2, a).minus(&sum).residue(chip, Q);
                *a = sum;
            }
        }
    }
    values
}

/// The first four layers, on one column.
pub(crate) fn early(chip: &mut Builder) {
    inputs!(chip, id = ID_BITS, polynomial = 4, x = 4);
    let values = chip.input_array("value", RESIDUE_BITS);
    chip.pull(column(&id, &polynomial, &x, &values));
    let values = four_layers(chip, values, |layer, block| constant(ZETAS[(1 << layer) + block] as usize, RESIDUE_BITS));
    for (j, value) in values.iter().enumerate() {
        chip.push(Channel::Halfway.with(&[&id, &polynomial, &constant(j, 4), &x, value]));
    }
}

/// The last four, on coefficients `16j..16j + 16`.
pub(crate) fn late(chip: &mut Builder) {
    inputs!(chip, id = ID_BITS, polynomial = 4, j = 4);
    let values = chip.input_array("value", RESIDUE_BITS);
    for (x, value) in values.iter().enumerate() {
        chip.pull(Channel::Halfway.with(&[&id, &polynomial, &j, &constant(x, 4), value]));
    }
    let which = one_hot(&j);
    let values = four_layers(chip, values, |layer, block| {
        look_up(&which, RESIDUE_BITS, |j| ZETAS[((16 + j) << layer) + block] as usize)
    });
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
        let start = Sum::of(&of[W + row]).plus_product(1, &of[C], &of[T + row]);
        (0..4)
            .fold(start, |sum, at| sum.plus_product(-1, &of[A + 4 * row + at], &of[Z + at]))
            .require_multiple_of(chip, Q);
    }
    let next = next_id(chip, &id);
    for polynomial in numbers().filter(|&polynomial| polynomial >= T && polynomial != C) {
        chip.push_if(hands_on[0], spectrum(&next, polynomial, &of[polynomial]));
    }
}
