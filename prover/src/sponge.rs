//! Keccak-f on one state, as bytes.

use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::permute_many;

/// A state of Keccak-f.
pub(crate) type State = [u8; 200];

/// `Keccak-f(state + block)`.
pub(crate) fn permuted(state: &State, block: &[u8]) -> State {
    let mut lanes = [std::array::from_fn(|lane| u64::from_le_bytes(state.as_chunks().0[lane]))];
    lanes[0].iter_mut().zip(block.as_chunks().0).for_each(|(lane, &bytes)| *lane ^= u64::from_le_bytes(bytes));
    permute_many(Backend::PORTABLE, &mut lanes);
    lanes[0].map(u64::to_le_bytes).as_flattened().as_chunks().0[0]
}
