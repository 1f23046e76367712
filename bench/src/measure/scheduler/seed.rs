//! The seed that the scheduler's benchmarks share.

/// The first of their seeds. They avoid seed 1, which the scheduler's parameters were tuned on.
pub const FIRST_SEED: u64 = 101;
