//! Keccak-f\[1600\] and what is built on it (FIPS 202), one job a lane.
//!
//! Lane `x + 5y` of a state is its word at column `x` and row `y`.

mod chain;
mod merkle;
#[doc(hidden)]
pub mod permutation;
mod short;
mod sponge;
pub mod turbo;

pub use chain::{Chain, Stretch, Walk};
pub use merkle::{Merkle, Path};
pub use permutation::{MOVES, ROUND_CONSTANTS, permute_many};
pub use short::hash_words;
pub use sponge::Sponge;

/// Below this many permutations, waking another core costs more than it saves.
const PERMUTATIONS_PER_TASK: u64 = 4096;
