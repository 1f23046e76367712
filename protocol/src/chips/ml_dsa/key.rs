//! A hidden key: its hash, and the start of its expansion.

use proofhouse_kernels::keccak::Sponge;
use proofhouse_kernels::ml_dsa::MlDsa;

use super::parameters::{RESIDUE_BITS, T, TURN_BITS, column, key_turn};
use crate::chips::builder::{Builder, inputs};
use crate::chips::logic::{constant, constant_bytes};
use crate::chips::sha3::{absorb, padded};
use crate::chips::{Channel, NUMBER_BITS, Output};

/// The bits of a coefficient of `t₁`.
const HIGH_BITS: usize = 10;

/// Hands a key to the signature that has turn 0 with it.
pub(crate) fn key(chip: &mut Builder) {
    inputs!(chip, number = NUMBER_BITS, key = 8 * MlDsa::LEVEL_44.key_bytes());
    let id = [constant(0, TURN_BITS), number].concat();
    let key_hash = absorb(chip, Sponge::SHAKE256, &key, Output::Digest);
    chip.push(key_turn(&id, &key_hash));

    let (seed, high_parts) = key.split_at(256);
    for entry in 0..16 {
        let state = padded(Sponge::SHAKE128, &[seed, &constant_bytes(&[entry % 4, entry / 4])].concat());
        chip.push(Channel::Squeezing.with(&[&id, &constant(entry.into(), 4), &constant(0, 8), &state]));
    }
    for (row, polynomial) in high_parts.chunks(256 * HIGH_BITS).enumerate() {
        for x in 0..16 {
            let shifted = |high: &[_]| [&constant(0, RESIDUE_BITS - HIGH_BITS), high].concat();
            let coefficients = Vec::from_iter(polynomial.chunks(HIGH_BITS).skip(x).step_by(16).map(shifted));
            chip.push(column(&id, &constant(T + row, 4), &constant(x, 4), &coefficients));
        }
    }
}
