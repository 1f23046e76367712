//! Extends each of a cell's 256 bits to a point over the rows that cells are linked to.

use crate::packed::{Field, ZERO_SUMS, tile};
use crate::states::share_out;
use proofhouse_kernels::binary::{BLOCK_ROWS, Gf192, Links, eq_table};
use proofhouse_kernels::dispatch_binary;
use proofhouse_kernels::simd::{Line, Tile};
use proofhouse_kernels::{Backend, Digest};

/// The groups of eight rows that are weighed at a time.
const OCTETS: usize = 64;

/// For each of a cell's 256 bits, `Σ_link eq(point, row)·bit`.
pub fn sums_by_bit(backend: Backend, cells: &[Digest], links: &[Links], point: &[Gf192]) -> Vec<Gf192> {
    let (low, high) = point.split_at(point.len().min(BLOCK_ROWS.ilog2() as usize));
    let (within, across): (Vec<Tile>, _) = (eq_table(low).chunks(8).map(tile).collect(), eq_table(high));
    let pieces: Vec<_> = links.iter().flat_map(|run| run.cut_at(BLOCK_ROWS)).collect();
    let shares = share_out(pieces.into_iter(), |pieces| {
        dispatch_binary!(backend, |simd| sum_pieces(simd, cells, pieces, &within, &across))
    });
    (0..256).map(|bit| shares.iter().map(|sums| sums[bit]).sum()).collect()
}

#[inline(always)]
fn sum_pieces<S: Field>(
    simd: S,
    cells: &[Digest],
    pieces: &mut dyn Iterator<Item = Links>,
    within: &[Tile],
    across: &[Gf192],
) -> Vec<Gf192> {
    let (mut sums, mut maps) = ([ZERO_SUMS; 4], Vec::with_capacity(OCTETS));
    // One line of slack keeps the lanes out of each other's cache sets.
    let mut planes = vec![[Line::ZERO; OCTETS + 1]; 4];
    let mut octets = pieces.flat_map(|piece| piece.cut_at(8)).peekable();
    while octets.peek().is_some() {
        maps.clear();
        for Links { row, cell, count } in octets.by_ref().take(OCTETS) {
            let mut lanes = [Line::ZERO; 4];
            for (place, cell) in (row % 8..).zip(&cells[cell..cell + count]) {
                for (lane, &word) in lanes.iter_mut().zip(cell.as_chunks().0) {
                    lane.0[place] = u64::from_le_bytes(word);
                }
            }
            for lane in 0..4 {
                planes[lane][maps.len()] = simd.slice_bits(&lanes[lane]);
            }
            maps.push(simd.scaled_map(&within[row % BLOCK_ROWS / 8], across[row / BLOCK_ROWS]));
        }
        for lane in 0..4 {
            simd.weigh(&mut sums[lane], &maps, &planes[lane]);
        }
    }
    simd.totals(&sums)
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn each_link_adds_its_rows_weight_to_its_cells_bits() {
        let mut rng = StdRng::seed_from_u64(1);
        let cells: Vec<Digest> = (0..5000).map(|_| rng.random()).collect();
        for (variables, runs, longest) in [(0, 1, 1), (2, 3, 4), (9, 0, 1), (11, 200, 3), (11, 4, 2048)] {
            let point: Vec<_> = (0..variables).map(|_| Gf192(rng.random())).collect();
            let weights = eq_table(&point);
            let run = |_| {
                let count = rng.random_range(1..=longest);
                Links { row: rng.random_range(0..=weights.len() - count), cell: rng.random_range(0..2900), count }
            };
            let links: Vec<_> = (0..runs).map(run).collect();
            let sum = |bit: usize| {
                let pairs = links.iter().flat_map(Links::pairs);
                pairs.filter(|&(_, cell)| cells[cell][bit / 8] >> (bit % 8) & 1 == 1).map(|(row, _)| weights[row]).sum()
            };
            let expected: Vec<Gf192> = (0..256).map(sum).collect();
            for backend in Backend::available() {
                assert!(sums_by_bit(backend, &cells, &links, &point) == expected, "{backend}");
            }
        }
    }
}
