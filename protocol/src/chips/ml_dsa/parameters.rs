//! The constants of ML-DSA-44, and how its polynomials travel on the bus.

use crate::chips::builder::{Builder, Message};
use crate::chips::logic::constant;
use crate::chips::sum::add;
use crate::chips::wires::{Bit, Bits};
use crate::chips::{Channel, NUMBER_BITS};

/// The number on the bus of the first of `z`'s four polynomials.
pub const Z: usize = 0;
/// Likewise for `w`.
pub const W: usize = 4;
/// Likewise for `t₁·2¹³`.
pub const T: usize = 8;
/// The challenge's.
pub const C: usize = 12;
/// That of the first of the matrix's 16 entries, row after row.
pub const A: usize = 16;

/// The ±1s in a challenge.
pub const TAU: usize = 39;
/// The bound on `z`'s encoding.
pub const GAMMA1: usize = 1 << 17;
/// Half the step between `w`'s high parts.
pub const GAMMA2: usize = 95_232;
/// The most hints.
pub const OMEGA: usize = 80;
/// How far `z` must stay within [`GAMMA1`].
pub const BETA: usize = 78;

/// The bits in a residue.
pub(super) const RESIDUE_BITS: usize = 23;

/// The most signatures that share one expansion of their key.
pub const SIGNATURES_PER_KEY: usize = (1 << TURN_BITS) - 1;
pub(super) const TURN_BITS: usize = 8;
pub(super) const ID_BITS: usize = TURN_BITS + NUMBER_BITS;

/// The id of the next turn.
pub(super) fn next_id(chip: &mut Builder, id: &[Bit]) -> Bits {
    [&add(chip, &id[..TURN_BITS], &constant(1, 1)), &id[TURN_BITS..]].concat()
}

/// The signature `id` has the expansion of the key whose hash starts with `key_hash`.
pub(super) fn key_turn(id: &[Bit], key_hash: &[Bit]) -> Message {
    Channel::KeyTurn.with(&[id, key_hash])
}

pub(super) fn column(id: &[Bit], polynomial: &[Bit], x: &[Bit], coefficients: &[Bits]) -> Message {
    let fields = [id, polynomial, x].into_iter().chain(coefficients.iter().map(Vec::as_slice));
    Channel::Column.with(&fields.collect::<Vec<_>>())
}
