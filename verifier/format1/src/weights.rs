//! Sums of `eq` weights over ranges and links, in time that grows with the logarithm of their length.
//!
//! `eq(point, i) = Πⱼ (pointⱼ if bit j of i is set, else 1 + pointⱼ)`.

use proofhouse_kernels::binary::{Gf192, eq_table};

use crate::wiring::Links;

/// `Σ aᵢ·bᵢ`, as far as both go.
pub fn dot(a: &[Gf192], b: &[Gf192]) -> Gf192 {
    a.iter().zip(b).map(|(&a, &b)| a * b).sum()
}

/// `factor·eq(point, i)` for each `i` below `count`, at one product each.
pub fn eq_prefix(point: &[Gf192], count: usize, factor: Gf192) -> Vec<Gf192> {
    let (low, high) = point.split_at(point.len() / 2);
    let (low, mut table) = (eq_table(low), Vec::with_capacity(count));
    for high in eq_table(high) {
        let (high, wanted) = (factor * high, low.len().min(count - table.len()));
        table.extend(low[..wanted].iter().map(|&low| high * low));
    }
    table
}

/// `eq(point, ·)` at single indices, from a small table for each ten bits.
pub struct EqLookup(Vec<Vec<Gf192>>);

impl EqLookup {
    const BITS: usize = 10;

    /// Builds the tables.
    pub fn new(point: &[Gf192]) -> Self {
        Self(point.chunks(Self::BITS).map(eq_table).collect())
    }

    /// `eq(point, index)`, for an index that the point has the coordinates for.
    #[inline]
    pub fn at(&self, index: usize) -> Gf192 {
        self.0
            .iter()
            .enumerate()
            .map(|(chunk, table)| table[(index >> (chunk * Self::BITS)) % (1 << Self::BITS)])
            .product()
    }
}

/// A weighted sum of the bits of a byte string, from a table for each byte.
pub struct BitWeights(Vec<[Gf192; 256]>);

impl BitWeights {
    /// Bit `i` of byte `j` weighs `weights[8j + i]`.
    pub fn new(weights: &[Gf192]) -> Self {
        let table = |weights: &[Gf192; 8]| {
            let mut table = [Gf192::ZERO; 256];
            for byte in 1..256_usize {
                table[byte] = table[byte & (byte - 1)] + weights[byte.trailing_zeros() as usize];
            }
            table
        };
        Self(weights.as_chunks().0.iter().map(table).collect())
    }

    /// The sum of the weights of the set bits, as far as both go.
    #[inline]
    pub fn weigh(&self, bytes: &[u8]) -> Gf192 {
        self.0.iter().zip(bytes).map(|(table, &byte)| table[usize::from(byte)]).sum()
    }
}

/// The sum of the weights of the set bits, for a string that is weighed only once.
pub fn weigh_bits(weights: &[Gf192], bytes: &[u8]) -> Gf192 {
    weights.iter().enumerate().filter(|(bit, _)| bytes[bit / 8] >> (bit % 8) & 1 == 1).map(|(_, &weight)| weight).sum()
}

/// `Σ eq(point, i)` over `i < end`.
pub fn sum_below(point: &[Gf192], end: usize) -> Gf192 {
    if end >> point.len() > 0 {
        return Gf192::ONE;
    }
    // The weight of the indices whose low bits are below `end`'s, one more bit at a time.
    point.iter().enumerate().fold(Gf192::ZERO, |below, (bit, &coordinate)| match end >> bit & 1 {
        0 => coordinate.between(below, Gf192::ZERO),
        _ => coordinate.between(Gf192::ONE, below),
    })
}

/// `eq(rows, row)·eq(cells, cell)` for linked pairs.
///
/// An index is a block and a place in it. While a run stays in one block of rows and one of cells, its weight is that of
/// the two blocks times a sum over places, which is in a table.
pub(crate) struct LinkWeights<'a> {
    rows: &'a [Gf192],
    cells: &'a [Gf192],
    row_blocks: EqLookup,
    cell_blocks: EqLookup,
    /// `[shift][end]` weighs the places `i < end` of the rows, each with the place `i + shift` of the cells.
    places: Vec<[Gf192; BLOCK + 1]>,
}

const BLOCK_BITS: usize = 6;
const BLOCK: usize = 1 << BLOCK_BITS;
/// A longer run costs less by [`sum_shifted_below`] than block by block.
const LONG_RUN: usize = 64 * BLOCK;

impl<'a> LinkWeights<'a> {
    /// Both points have at least a block's coordinates.
    pub fn new(rows: &'a [Gf192], cells: &'a [Gf192]) -> Self {
        let [row_places, cell_places] = [rows, cells].map(|point| eq_table(&point[..BLOCK_BITS]));
        let [row_blocks, cell_blocks] = [rows, cells].map(|point| EqLookup::new(&point[BLOCK_BITS..]));
        let shifted = |shift| {
            let mut below = [Gf192::ZERO; BLOCK + 1];
            for place in 0..BLOCK {
                below[place + 1] = below[place] + row_places[place] * cell_places[(place + shift) % BLOCK];
            }
            below
        };
        Self { rows, cells, row_blocks, cell_blocks, places: (0..BLOCK).map(shifted).collect() }
    }

    /// The weight of all of these pairs.
    pub fn sum(&self, links: impl IntoIterator<Item = Links>) -> Gf192 {
        // Chains lie one after another, so their runs are weighed as one, less the gaps between them.
        let (mut sum, mut joined) = (Gf192::ZERO, Links { row: 0, cell: 0, count: 0 });
        for run in links {
            let (row, cell) = (joined.row + joined.count, joined.cell + joined.count);
            let gap = run.row.checked_sub(row).filter(|&gap| gap < BLOCK && run.cell == cell + gap);
            sum += self.sum_run(match gap {
                _ if run.count <= BLOCK => run,
                Some(gap) => {
                    joined.count += gap + run.count;
                    Links { row, cell, count: gap }
                }
                None => std::mem::replace(&mut joined, run),
            });
        }
        sum + self.sum_run(joined)
    }

    fn sum_run(&self, Links { mut row, mut cell, count }: Links) -> Gf192 {
        let (shift, end) = (cell.wrapping_sub(row), row + count);
        if count > LONG_RUN {
            return [row, end].map(|edge| sum_shifted_below(self.rows, self.cells, shift, edge)).into_iter().sum();
        }
        let (below, mut sum) = (&self.places[shift % BLOCK], Gf192::ZERO);
        while row < end {
            let (place, pairs) = (row % BLOCK, (end - row).min(BLOCK - usize::max(row % BLOCK, cell % BLOCK)));
            let blocks = self.row_blocks.at(row / BLOCK) * self.cell_blocks.at(cell / BLOCK);
            sum += blocks * (below[place] + below[place + pairs]);
            (row, cell) = (row + pairs, cell + pairs);
        }
        sum
    }
}

/// `Σ eq(rows, i)·eq(cells, i + shift)` over `i < end`, where a sum past the cells' range weighs nothing.
fn sum_shifted_below(rows: &[Gf192], cells: &[Gf192], shift: usize, end: usize) -> Gf192 {
    if end == 0 {
        return Gf192::ZERO;
    }
    let factors = |point: &[Gf192], bit: usize| {
        let coordinate = point.get(bit).copied().unwrap_or(Gf192::ZERO);
        [Gf192::ONE + coordinate, coordinate]
    };
    // Over the bits so far: the weight of the `i` with each carry out of `i + shift`, and with `i < end` or not.
    let mut weights = [[Gf192::ONE, Gf192::ZERO], [Gf192::ZERO; 2]];
    for bit in 0..=rows.len().max(cells.len()) {
        let (row_factors, cell_factors) = (factors(rows, bit), factors(cells, bit));
        let mut next = [[Gf192::ZERO; 2]; 2];
        for (carry, digit) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let total = digit + carry + (shift >> bit & 1);
            let factor = row_factors[digit] * cell_factors[total % 2];
            for (below, &weight) in weights[carry].iter().enumerate() {
                next[total / 2][usize::from(digit < (end >> bit & 1) + below)] += weight * factor;
            }
        }
        weights = next;
    }
    weights[0][1] + weights[1][1]
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn point(rng: &mut StdRng, variables: usize) -> Vec<Gf192> {
        (0..variables).map(|_| Gf192(rng.random())).collect()
    }

    #[test]
    fn a_range_weighs_what_its_indices_do() {
        let point = point(&mut StdRng::seed_from_u64(1), 5);
        for end in 0..=32 {
            assert_eq!(sum_below(&point, end), eq_table(&point)[..end].iter().copied().sum());
        }
    }

    #[test]
    fn a_prefix_has_just_its_count() {
        let point = point(&mut StdRng::seed_from_u64(3), 5);
        assert_eq!(eq_prefix(&point, 11, Gf192::ONE), eq_table(&point)[..11]);
    }

    #[test]
    fn runs_of_different_shifts_are_not_joined() {
        let (mut rng, first) = (StdRng::seed_from_u64(4), Links { row: 1, cell: 1, count: 100 });
        let (rows, cells) = (point(&mut rng, 9), point(&mut rng, 9));
        let weights = LinkWeights::new(&rows, &cells);
        for second in [Links { row: 103, cell: 104, count: 100 }, Links { row: 104, cell: 103, count: 100 }] {
            assert_eq!(weights.sum([first, second]), weights.sum([first]) + weights.sum([second]));
        }
    }

    #[test]
    fn links_weigh_what_their_pairs_do() {
        let mut rng = StdRng::seed_from_u64(2);
        for (row_bits, cell_bits) in [(9, 9), (9, 11), (11, 9), (13, 14), (17, 17)].repeat(10) {
            let (rows, cells) = (point(&mut rng, row_bits), point(&mut rng, cell_bits));
            let (row_table, cell_table) = (eq_table(&rows), eq_table(&cells));
            let mut links = vec![Links { row: 0, cell: 0, count: row_table.len().min(cell_table.len()) }];
            for longest in [2, 100, 100, 300, 2 * LONG_RUN, 2 * LONG_RUN] {
                // Runs of one shift with gaps, or overlaps, of every size.
                let (mut row, mut cell) = (rng.random_range(0..row_table.len()), rng.random_range(0..cell_table.len()));
                while row < row_table.len() && cell < cell_table.len() {
                    let count = rng.random_range(1..longest).min(row_table.len() - row).min(cell_table.len() - cell);
                    links.push(Links { row, cell, count });
                    let advance = rng.random_range(count.saturating_sub(3).max(1)..count + 40);
                    (row, cell) = (row + advance, cell + advance);
                }
            }
            let pairs = links.iter().flat_map(|run| (run.row..run.row + run.count).zip(run.cell..));
            let expected: Gf192 = pairs.map(|(row, cell)| row_table[row] * cell_table[cell]).sum();
            assert_eq!(LinkWeights::new(&rows, &cells).sum(links), expected);
        }
    }
}
