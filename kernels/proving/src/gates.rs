//! The passes over the packed operands of one stage's ANDs.
//!
//! Instance `64·row + z` is bit `z` of a word, as in a lane of Keccak, so the rounds over `z` run on the same
//! [grid](crate::grid).

use crate::grid::{GRID_POINTS, Operands};
use crate::instance_sums::{InstanceSums, byte_maps};
use crate::threads::share_out;
use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::packed::{Field, ZERO_SUMS, ZERO_TILE, tile};
use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_kernels::dispatch_binary;
use proofhouse_kernels::simd::{Line, Tile};

/// The instances that one line holds.
pub(crate) const SHEET: usize = 512;

/// The left and the right operands of 64 gates, in one sheet of instances.
pub(crate) type Bank = [[Line; 64]; 2];

/// The operands of some ANDs, in every instance.
pub struct Gates {
    pub(crate) backend: Backend,
    pub(crate) count: usize,
    pub(crate) instances: usize,
    /// The banks of each sheet.
    pub(crate) sheets: Vec<Vec<Bank>>,
}

/// The sheets that the grid takes at a time: enough to pay for fetching each point's sums.
const SHEETS_AT_ONCE: usize = 16;

/// The weights of a bank's gates.
pub(crate) fn bank_weights(weights: &[Gf192]) -> [Tile; 8] {
    let mut tiles = [ZERO_TILE; 8];
    tiles.iter_mut().zip(weights.chunks(8)).for_each(|(to, weights)| *to = tile(weights));
    tiles
}

impl Gates {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.count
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
                for (banks, table) in sheets {
                    let mut sums = InstanceSums::ZERO;
                    for (index, [left, right]) in banks.iter().enumerate() {
                        let own = 8 * index..maps[0].len().min(8 * index + 8);
                        if let [left_maps, right_maps] = &maps[..] {
                            sums.weigh(simd, &left_maps[own.clone()], left);
                            sums.weigh(simd, &right_maps[own], right);
                        } else {
                            let mut products = [Line::ZERO; 64];
                            for gate in 0..64 {
                                products[gate] = and(simd, &left[gate], &right[gate]);
                            }
                            sums.weigh(simd, &maps[0][own], &products);
                        }
                    }
                    sums.add_to(simd, table);
                }
            });
        });
    }

    /// For each point `z` of the grid that has an ∞, `Σ_row eq(point, row) Σ_gate weights[gate]·left(z, row)·right(z, row)`.
    pub fn grid(&self, weights: &[Gf192], point: &[Gf192]) -> Vec<Gf192> {
        let (within_sheet, sheet_weights) = (tile(&eq_table(&point[..3])), eq_table(&point[3..]));
        let grids = share_out(weights.chunks(64).enumerate(), |banks| {
            dispatch_binary!(self.backend, |simd| {
                let mut maps = Vec::with_capacity(self.sheets.len());
                for &weight in &sheet_weights[..self.sheets.len()] {
                    maps.push(simd.scaled_map(&within_sheet, weight));
                }
                self.sum_grid(simd, &maps, banks)
            })
        });
        (0..GRID_POINTS).map(|at| grids.iter().map(|grid| grid[at]).sum()).collect()
    }

    #[inline(always)]
    fn sum_grid<S: Field>(
        &self,
        simd: S,
        sheet_maps: &[S::ByteMap],
        banks: &mut dyn Iterator<Item = (usize, &[Gf192])>,
    ) -> Vec<Gf192> {
        let (mut grid, mut sums) = (vec![Gf192::ZERO; GRID_POINTS], vec![ZERO_SUMS; GRID_POINTS]);
        let mut operands = Operands::<{ 2 * SHEETS_AT_ONCE }>::new();
        let mut products = [Line::ZERO; SHEETS_AT_ONCE];
        for (bank, weights) in banks {
            for (sheets, maps) in self.sheets.chunks(SHEETS_AT_ONCE).zip(sheet_maps.chunks(SHEETS_AT_ONCE)) {
                for (index, banks) in sheets.iter().enumerate() {
                    for side in 0..2 {
                        operands.load(simd, 2 * index + side, |gate| &banks[bank][side][gate]);
                    }
                }
                for (point, sums) in sums.iter_mut().enumerate() {
                    let Some(lanes) = operands.step_to(simd, point) else { continue };
                    for index in 0..SHEETS_AT_ONCE {
                        products[index] = and(simd, &lanes[2 * index], &lanes[2 * index + 1]);
                    }
                    simd.weigh(sums, maps, &products);
                }
            }
            let weights = bank_weights(weights);
            for (value, sums) in grid.iter_mut().zip(&mut sums) {
                *value += simd.dot(&simd.tiles(sums), &weights);
                *sums = ZERO_SUMS;
            }
        }
        grid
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
