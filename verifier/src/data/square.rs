//! A blob's extended square, with the roots of its rows and columns.

use proofhouse_kernels::keccak::{Merkle, hash_words};
use proofhouse_kernels::{Backend, Engine, parallel};
use proofhouse_ledger::Digest;
use proofhouse_ledger::data_square::{self, Axis, BlobTooLong, SHARE, axis_leaf};
use proofhouse_ledger::rules::share::{ShareCheck, ShareClaim};
use proofhouse_ledger::tree::NODE;

use super::extension::Extension;

const MERKLE: Merkle = Merkle { prefix: NODE.prefix() };
/// The rows that one thread hashes at a time. Each share's hash serves its row and its column, and is then dropped.
const BAND_ROWS: usize = 16;

/// A blob, extended to a square of `2k × 2k` shares.
///
/// ```
/// use proofhouse_verifier::Backend;
/// use proofhouse_verifier::data::DataSquare;
///
/// let square = DataSquare::new(Backend::detect(), b"a Pulse's published body")?;
/// assert_eq!((square.k(), square.row_roots().len()), (4, 8));
/// assert_eq!(square.share(0, 0).unwrap().claim.symbol, 24);
/// # Ok::<(), proofhouse_verifier::data::BlobTooLong>(())
/// ```
pub struct DataSquare<'a> {
    backend: Backend,
    symbols: Symbols<'a>,
    row_roots: Vec<Digest>,
    column_roots: Vec<Digest>,
    /// Every level of the tree over those roots, from its leaves' hashes up.
    axis_tree: Vec<Vec<Digest>>,
}

struct Symbols<'a> {
    blob: &'a [u8],
    side: usize,
    /// The right half of the upper rows.
    right: Extension,
    /// The lower half of every column.
    lower: Extension,
}

impl<'a> Symbols<'a> {
    fn new(blob: &'a [u8], side: usize) -> Self {
        let right = Extension::new(side, side, |row, column| data_square::symbol(blob, row * side + column));
        let lower = Extension::new(2 * side, side, |column, row| upper_symbol(blob, side, &right, [row, column]));
        Self { blob, side, right, lower }
    }

    #[inline]
    fn get(&self, row: usize, column: usize) -> u64 {
        match row.checked_sub(self.side) {
            Some(place) => self.lower.symbol(column, place),
            None => upper_symbol(self.blob, self.side, &self.right, [row, column]),
        }
    }

    /// The hashes of the shares in this many rows, row by row.
    fn leaves(&self, backend: Backend, first_row: usize, rows: usize) -> Vec<Digest> {
        let (mut leaves, bits) = (vec![[0; 32]; rows * 2 * self.side], 1 + self.side.ilog2());
        let big_endian = |at: usize| [self.get(first_row + (at >> bits), at % (1 << bits)).swap_bytes()];
        hash_words(backend, SHARE.prefix(), &mut leaves, big_endian);
        leaves
    }
}

#[inline]
fn upper_symbol(blob: &[u8], side: usize, right: &Extension, [row, column]: [usize; 2]) -> u64 {
    match column.checked_sub(side) {
        Some(place) => right.symbol(row, place),
        None => data_square::symbol(blob, row * side + column),
    }
}

/// Pairs each node with the one `apart` after it, until `count` are left. With 1 that reduces rows, and with a row's length, columns.
fn reduce(backend: Backend, nodes: &[Digest], apart: usize, count: usize) -> Vec<Digest> {
    if nodes.len() == count {
        return nodes.to_vec();
    }
    let mut parents = vec![[0; 32]; nodes.len() / 2];
    MERKLE.hash_pairs(backend, &mut parents, |at| {
        let left = 2 * at - (at & (apart - 1));
        [&nodes[left], &nodes[left + apart]]
    });
    reduce(backend, &parents, apart, count)
}

/// Every level of the tree over these leaves' hashes, which are a power of two.
fn tree(backend: Backend, leaves: Vec<Digest>) -> Vec<Vec<Digest>> {
    let above = backend.levels(MERKLE, &leaves);
    [leaves].into_iter().chain(above).collect()
}

fn path(tree: &[Vec<Digest>], leaf: usize) -> Vec<Digest> {
    tree.iter().enumerate().filter_map(|(level, nodes)| nodes.get((leaf >> level) ^ 1).copied()).collect()
}

impl<'a> DataSquare<'a> {
    /// Extends the blob and hashes it, on every thread of the current rayon pool.
    pub fn new(backend: Backend, blob: &'a [u8]) -> Result<Self, BlobTooLong> {
        let symbols = Symbols::new(blob, data_square::side(blob.len())?);
        let (width, band) = (2 * symbols.side, BAND_ROWS.min(2 * symbols.side));
        let hash_band = |first_row: usize| {
            let leaves = symbols.leaves(backend, first_row, band);
            (reduce(backend, &leaves, 1, band), reduce(backend, &leaves, width, width))
        };
        // A band gives its rows' roots, and a node of each column's tree. Two neighbours give the same for twice the rows.
        let (row_roots, column_roots) =
            combine(0..width, band, &hash_band, &|(upper_roots, upper), (lower_roots, lower)| {
                ([upper_roots, lower_roots].concat(), reduce(backend, &[upper, lower].concat(), width, width))
            });

        let lines = [(Axis::Row, &row_roots), (Axis::Column, &column_roots)];
        let leaves = lines
            .into_iter()
            .flat_map(|(axis, roots)| (0..).zip(roots).map(move |(index, root)| axis_leaf(axis, index, root)));
        Ok(Self { axis_tree: tree(backend, leaves.collect()), backend, symbols, row_roots, column_roots })
    }

    /// What a Pulse's header holds.
    pub fn data_root(&self) -> Digest {
        data_square::data_root(self.k(), &self.axis_tree[self.axis_tree.len() - 1][0])
    }

    /// The side of the square before it was extended.
    pub fn k(&self) -> usize {
        self.symbols.side
    }

    /// The root of each of the `2k` rows.
    pub fn row_roots(&self) -> &[Digest] {
        &self.row_roots
    }

    /// The root of each of the `2k` columns.
    pub fn column_roots(&self) -> &[Digest] {
        &self.column_roots
    }

    /// A share with its paths, if the square has that place. This hashes its row again.
    pub fn share(&self, row: usize, column: usize) -> Option<ShareCheck> {
        (row.max(column) < 2 * self.k()).then(|| ShareCheck {
            claim: ShareClaim {
                data_root: self.data_root(),
                k: self.k() as u32,
                row: row as u32,
                column: column as u32,
                symbol: self.symbols.get(row, column),
            },
            path: path(&tree(self.backend, self.symbols.leaves(self.backend, row, 1)), column),
            axis_path: path(&self.axis_tree, row),
        })
    }
}

/// Makes a value for each band of the rows, and merges them in a balanced tree, in parallel.
fn combine<T: Send>(
    rows: std::ops::Range<usize>,
    band: usize,
    make: &(impl Fn(usize) -> T + Sync),
    merge: &(impl Fn(T, T) -> T + Sync),
) -> T {
    if rows.len() == band {
        return make(rows.start);
    }
    let middle = rows.start + rows.len() / 2;
    let (upper, lower) = parallel::join(
        || combine(rows.start..middle, band, make, merge),
        || combine(middle..rows.end, band, make, merge),
    );
    merge(upper, lower)
}
