//! How a state of Keccak-f is cut into cells.

use std::ops::Range;

use proofhouse_kernels::keccak::Sponge;

/// The bytes in a block.
pub const RATE: usize = Sponge::SHA3_256.rate;

/// The pieces of a state. The first is also the digest, and the last two are the capacity.
pub const PIECES: [Range<usize>; 7] = [0..32, 32..64, 64..96, 96..128, 128..RATE, RATE..168, 168..200];
