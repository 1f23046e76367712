//! The heavy passes that commit to a segment's cells and open them, wherever they run.

use crate::Respond;
use proofhouse_kernels::Digest;
use proofhouse_kernels::binary::{Gf192, Links, eq_table};

/// The entries that the CPU sums at a time. Their unreduced sums take 12 KiB, and so stay in the nearest cache.
pub(crate) const RUN: usize = 256;

/// The **words** are the cells as elements of GF(2⁶⁴), with zeros up to a power of two. Binding some of their variables gives a
/// table of **values**. Beside it lies one of **weights**, and the rounds are those of the sum of their products.
pub trait OpeningPasses {
    /// Encodes a table, and grows a BLAKE3 tree over the codeword's rows. Returns its root.
    fn commit(&mut self, table: Table, code: Code<'_>) -> Digest;

    /// These rows of the oldest codeword, one after another, which is then forgotten. With them come the siblings that they
    /// do not give themselves, from the leaves up and from left to right.
    fn open(&mut self, rows: &[usize]) -> (Vec<u64>, Vec<Digest>);

    /// As [`sums_by_bit`](crate::sums_by_bit).
    fn sums_by_bit(&mut self, links: Links, point: &[Gf192]) -> Vec<Gf192>;

    /// Sets the values to the words with the variables at one end bound to `point`, and the weights to zero.
    fn fold_words(&mut self, end: End, point: &[Gf192]);

    /// Adds tables of one shape to the weights.
    fn add_weights(&mut self, tables: &[Outer]);

    /// Puts every weight through the linear map that sends bit `i` to `images[i]`.
    fn map_weights(&mut self, images: &[Gf192; 192]);

    /// Binds this many of the lowest variables, giving each round's constant and leading coefficients.
    fn rounds(&mut self, variables: usize, respond: Respond<'_>);

    /// What binding the lowest variables to `point` would leave of the values. That must be few of them.
    fn values_at(&mut self, point: &[Gf192]) -> Vec<Gf192>;
}

/// What is committed to.
#[derive(Clone, Copy, Debug)]
pub enum Table {
    /// The words.
    Words,
    /// The values, each as its three limbs.
    Values,
}

/// Cuts a table into rows, and takes each column as a polynomial in the Lin–Chung–Han basis.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    /// The table's entries in a row: a power of two.
    pub width: usize,
    /// Log₂ of how many times as tall the codeword is.
    pub log_inv_rate: usize,
    /// The Cantor basis that spans the codeword's points.
    pub basis: &'a [u64],
}

/// Which variables of an index are bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// Its lowest bits.
    Lowest,
    /// Its highest bits. What is left is [`mirrored`], so that rounds go on from the top down.
    Highest,
}

/// The table whose entry `i·low.len() + j` is `high[i]·low[j]`, with `low` over GF(2⁶⁴).
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct Outer {
    pub low: Vec<u64>,
    pub high: Vec<Gf192>,
}

impl Outer {
    /// Three tables that add up to `factor·eq(point, ·)`: one for each limb of the low factor.
    pub fn eq(factor: Gf192, point: &[Gf192]) -> [Self; 3] {
        let (low, high) = Self::split(point);
        let (low, high) = (eq_table(low), eq_table(high));
        std::array::from_fn(|limb| {
            let factor = factor * Gf192(std::array::from_fn(|at| u64::from(at == limb)));
            Self {
                low: low.iter().map(|weight| weight.0[limb]).collect(),
                high: high.iter().map(|&weight| factor * weight).collect(),
            }
        })
    }

    /// `factor` times the product of the coordinates whose bits are set in the index.
    pub fn monomials(factor: Gf192, point: &[u64]) -> Self {
        let products = |first: Gf192, coordinates: &[u64]| {
            coordinates.iter().fold(vec![first], |mut table, &coordinate| {
                let without = table.len();
                table.extend_from_within(..);
                table[without..].iter_mut().for_each(|product| *product *= Gf192([coordinate, 0, 0]));
                table
            })
        };
        let (low, high) = Self::split(point);
        let low = products(Gf192::ONE, low).into_iter().map(|product| product.0[0]).collect();
        Self { low, high: products(factor, high) }
    }

    /// Evenly, unless that would leave the CPU short runs.
    fn split<T>(point: &[T]) -> (&[T], &[T]) {
        point.split_at(point.len().div_ceil(2).max(RUN.ilog2() as usize).min(point.len()))
    }
}

/// The table with the bits of each index in reverse order. Its length is a power of two.
pub fn mirrored<T: Copy>(table: &[T]) -> Vec<T> {
    let unused = usize::BITS - table.len().ilog2();
    (0..table.len()).map(|index| table[index.reverse_bits().unbounded_shr(unused)]).collect()
}
