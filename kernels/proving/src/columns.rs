//! Extends each of the 1,600 state bits to a point over the rows.

use crate::States;
use crate::prefetch::prefetch_part;
use crate::states::Blocks;
use proofhouse_kernels::binary::packed::{Field, ZERO_SUMS, tile};
use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_kernels::dispatch_binary;
use proofhouse_kernels::keccak::permutation::{load, store, undo_linear};
use proofhouse_kernels::simd::{Line, Tile};

impl States {
    /// `Σ_row eq(point, row) · bit`, for bit `z` of lane `l` at index `64·l + z`.
    pub fn columns(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.columns_after(false, point)
    }

    /// Undoes π, ρ and θ, and returns the [`Self::columns`] of the result.
    pub fn undo_linear(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.columns_after(true, point)
    }

    fn columns_after(&mut self, undo: bool, point: &[Gf192]) -> Vec<Gf192> {
        let backend = self.backend;
        let within_block: Vec<Tile> = eq_table(&point[..9]).chunks(8).map(tile).collect();
        self.sum_over_blocks(&eq_table(&point[9..]), |blocks| {
            dispatch_binary!(backend, |simd| sum_columns(simd, undo, blocks, &within_block))
        })
    }
}

#[inline(always)]
fn sum_columns<S: Field>(simd: S, undo: bool, blocks: Blocks<'_, '_>, within_block: &[Tile]) -> Vec<Gf192> {
    let mut sums = vec![ZERO_SUMS; 25];
    let mut maps = Vec::with_capacity(64);
    // One line of slack keeps the lanes out of each other's cache sets.
    let mut planes = vec![[Line::ZERO; 65]; 25];
    let mut blocks = blocks.peekable();
    while let Some((block, block_weight)) = blocks.next() {
        let next = blocks.peek().map_or(&[][..], |(next, _)| next.as_flattened());
        let (while_undoing, while_weighing) = next.split_at(next.len() * 5 / 8);
        maps.clear();
        for (index, octet) in block.iter_mut().enumerate() {
            prefetch_part(simd, while_undoing, index, 64);
            if undo {
                for at in simd.offsets() {
                    let mut state = load(simd, octet, at);
                    undo_linear(simd, &mut state);
                    store(simd, octet, at, &state);
                }
            }
            for lane in 0..25 {
                planes[lane][index] = simd.slice_bits(&octet[lane]);
            }
            maps.push(simd.scaled_map(&within_block[index], block_weight));
        }
        for lane in 0..25 {
            prefetch_part(simd, while_weighing, lane, 25);
            simd.weigh(&mut sums[lane], &maps, &planes[lane]);
        }
    }
    simd.totals(&sums)
}
