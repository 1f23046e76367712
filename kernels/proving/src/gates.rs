//! The passes over the packed operands of one stage's ANDs.
//!
//! Instance `64·row + z` is bit `z` of a word, as in a lane of Keccak, so the rounds over `z` run on the same
//! [grid](crate::grid).

use crate::grid::{GRID_POINTS, Operands, is_corner};
use crate::instance_sums::{InstanceSums, byte_maps};
use crate::prefetch::prefetch_part;
use crate::threads::share_out;
use crate::transpose::transpose_bits;
use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::packed::{Field, ZERO_SUMS, ZERO_TILE, tile};
use proofhouse_kernels::binary::{Gf192, Wire, eq_table};
use proofhouse_kernels::simd::{Line, Tile};
use proofhouse_kernels::{dispatch_binary, unroll};

/// The instances that one line holds.
pub(crate) const SHEET: usize = 512;

/// The left and the right operands of 64 gates, in one sheet of instances.
pub(crate) type Bank = [[Line; 64]; 2];

/// The operands of some ANDs, in every instance.
pub struct Gates {
    pub(crate) backend: Backend,
    pub(crate) instances: usize,
    /// The lines of each sheet's banks.
    pub(crate) sheets: Vec<Vec<Line>>,
}

/// The banks that the grid takes at a time: enough to pay for fetching each point's sums.
const BANKS_AT_ONCE: usize = 4;
/// A byte of the grid's lines has eight gates.
const OCTETS_AT_ONCE: usize = 8 * BANKS_AT_ONCE;
/// The steps of the grid, of three points each, during which one sheet of one of the next banks is prefetched.
const STEPS_PER_BANK: usize = GRID_POINTS / 3 / (8 * BANKS_AT_ONCE);

/// The weights of a bank's gates.
pub(crate) fn bank_weights(weights: &[Gf192]) -> [Tile; 8] {
    let mut tiles = [ZERO_TILE; 8];
    tiles.iter_mut().zip(weights.chunks(8)).for_each(|(to, weights)| *to = tile(weights));
    tiles
}

fn banks(sheet: &[Line]) -> &[Bank] {
    sheet.as_chunks().0.as_chunks().0
}

/// None past the last bank.
fn bank_lines(sheet: &[Line], bank: usize) -> &[Line] {
    banks(sheet).get(bank).map_or(&[], |bank| bank.as_flattened())
}

impl Gates {
    /// The wires of the banks for ANDs with these operands.
    pub fn list(ands: &[[Wire; 2]]) -> Vec<Wire> {
        let side = |bank: &[[Wire; 2]], side: usize| -> [Wire; 64] {
            std::array::from_fn(|gate| bank.get(gate).map_or(0, |operands| operands[side]))
        };
        ands.chunks(64).flat_map(|bank| [side(bank, 0), side(bank, 1)]).flatten().collect()
    }

    pub(crate) fn bank(&self, sheet: usize, bank: usize) -> &Bank {
        &banks(&self.sheets[sheet])[bank]
    }

    /// A bank's lines in a sheet, or none past the last sheet.
    pub(crate) fn lines(&self, sheet: usize, bank: usize) -> &[Line] {
        self.sheets.get(sheet).map_or(&[], |lines| bank_lines(lines, bank))
    }

    /// Adds `Σ_gate weights[gate]·left·right` to each instance's entry.
    pub fn add_products(&self, weights: &[Gf192], table: &mut [Gf192]) {
        self.add_weighed(&[weights], table);
    }

    /// Adds `Σ_gate left_weights[gate]·left + right_weights[gate]·right` to each instance's entry.
    pub fn add_operands(&self, [left_weights, right_weights]: [&[Gf192]; 2], table: &mut [Gf192]) {
        self.add_weighed(&[left_weights, right_weights], table);
    }

    /// One list of weights is for the products, and two are for the operands.
    fn add_weighed(&self, weights: &[&[Gf192]], table: &mut [Gf192]) {
        share_out(self.sheets.iter().zip(table.chunks_mut(SHEET)), |sheets| {
            dispatch_binary!(self.backend, |simd| {
                let mut maps = Vec::new();
                for weights in weights {
                    maps.push(byte_maps(simd, weights));
                }
                let mut products = [Line::ZERO; 64];
                for (sheet, table) in sheets {
                    let mut sums = InstanceSums::ZERO;
                    for (index, [left, right]) in banks(sheet).iter().enumerate() {
                        let own = 8 * index..maps[0].len().min(8 * index + 8);
                        let next = bank_lines(sheet, index + 1);
                        if let [left_maps, right_maps] = &maps[..] {
                            let (next_left, next_right) = next.split_at(next.len() / 2);
                            sums.weigh(simd, &left_maps[own.clone()], left, next_left);
                            sums.weigh(simd, &right_maps[own], right, next_right);
                        } else {
                            for gate in 0..64 {
                                products[gate] = and(simd, &left[gate], &right[gate]);
                            }
                            sums.weigh(simd, &maps[0][own], &products, next);
                        }
                    }
                    sums.add_to(simd, table);
                }
            });
        });
    }

    /// For each point `z` of the grid that has an ∞, `Σ_row eq(point, row) Σ_gate weight·left(z, row)·right(z, row)`, over some
    /// gates that each come with their weights.
    pub fn grid(backend: Backend, stage: &[(&Self, &[Gf192])], point: &[Gf192]) -> Vec<Gf192> {
        let (within, across) = point.split_at(point.len().min(6));
        let (row_weights, block_weights) = (bank_weights(&eq_table(within)), eq_table(across));
        // A block is eight sheets, so that a line has a byte for each of its rows.
        let mut parts = Vec::new();
        for &(gates, weights) in stage {
            for (sheets, &block_weight) in gates.sheets.chunks(8).zip(&block_weights) {
                parts.extend(
                    weights.chunks(64).enumerate().map(|(bank, weights)| (sheets, bank, weights, block_weight)),
                );
            }
        }
        let grids = share_out(parts.chunks(BANKS_AT_ONCE), |parts| {
            dispatch_binary!(backend, |simd| sum_grid(simd, parts, &row_weights))
        });
        (0..GRID_POINTS).map(|at| grids.iter().map(|grid| grid[at]).sum()).collect()
    }
}

/// A block's sheets, the number of a bank in them, that bank's weights, and the block's.
type Part<'a> = (&'a [Vec<Line>], usize, &'a [Gf192], Gf192);

/// For each octet of gates: its left and its right operands where the lowest bit of `z` is 0, and then where it is 1. The
/// grid steps through the other five bits, since that one's ∞ is cheaper to compute than to store.
type Quartets = Operands<{ 4 * OCTETS_AT_ONCE }>;

#[inline(always)]
fn sum_grid<S: Field>(simd: S, parts: &mut dyn Iterator<Item = &[Part<'_>]>, row_weights: &[Tile]) -> Vec<Gf192> {
    let (mut sums, mut maps) = (vec![ZERO_SUMS; GRID_POINTS], Vec::with_capacity(OCTETS_AT_ONCE));
    let (mut operands, mut scratch) = (Quartets::new(5), [[Line::ZERO; 8]; 8]);
    let mut products = [[Line::ZERO; OCTETS_AT_ONCE]; 3];
    let mut parts = parts.peekable();
    while let Some(own) = parts.next() {
        maps.clear();
        for &(sheets, bank, weights, block_weight) in own {
            for (octet, weights) in weights.chunks(8).enumerate() {
                for side in 0..2 {
                    let (lane, first) = (4 * maps.len() + side, 128 * bank + 64 * side + 8 * octet);
                    load_octet(simd, (&mut operands, lane), (sheets, first), &mut scratch);
                }
                maps.push(simd.scaled_map(&simd.pack(weights), block_weight));
            }
        }
        let next = parts.peek().copied().unwrap_or_default().iter();
        let next = next.flat_map(|&(sheets, bank, ..)| sheets.iter().map(move |sheet| bank_lines(sheet, bank)));
        let next = Vec::from_iter(next);
        for (high, sums) in sums.as_chunks_mut::<3>().0.iter_mut().enumerate() {
            let ahead = next.get(high / STEPS_PER_BANK).copied().unwrap_or_default();
            multiply(simd, operands.step_to(simd, high).as_chunks().0, &mut products);
            for low in if is_corner(high) { 2..3 } else { 0..3 } {
                prefetch_part(simd, ahead, 3 * (high % STEPS_PER_BANK) + low, 3 * STEPS_PER_BANK);
                simd.weigh(&mut sums[low], &maps, &products[low]);
            }
        }
    }
    let mut grid = Vec::with_capacity(GRID_POINTS);
    for sums in &sums {
        grid.push(simd.dot(&simd.tiles(sums), row_weights));
    }
    grid
}

/// Each octet's products where the lowest bit of `z` is 0, 1 and ∞.
#[inline(always)]
fn multiply<S: Field>(simd: S, octets: &[[Line; 4]], products: &mut [[Line; OCTETS_AT_ONCE]; 3]) {
    for (octet, lines) in octets[..OCTETS_AT_ONCE].iter().enumerate() {
        for at in simd.offsets() {
            let (left, right) = (simd.load(&lines[0], at), simd.load(&lines[1], at));
            let (odd_left, odd_right) = (simd.load(&lines[2], at), simd.load(&lines[3], at));
            simd.store(&mut products[0][octet], at, simd.and(left, right));
            simd.store(&mut products[1][octet], at, simd.and(odd_left, odd_right));
            simd.store(&mut products[2][octet], at, simd.and(simd.xor(left, odd_left), simd.xor(right, odd_right)));
        }
    }
}

/// Sets one operand from the eight lines of each sheet that start at `first`: bit `i` of byte `j` is line `i` in row `j`.
#[inline(always)]
fn load_octet<S: Field>(
    simd: S,
    (to, lane): (&mut Quartets, usize),
    (sheets, first): (&[Vec<Line>], usize),
    by_low_bits: &mut [[Line; 8]; 8],
) {
    for index in 0..8 {
        let mut lines = *sheets.get(index).map_or(&[Line::ZERO; 8], |sheet| &sheet[first..].as_chunks().0[0]);
        transpose_bits(simd, &mut lines);
        unroll!(low in 8 => by_low_bits[low][index] = lines[low]);
    }
    for (low, &lines) in by_low_bits.iter().enumerate() {
        let lines = simd.unzip_words_by_byte(lines);
        unroll!(high in 8 => to.set(4 * high + low / 2, lane + 2 * (low % 2), lines[high]));
    }
}

#[inline(always)]
fn and<S: Field>(simd: S, a: &Line, b: &Line) -> Line {
    let mut both = Line::ZERO;
    for at in simd.offsets() {
        simd.store(&mut both, at, simd.and(simd.load(a, at), simd.load(b, at)));
    }
    both
}
