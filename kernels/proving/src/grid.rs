//! The first six rounds of χ's sumcheck, without leaving packed bits.
//!
//! Those rounds bind a lane's six index bits `z`. The sum has degree two in each, so it is fixed by its values on
//! {0, 1, ∞}⁶, where ∞ takes the leading coefficient. An operand at ∞ is the XOR of its two halves, which is a bit again:
//! every product on the grid is an AND, and the field is needed only to weigh the results.

use crate::States;
use crate::prefetch::prefetch_part;
use crate::states::Blocks;
use crate::transpose::transpose_bytes;
use proofhouse_kernels::binary::packed::{Field, ZERO_SUMS, tile};
use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_kernels::dispatch_binary;
use proofhouse_kernels::keccak::permutation::{load, store, undo_chi};
use proofhouse_kernels::simd::{Line, Tile};
use proofhouse_kernels::unroll;

/// The size of {0, 1, ∞}⁶. Ternary digit `d` of an index is the coordinate for bit `d` of `z`, with 2 for ∞.
pub const GRID_POINTS: usize = 3_usize.pow(6);
/// The points whose top coordinate is 0 or 1.
const SUMMED_POINTS: usize = GRID_POINTS / 3 * 2;

impl States {
    /// Undoes ι with this constant and then χ, leaving χ's input `b`. Returns, for each point `z` of the grid,
    /// `Σ_row eq(point, row) Σ_{x,y} weights[x + 5y] · b[x+1, y](z, row) · b[x+2, y](z, row)`.
    ///
    /// Points with no ∞ are left out, as χ's output gives them for less. So are those that [`crate::top_bit`] stands in for.
    pub(crate) fn undo_chi(&mut self, constant: u64, weights: &[Gf192; 25], point: &[Gf192]) -> Vec<Gf192> {
        let backend = self.backend;
        let within_octet = eq_table(&point[..3]);
        // The last round's claim reads only the first few lanes.
        let weighed = weights.iter().rposition(|&weight| weight != Gf192::ZERO).map_or(0, |last| last + 1);
        let in_each_row = |&lane: &Gf192| tile(&within_octet.iter().map(|&row| row * lane).collect::<Vec<_>>());
        let gates: Vec<Tile> = weights[..weighed].iter().map(in_each_row).collect();
        let octet_weights: Vec<Tile> = eq_table(&point[3..9]).chunks(8).map(tile).collect();
        self.sum_over_blocks(&eq_table(&point[9..]), |blocks| {
            dispatch_binary!(backend, |simd| sum_grid(simd, constant, &gates, blocks, &octet_weights))
        })
    }
}

#[inline(always)]
fn sum_grid<S: Field>(
    simd: S,
    constant: u64,
    gates: &[Tile],
    blocks: Blocks<'_, '_>,
    octet_weights: &[Tile],
) -> Vec<Gf192> {
    let mut sums = vec![ZERO_SUMS; SUMMED_POINTS];
    let mut maps = Vec::with_capacity(gates.len());
    let mut operands = Operands::<25>::new(6);
    let mut products = [Line::ZERO; 25];
    let mut blocks = blocks.peekable();
    while let Some((block, block_weight)) = blocks.next() {
        let next = blocks.peek().map_or(&[][..], |(next, _)| next.as_flattened());
        for octet in block.iter_mut() {
            for at in simd.offsets() {
                let mut state = load(simd, octet, at);
                undo_chi(simd, &mut state, constant);
                store(simd, octet, at, &state);
            }
        }
        maps.clear();
        for gate in gates {
            maps.push(simd.scaled_map(gate, block_weight));
        }
        for lane in 0..25 {
            operands.load(simd, lane, |index| &block[index][lane]);
        }
        for point in 0..SUMMED_POINTS {
            prefetch_part(simd, next, point, SUMMED_POINTS);
            let lanes = operands.step_to(simd, point);
            if is_corner(point) {
                continue;
            }
            for at in simd.offsets() {
                let b = load(simd, lanes, at);
                unroll!(y in 5 => unroll!(x in 5 => {
                    simd.store(&mut products[x + 5 * y], at, simd.and(b[(x + 1) % 5 + 5 * y], b[(x + 2) % 5 + 5 * y]))
                }));
            }
            simd.weigh(&mut sums[point], &maps, &products);
        }
    }
    let mut grid = vec![Gf192::ZERO; GRID_POINTS];
    for (point, sums) in grid.iter_mut().zip(&sums) {
        *point = simd.dot(&simd.tiles(sums), octet_weights);
    }
    grid
}

/// A block's lanes at one grid point after another. A line holds one bit of every row: row `8j + i` at bit `i` of byte `j`.
///
/// Level `d` is the 2ᵈ entries left when the bits of `z` from `d` on are fixed. Fixing a bit to 0 or 1 takes half of the level
/// above, and only ∞ computes anything, into entries `2ᵈ..2ᵈ⁺¹`.
pub(crate) struct Operands<const LANES: usize> {
    entries: Vec<[Line; LANES]>,
    /// Where each level starts in `entries`.
    levels: [usize; 7],
    variables: usize,
}

impl<const LANES: usize> Operands<LANES> {
    /// For a `z` of at most six bits.
    pub fn new(variables: usize) -> Self {
        Self { entries: vec![[Line::ZERO; LANES]; 2 << variables], levels: [1 << variables; 7], variables }
    }

    /// Sets one bit of a lane.
    #[inline(always)]
    pub fn set(&mut self, z: usize, lane: usize, line: Line) {
        self.entries[(1 << self.variables) + z][lane] = line;
    }

    /// Sets a lane from its 64 octets.
    #[inline(always)]
    pub fn load<'a, S: Field>(&mut self, simd: S, lane: usize, octet: impl Fn(usize) -> &'a Line) {
        let mut lines = [Line::ZERO; 64];
        for index in 0..64 {
            lines[index] = simd.slice_bits(octet(index));
        }
        transpose_bytes(simd, &lines, |z, line| self.set(z, lane, line));
    }

    /// Moves on from `point − 1`, and returns the lanes.
    #[inline(always)]
    pub fn step_to<S: Field>(&mut self, simd: S, point: usize) -> &[Line; LANES] {
        let changed = DIGITS[point].iter().position(|&digit| digit != 0).unwrap_or(self.variables - 1);
        for level in (0..=changed).rev() {
            let (above, size) = (self.levels[level + 1], 1 << level);
            self.levels[level] = match DIGITS[point][level] {
                0 => above,
                1 => above + size,
                _ => {
                    let (below, rest) = self.entries.split_at_mut(above);
                    let (low, high) = rest[..2 * size].split_at(size);
                    let halves = low.as_flattened().iter().zip(high.as_flattened());
                    for (to, (low, high)) in below[size..2 * size].as_flattened_mut().iter_mut().zip(halves) {
                        for at in simd.offsets() {
                            simd.store(to, at, simd.xor(simd.load(low, at), simd.load(high, at)));
                        }
                    }
                    size
                }
            };
        }
        &self.entries[self.levels[0]]
    }
}

/// Whether a point has no ∞.
pub(crate) fn is_corner(point: usize) -> bool {
    !DIGITS[point].contains(&2)
}

static DIGITS: [[u8; 6]; GRID_POINTS] = {
    let (mut digits, mut at) = ([[0; 6]; GRID_POINTS], 0);
    while at < 6 * GRID_POINTS {
        digits[at / 6][at % 6] = (at / 6 / 3_usize.pow(at as u32 % 6) % 3) as u8;
        at += 1;
    }
    digits
};
