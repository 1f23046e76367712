//! ML-DSA-44 verification (FIPS 204, algorithm 8).
//!
//! The prover supplies `w`, so every transform runs forwards, and `ŵ = Â·ẑ − ĉ·t̂` is checked a frequency at a time.
//!
//! ```text
//! verifier: ρ ─► matrix blocks ──────────────────────────────────────────┐
//! verifier: t₁·2¹³ ──────────────────────┐                               ▼
//!                           responses: z ┼─► early and late transforms ─► products ─► the key's next signature
//!                   ┌──── commitments: w ┤
//!               w₁  ▼     ▲ hints        │
//! verifier: μ ─► signature ─────────── c ┘
//!                   ↕
//!               ball steps
//! ```
//!
//! A polynomial travels as 16 **columns**: column `x` is its coefficients `x`, `16 + x`, and so on.

pub(super) mod sampling;
pub(super) mod signature;
pub(super) mod transform;

use proofhouse_kernels::keccak::Sponge;

use super::wires::{Bit, Bits, Message};
use super::{Channel, Posts};
use crate::Backend;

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
const BETA: usize = 78;

/// The bits in a residue.
const RESIDUE_BITS: usize = 23;

/// The `μ` of each key and message.
pub fn representatives(backend: Backend, signed: &[(&[u8], &[u8])]) -> Vec<[u8; 64]> {
    let keys: Vec<_> = signed.iter().map(|(key, _)| key).collect();
    let hashes = Sponge::SHAKE256.hash_many::<64>(backend, &keys);
    let messages: Vec<_> =
        hashes.iter().zip(signed).map(|(hash, (_, message))| [&hash[..], message].concat()).collect();
    Sponge::SHAKE256.hash_many(backend, &messages)
}

/// The state that an entry of the key's matrix is squeezed from.
pub fn matrix_seed(key: &[u8], entry: usize) -> [u8; 200] {
    Sponge::SHAKE128.pad(&[&key[..32], &[entry as u8 % 4, entry as u8 / 4]].concat())
}

/// Coefficient `at` of a row of the key's `t₁·2¹³`.
pub fn key_coefficient(key: &[u8], row: usize, at: usize) -> u32 {
    let bit = 8 * 32 + 10 * (256 * row + at);
    u32::from(u16::from_le_bytes([key[bit / 8], key[bit / 8 + 1]]) >> (bit % 8) & 0x3FF) << 13
}

/// What the verifier says of a key, to the first of its signatures.
pub(super) fn post_key(id: [u8; 2], key: &[u8], posts: &mut Posts) {
    for entry in 0..16 {
        posts.push(Channel::Squeezing, &[&id, &[entry as u8], &[0], &matrix_seed(key, entry)]);
    }
    for (row, x) in (0..4).flat_map(|row| (0..16).map(move |x| (row, x))) {
        let column: [[u8; 3]; 16] = std::array::from_fn(|j| {
            let [low, middle, high, _] = key_coefficient(key, row, 16 * j + x).to_le_bytes();
            [low, middle, high]
        });
        posts.push(Channel::Column, &[&id, &[(T + row) as u8], &[x as u8], column.as_flattened()]);
    }
}

fn column(id: &[Bit], polynomial: &[Bit], x: &[Bit], coefficients: &[Bits]) -> Message {
    let fields = [id, polynomial, x].into_iter().chain(coefficients.iter().map(Vec::as_slice));
    Channel::Column.with(&fields.collect::<Vec<_>>())
}
