//! Many Keccak states, stepped forwards once and then backwards a step at a time.

use rayon::prelude::*;

use super::Gf192;
use crate::Backend;
use crate::backend::dispatch;
use crate::keccak::permutation::{Octet, permute_octet};
use crate::simd::Line;

/// The rows that every pass takes at a time. A count of rows is a multiple of this.
pub const BLOCK_ROWS: usize = 512;

pub(super) type Block = [Octet; BLOCK_ROWS / 8];

/// One Keccak state for each row.
///
/// A round is invertible, so the passes recompute each layer from the one after it, and 200 bytes a row hold them all.
pub struct States {
    pub(super) backend: Backend,
    octets: Vec<Octet>,
}

impl States {
    /// `rows` states, a multiple of [`BLOCK_ROWS`]. `fill` gets each block's first row and its states, all zero.
    pub fn new(backend: Backend, rows: usize, fill: impl Fn(usize, &mut [[u8; 200]]) + Sync) -> Self {
        assert!(rows > 0 && rows.is_multiple_of(BLOCK_ROWS), "{rows} rows are not whole blocks");
        let mut octets = Vec::new();
        rayon::iter::repeat_n([Line::ZERO; 25], rows / 8).collect_into_vec(&mut octets);
        let blocks = octets.par_chunks_mut(BLOCK_ROWS / 8).enumerate();
        blocks.for_each_init(
            || vec![[0; 200]; BLOCK_ROWS],
            |states, (index, block)| {
                states.fill([0; 200]);
                fill(index * BLOCK_ROWS, states);
                for (row, state) in states.iter().enumerate() {
                    for (line, bytes) in block[row / 8].iter_mut().zip(state.as_chunks().0) {
                        line.0[row % 8] = u64::from_le_bytes(*bytes);
                    }
                }
            },
        );
        Self { backend, octets }
    }

    /// How many states there are.
    pub fn rows(&self) -> usize {
        8 * self.octets.len()
    }

    /// Lane `lane` of the state of row `row`.
    pub fn lane(&self, row: usize, lane: usize) -> u64 {
        self.octets[row / 8][lane].0[row % 8]
    }

    /// Applies Keccak-f to every state.
    pub fn permute(&mut self) {
        let backend = self.backend;
        self.octets.par_chunks_mut(BLOCK_ROWS / 8).for_each(|block| {
            dispatch!(backend, |simd| for octet in block {
                permute_octet(simd, octet, 8);
            });
        });
    }

    pub(super) fn blocks(&self) -> &[Block] {
        self.octets.as_chunks().0
    }

    /// Gives each thread one run of blocks, with their weights, and adds up what the runs return.
    ///
    /// A pass's accumulators are large, so the work is not split further.
    pub(super) fn sum_over_blocks(
        &mut self,
        block_weights: &[Gf192],
        pass: impl Fn(&mut [Block], &[Gf192]) -> Vec<Gf192> + Sync,
    ) -> Vec<Gf192> {
        let blocks = self.octets.as_chunks_mut().0;
        assert!(blocks.len() <= block_weights.len(), "the point has too few coordinates for the rows");
        let share = blocks.len().div_ceil(rayon::current_num_threads());
        let runs = blocks.par_chunks_mut(share).zip(block_weights.par_chunks(share));
        runs.map(|(blocks, weights)| pass(blocks, weights))
            .reduce_with(|a, b| a.into_iter().zip(b).map(|(a, b)| a + b).collect())
            .expect("there is at least one block")
    }
}
