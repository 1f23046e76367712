//! The rounds of χ's sumcheck that bind the rows, lowest bit first.
//!
//! With `z` bound, each linear form of the lanes is a table with a field element for each row. Tables are far larger
//! than the bits that they come from, so the first round makes them a block at a time and keeps none, and the second
//! makes them afresh, already folded once. Only then are they stored.

use rayon::prelude::*;

use crate::form_tables::FormTables;
use crate::quadratic::Offsets;
use crate::states::BLOCK_ROWS;
use crate::threads::share_out;
use crate::{Quadratic, Respond, States};
use proofhouse_kernels::binary::packed::{Field, ZERO_TILE, elements};
use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_kernels::dispatch_binary;
use proofhouse_kernels::simd::Tile;

/// The sumcheck for `Σ_row eq(point, row) · quadratic(lanes at z)`. One value serves every layer, to reuse its memory.
///
/// A round's polynomial leaves out the `eq` factor of its own variable. It is returned as its value at 1 and its
/// leading coefficient.
#[derive(Default)]
pub(crate) struct RowRounds {
    quadratic: Quadratic,
    offsets: Offsets,
    /// The weight of each bit of a lane.
    bit_weights: Vec<Gf192>,
    /// Coordinates of the rows not yet bound.
    point: Vec<Gf192>,
    /// A tile of each table for rows `0..8`, then for rows `8..16`, and so on. Rows past `stored` are zero, unwritten.
    tables: Vec<Tile>,
    stored: usize,
    spare: Vec<Tile>,
}

/// Pairs of rows that one task folds and sums at a time, in units of eight.
const STRIDE: usize = 16;

impl RowRounds {
    /// Runs every round. `respond` takes each, and gives its challenge.
    pub fn run(&mut self, states: &States, quadratic: Quadratic, z: &[Gf192], point: &[Gf192], respond: Respond<'_>) {
        let mut challenge = respond(self.start(states, quadratic, z, point));
        for _ in 1..point.len() {
            challenge = respond(self.next(states, challenge));
        }
    }

    fn start(&mut self, states: &States, mut quadratic: Quadratic, z: &[Gf192], point: &[Gf192]) -> [Gf192; 2] {
        self.offsets = quadratic.absorb_linear();
        (self.quadratic, self.bit_weights, self.point, self.stored) = (quadratic, eq_table(z), point.to_vec(), 0);
        let (blocks, weights) = (states.blocks(), PairWeights::new(point));
        let pieces = blocks.iter().zip(weights.across.chunks(BLOCK_ROWS / 16));
        let sums = share_out(pieces, |pieces| {
            dispatch_binary!(states.backend, |simd| {
                let mut forms = FormTables::<_, 8>::new(simd, &self.quadratic, &self.bit_weights);
                let mut tables = vec![ZERO_TILE; self.width() * BLOCK_ROWS / 8];
                let mut sums = [ZERO_TILE; 2];
                let mut pieces = pieces.peekable();
                while let Some((block, across)) = pieces.next() {
                    let next = pieces.peek().map_or(&[][..], |(block, _)| block.as_flattened());
                    forms.load(simd, block);
                    forms.write(simd, &mut tables, [next, &[]]);
                    add_round(simd, &mut sums, &tables, &self.offsets, across);
                }
                sums
            })
        });
        weights.total(sums)
    }

    /// Binds the last round's variable, which must not be the last one, and returns the next round.
    fn next(&mut self, states: &States, challenge: Gf192) -> [Gf192; 2] {
        self.point.remove(0);
        if self.stored == 0 { self.store_folded(states, challenge) } else { self.fold(states, challenge) }
    }

    fn width(&self) -> usize {
        1 + 2 * self.quadratic.products.len()
    }

    fn store_folded(&mut self, states: &States, challenge: Gf192) -> [Gf192; 2] {
        let (blocks, weights, width) = (states.blocks(), PairWeights::new(&self.point), self.width());
        let factors = [Gf192::ONE + challenge, challenge];
        let bit_weights: Vec<_> =
            factors.iter().flat_map(|&row| self.bit_weights.iter().map(move |&z| row * z)).collect();
        self.stored = states.rows() / 2;
        let tables = reserve(&mut self.tables, width * self.stored / 8);
        let pieces =
            blocks.iter().zip(tables.chunks_mut(width * BLOCK_ROWS / 16)).zip(weights.across.chunks(BLOCK_ROWS / 32));
        let sums = share_out(pieces, |pieces| {
            dispatch_binary!(states.backend, |simd| {
                let mut forms = FormTables::<_, 16>::new(simd, &self.quadratic, &bit_weights);
                let mut sums = [ZERO_TILE; 2];
                let mut pieces = pieces.peekable();
                while let Some(((block, tables), across)) = pieces.next() {
                    let next = pieces.peek().map(|((block, tables), _)| [block.as_flattened(), tables.as_flattened()]);
                    forms.load(simd, block);
                    forms.write(simd, tables, next.unwrap_or_default());
                    add_round(simd, &mut sums, tables, &self.offsets, across);
                }
                sums
            })
        });
        weights.total(sums)
    }

    fn fold(&mut self, states: &States, challenge: Gf192) -> [Gf192; 2] {
        let (weights, width) = (PairWeights::new(&self.point), self.width());
        let from = &self.tables[..width * self.stored / 8];
        self.stored = (self.stored / 2).next_multiple_of(16);
        let to = reserve(&mut self.spare, width * self.stored / 8);
        let tiles = 2 * width * STRIDE;
        let pieces = from.chunks(2 * tiles).zip(to.chunks_mut(tiles)).zip(weights.across.chunks(STRIDE));
        let sums = share_out(pieces, |pieces| {
            dispatch_binary!(states.backend, |simd| {
                let mut sums = [ZERO_TILE; 2];
                for ((from, to), across) in pieces {
                    for ((from, to), across) in
                        from.chunks(4 * width).zip(to.chunks_mut(2 * width)).zip(across.chunks(1))
                    {
                        fold_tables(simd, from, to, width, challenge);
                        add_round(simd, &mut sums, to, &self.offsets, across);
                    }
                }
                sums
            })
        });
        std::mem::swap(&mut self.tables, &mut self.spare);
        weights.total(sums)
    }
}

fn reserve(tiles: &mut Vec<Tile>, count: usize) -> &mut [Tile] {
    if tiles.len() < count {
        // Freed first, so that the old and the new never coexist; then touched by every thread.
        *tiles = Vec::new();
        rayon::iter::repeat_n(ZERO_TILE, count).collect_into_vec(tiles);
    }
    &mut tiles[..count]
}

/// `eq` over the variables after a round's own: pair `8·i + j` of rows weighs `across[i] · within[j]`.
struct PairWeights {
    within: Vec<Gf192>,
    across: Vec<Gf192>,
}

impl PairWeights {
    fn new(point: &[Gf192]) -> Self {
        let (within, across) = point[1..].split_at(3.min(point.len() - 1));
        Self { within: eq_table(within), across: eq_table(across) }
    }

    fn total(&self, sums: Vec<[Tile; 2]>) -> [Gf192; 2] {
        let weigh = |tile: &Tile| elements(tile).iter().zip(&self.within).map(|(&a, &b)| a * b).sum::<Gf192>();
        [0, 1].map(|part| sums.iter().map(|sums| weigh(&sums[part])).sum())
    }
}

/// Binds the lowest variable of 32 rows, or of 16 and 16 zeros.
#[inline(always)]
fn fold_tables<S: Field>(simd: S, from: &[Tile], to: &mut [Tile], width: usize, challenge: Gf192) {
    let challenge = simd.broadcast(challenge);
    to[from.len() / 2..].fill(ZERO_TILE);
    for (from, to) in from.chunks_exact(2 * width).zip(to.chunks_exact_mut(width)) {
        let (first, second) = from.split_at(width);
        for ((first, second), to) in first.iter().zip(second).zip(to) {
            for at in simd.offsets() {
                let [even, odd] = simd.read_pairs([first, second], at);
                simd.write(to, at, simd.add(even, simd.mul(simd.add(even, odd), challenge)));
            }
        }
    }
}

/// Adds the share of each 16 rows in the round's value at 1 and in its leading coefficient.
#[inline(always)]
fn add_round<S: Field>(simd: S, sums: &mut [Tile; 2], tables: &[Tile], offsets: &Offsets, weights: &[Gf192]) {
    let width = 1 + 2 * offsets.factors.len();
    for (tiles, &weight) in tables.chunks_exact(2 * width).zip(weights) {
        let (first, second) = tiles.split_at(width);
        for at in simd.offsets() {
            let (mut at_one, mut leading) = (simd.empty_sum(), simd.empty_sum());
            let factors = first[1..].as_chunks::<2>().0.iter().zip(second[1..].as_chunks::<2>().0);
            for ((first, second), &[left, right]) in factors.zip(&offsets.factors) {
                let [left_even, left_odd] = simd.read_pairs([&first[0], &second[0]], at);
                let [right_even, right_odd] = simd.read_pairs([&first[1], &second[1]], at);
                let (left, right) =
                    (simd.add(left_odd, simd.broadcast(left)), simd.add(right_odd, simd.broadcast(right)));
                simd.add_product(&mut at_one, left, right);
                simd.add_product(&mut leading, simd.add(left_even, left_odd), simd.add(right_even, right_odd));
            }
            let [_, linear] = simd.read_pairs([&first[0], &second[0]], at);
            let linear = simd.add(linear, simd.broadcast(offsets.constant));
            for (sum, share) in sums.iter_mut().zip([simd.add(simd.reduce(at_one), linear), simd.reduce(leading)]) {
                simd.write(sum, at, simd.add(simd.read(sum, at), simd.mul(share, simd.broadcast(weight))));
            }
        }
    }
}
