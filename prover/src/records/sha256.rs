//! The first rounds of a compression of SHA-256, which all the steps of a layer's chains share.

use proofhouse_kernels::sha256::ROUND_CONSTANTS;
use proofhouse_protocol::chips::slh_dsa::SHARED_ROUNDS;

/// A state, written as a digest is.
pub(super) type State = [u8; 32];

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_be_bytes(bytes.as_chunks().0[index])
}

/// The working variables after the shared rounds.
pub(super) fn shared_variables(before: &State, block: &[u8]) -> State {
    let big_sigma = |x: u32, by: [u32; 3]| x.rotate_right(by[0]) ^ x.rotate_right(by[1]) ^ x.rotate_right(by[2]);
    let sum = |terms: &[u32]| terms.iter().fold(0_u32, |sum, &term| sum.wrapping_add(term));
    let round = |[a, b, c, d, e, f, g, h]: [u32; 8], t: usize| {
        let t1 = sum(&[h, ROUND_CONSTANTS[t], word(block, t), e & (f ^ g) ^ g, big_sigma(e, [6, 11, 25])]);
        [sum(&[t1, (a ^ c) & (b ^ c) ^ c, big_sigma(a, [2, 13, 22])]), a, b, c, sum(&[t1, d]), e, f, g]
    };
    let variables = (0..SHARED_ROUNDS).fold(std::array::from_fn(|index| word(before, index)), round);
    variables.map(u32::to_be_bytes).as_flattened().as_chunks().0[0]
}
