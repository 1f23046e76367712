//! Sums of `eq` weights over ranges and links, in time that grows with the logarithm of their length.
//!
//! `eq(point, i) = Πⱼ (pointⱼ if bit j of i is set, else 1 + pointⱼ)`.

use proofhouse_kernels::binary::{Gf192, eq_table};

use super::circuit::Links;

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

/// `Σ eq(rows, row)·eq(cells, cell)` over linked pairs.
pub fn sum_linked(links: impl IntoIterator<Item = Links>, rows: &[Gf192], cells: &[Gf192]) -> Gf192 {
    /// Up to this many pairs cost less one by one than by [`sum_shifted_below`].
    const FEW: usize = 32;
    let mut links = links.into_iter().peekable();
    let Some(first) = links.next() else { return Gf192::ZERO };
    let edges_of = |Links { row, cell, count }| [row, row + count].map(|edge| (cell.wrapping_sub(row), edge));
    // A lone run does not pay for the lookups.
    if links.peek().is_none() {
        return edges_of(first).into_iter().map(|(shift, row)| sum_shifted_below(rows, cells, shift, row)).sum();
    }

    let (row_weights, cell_weights) = (EqLookup::new(rows), EqLookup::new(cells));
    let one_by_one = |links: Links| links.pairs().map(|(row, cell)| row_weights.at(row) * cell_weights.at(cell)).sum();
    let (mut sum, mut edges) = (Gf192::ZERO, Vec::new());
    for links in std::iter::once(first).chain(links) {
        if links.count <= FEW {
            sum += one_by_one(links);
        } else {
            edges.extend(edges_of(links));
        }
    }
    // A run is the sum below its end plus the sum below its start, so edges may be paired in any way. Where one run
    // ends just before the next starts, as chains do, the pair of edges is only the gap between them.
    edges.sort_unstable();
    let mut edges = edges.into_iter().peekable();
    while let Some((shift, row)) = edges.next() {
        sum += match edges.next_if(|&(next_shift, next_row)| next_shift == shift && next_row - row <= FEW) {
            Some((_, next_row)) => one_by_one(Links { row, cell: row.wrapping_add(shift), count: next_row - row }),
            None => sum_shifted_below(rows, cells, shift, row),
        };
    }
    sum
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
    fn links_weigh_what_their_pairs_do() {
        let mut rng = StdRng::seed_from_u64(2);
        for (row_bits, cell_bits) in [(9, 9), (9, 11), (11, 9), (12, 12)].repeat(50) {
            let (rows, cells) = (point(&mut rng, row_bits), point(&mut rng, cell_bits));
            let (row_table, cell_table) = (eq_table(&rows), eq_table(&cells));
            let mut links = vec![Links { row: 0, cell: 0, count: row_table.len().min(cell_table.len()) }];
            for _ in 0..6 {
                // Runs of one shift with gaps, or overlaps, of every size.
                let (mut row, mut cell) = (rng.random_range(0..row_table.len()), rng.random_range(0..cell_table.len()));
                while row < row_table.len() && cell < cell_table.len() {
                    let count = rng.random_range(1..100).min(row_table.len() - row).min(cell_table.len() - cell);
                    links.push(Links { row, cell, count });
                    let advance = rng.random_range(count.saturating_sub(3).max(1)..count + 40);
                    (row, cell) = (row + advance, cell + advance);
                }
            }
            links.drain(..if rng.random() { links.len() - 1 } else { 0 });
            let pairs = links.iter().flat_map(Links::pairs);
            let expected: Gf192 = pairs.map(|(row, cell)| row_table[row] * cell_table[cell]).sum();
            assert_eq!(sum_linked(links, &rows, &cells), expected);
        }
    }
}
