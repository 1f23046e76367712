//! Weighted sums along either side of a table that is cut into blocks of 64 entries.

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{Gf192, add_scaled, dot};

/// Which sums are wanted, with their weights.
#[derive(Clone, Copy)]
pub enum BlockSums<'a> {
    /// One for each place in a block. Each block has a weight.
    ByPlace(&'a [Gf192]),
    /// One for each block. Each place has a weight.
    ByBlock(&'a [Gf192]),
}

impl BlockSums<'_> {
    /// The sums of this table.
    pub fn of(self, backend: Backend, table: &[Gf192]) -> Vec<Gf192> {
        match self {
            Self::ByPlace(weights) => {
                let mut sums = vec![Gf192::ZERO; 64];
                table
                    .chunks(64)
                    .zip(weights)
                    .for_each(|(block, &weight)| add_scaled(backend, &mut sums, weight, block));
                sums
            }
            Self::ByBlock(weights) => table.chunks(64).map(|block| dot(backend, block, weights)).collect(),
        }
    }
}
