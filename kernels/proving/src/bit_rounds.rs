//! Several rounds of a sumcheck from one pass, which gives the sum on a grid of up to six dimensions.

use proofhouse_kernels::binary::{Gf192, eq_table};

use crate::Respond;

/// The variables of a bit's place in a word.
pub const Z_VARIABLES: usize = 6;

/// Runs the rounds over `z` from the whole sum at each corner and the grid of its products, and returns their challenges.
pub fn bit_rounds(z: &[Gf192], by_bit: &[Gf192; 64], mut grid: Vec<Gf192>, respond: Respond<'_>) -> Vec<Gf192> {
    by_bit.iter().enumerate().for_each(|(corner, &value)| grid[ternary(corner)] = value);
    grid_rounds(z, grid, respond)
}

/// Runs a round for each coordinate of `point`, from the sum's values on a grid with 0, 1 and ∞ along each of those.
pub fn grid_rounds(point: &[Gf192], mut grid: Vec<Gf192>, respond: Respond<'_>) -> Vec<Gf192> {
    let mut bound = Vec::with_capacity(point.len());
    for variable in 0..point.len() {
        let corners = eq_table(&point[variable + 1..]);
        let at = |digit| corners.iter().enumerate().map(|(corner, &eq)| eq * grid[3 * ternary(corner) + digit]).sum();
        let r = respond([at(1), at(2)]);
        let bend = r * (r + Gf192::ONE);
        grid = grid.as_chunks().0.iter().map(|&[low, high, leading]| r.between(low, high) + bend * leading).collect();
        bound.push(r);
    }
    bound
}

/// The grid's index for the corner whose coordinates are these bits.
fn ternary(corner: usize) -> usize {
    (0..Z_VARIABLES).rev().fold(0, |index, bit| 3 * index + (corner >> bit & 1))
}
