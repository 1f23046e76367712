//! What the verifier works out from keys and messages.

use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::Sponge;

use super::parameters::T;
use crate::chips::{Channel, PublicMessages};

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
pub(crate) fn publish_key(id: [u8; 2], key: &[u8], messages: &mut PublicMessages) {
    for entry in 0..16 {
        messages.push(Channel::Squeezing, &[&id, &[entry as u8], &[0], &matrix_seed(key, entry)]);
    }
    for (row, x) in (0..4).flat_map(|row| (0..16).map(move |x| (row, x))) {
        let column: [[u8; 3]; 16] = std::array::from_fn(|j| {
            let [low, middle, high, _] = key_coefficient(key, row, 16 * j + x).to_le_bytes();
            [low, middle, high]
        });
        messages.push(Channel::Column, &[&id, &[(T + row) as u8], &[x as u8], column.as_flattened()]);
    }
}
