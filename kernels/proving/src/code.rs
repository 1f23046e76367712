//! Committing to a matrix: Reed–Solomon on each column, and a Merkle tree over the codeword's rows.
//!
//! The codeword is never stored. It is made and hashed a block at a time, and the few rows that are opened are made again.

use proofhouse_kernels::Backend;
use rayon::prelude::*;

use crate::row_hashes::{Hash, hash_rows};
use crate::transform::{Fill, Transform};

/// The levels of a tree that are hashed again when it is opened, and so are not kept.
const DROPPED_LEVELS: usize = 3;
/// The rows or nodes that are hashed as one task.
const ROWS_PER_TASK: usize = 512;
/// A block of more words is shared among the threads. Smaller ones each go to one thread.
const SHARED_WORDS: usize = 1 << 18;

/// What a tree's hashes start with.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each is named for what it hashes")]
pub struct Tags {
    pub row: u64,
    pub node: u64,
}

/// The shape of a matrix, whose columns are multilinear polynomials in the subspace polynomials of a Cantor basis.
#[derive(Clone, Copy)]
pub struct Code {
    /// The tags of its tree.
    pub tags: Tags,
    /// A power of two, at least 8.
    pub height: usize,
    /// The words of a row, a multiple of 8.
    pub width: usize,
    /// Log₂ of how many times as tall the codeword is.
    pub log_inv_rate: usize,
}

/// A matrix with its entries.
pub(crate) struct Encoder<'a> {
    pub backend: Backend,
    pub code: Code,
    /// Gives the first `stored` words of its rows.
    pub fill: Fill<'a>,
    /// A multiple of 8. The columns from this one on are zero, and cost nothing to encode.
    pub stored: usize,
}

/// The upper levels of a Merkle tree, the root last.
pub(crate) struct Tree(Vec<Vec<Hash>>);

/// A row of a codeword.
pub struct Opened {
    /// Its words.
    pub words: Vec<u64>,
    /// Its path, leaf upward.
    pub siblings: Vec<Hash>,
}

impl Encoder<'_> {
    /// Encodes the matrix, and grows the tree.
    pub fn commit(&self) -> Tree {
        let blocks = Vec::from_iter(0..1 << self.code.log_inv_rate);
        let bottom = self.for_blocks(&blocks, None, |_, words| {
            let tasks = words.par_chunks(ROWS_PER_TASK * self.stored);
            tasks.flat_map_iter(|words| self.lowest_levels(words).swap_remove(DROPPED_LEVELS)).collect()
        });
        let above = |level: &Vec<Hash>| {
            let parents = level.par_chunks(ROWS_PER_TASK).flat_map_iter(|nodes| self.parents(nodes));
            (level.len() > 1).then(|| parents.collect())
        };
        Tree(std::iter::successors(Some(bottom), above).collect())
    }

    /// What `read` makes of each of these blocks of the codeword, in order.
    fn for_blocks<T: Send>(
        &self,
        blocks: &[usize],
        wanted: Option<&[usize]>,
        read: impl Fn(usize, &[u64]) -> Vec<T> + Sync,
    ) -> Vec<T> {
        let (transform, words) = (Transform::new(self.backend, self.stored), self.code.height * self.stored);
        let per_task = if words > SHARED_WORDS { usize::MAX } else { SHARED_WORDS / words };
        let task = |blocks: &[usize]| {
            let mut lines = vec![[0; 8]; words / 8];
            let encode = |&block: &usize| {
                transform.encode(&mut lines, block, self.fill, wanted);
                read(block, lines.as_flattened())
            };
            Vec::from_iter(blocks.iter().flat_map(encode))
        };
        blocks.par_chunks(per_task).flat_map_iter(task).collect()
    }

    /// The hashes of these rows, and the levels above them up to the first that is kept.
    fn lowest_levels(&self, words: &[u64]) -> Vec<Vec<Hash>> {
        let mut levels = vec![hash_rows(self.backend, self.code.tags.row, words, self.stored, self.code.width)];
        for level in 0..DROPPED_LEVELS {
            levels.push(self.parents(&levels[level]));
        }
        levels
    }

    fn parents(&self, nodes: &[Hash]) -> Vec<Hash> {
        hash_rows(self.backend, self.code.tags.node, nodes.as_flattened(), 8, 8)
    }
}

impl Tree {
    /// The commitment.
    pub fn root(&self) -> Hash {
        self.0[self.0.len() - 1][0]
    }

    /// These rows of the codeword that the tree was grown from.
    pub fn open(&self, encoder: &Encoder<'_>, rows: &[usize]) -> Vec<Opened> {
        let mut blocks = Vec::from_iter(rows.iter().map(|row| row / encoder.code.height));
        blocks.sort_unstable();
        blocks.dedup();
        let mut opened = encoder.for_blocks(&blocks, Some(rows), |block, words| {
            let own = rows.iter().enumerate().filter(|&(_, row)| row / encoder.code.height == block);
            own.map(|(query, &row)| (query, self.open_row(encoder, words, row))).collect()
        });
        opened.sort_by_key(|&(query, _)| query);
        opened.into_iter().map(|(_, opened)| opened).collect()
    }

    fn open_row(&self, encoder: &Encoder<'_>, block: &[u64], row: usize) -> Opened {
        let within = row % (1 << DROPPED_LEVELS);
        let subtree =
            &block[(row % encoder.code.height - within) * encoder.stored..][..encoder.stored << DROPPED_LEVELS];
        let mut words = subtree[within * encoder.stored..][..encoder.stored].to_vec();
        words.resize(encoder.code.width, 0);

        let sibling =
            |index: usize| move |(level, nodes): (usize, &Vec<Hash>)| nodes.get((index >> level) ^ 1).copied();
        let lowest = encoder.lowest_levels(subtree);
        let lower = lowest.iter().enumerate().filter_map(sibling(within));
        let upper = self.0.iter().enumerate().filter_map(sibling(row >> DROPPED_LEVELS));
        Opened { words, siblings: lower.chain(upper).collect() }
    }
}

#[cfg(test)]
mod tests {
    use proofhouse_kernels::binary::{CANTOR_BASIS, Gf192};
    use proofhouse_kernels::keccak::turbo;
    use rand::prelude::*;

    use super::*;

    fn hash(tag: u64, words: &[u64]) -> Hash {
        words[4..].chunks(15).fold(words.as_chunks().0[0], |chain, fresh| {
            turbo::hash(&[&[tag], &chain[..], fresh, &[0; 15]].concat().as_chunks().0[0])
        })
    }

    /// A column's extension at the subspace polynomials of a row's point. On a Cantor basis, each of those is `x² + x` of
    /// the one before.
    fn evaluate(column: impl Iterator<Item = u64>, row: usize) -> u64 {
        let mut point: Gf192 = (0..32).filter(|bit| row >> bit & 1 == 1).map(|bit| CANTOR_BASIS[bit].into()).sum();
        let mut sums = Vec::from_iter(column.map(Gf192::from));
        while sums.len() > 1 {
            sums = sums.chunks(2).map(|pair| point.between(pair[0], pair[1])).collect();
            point += point * point;
        }
        sums[0].0[0]
    }

    #[test]
    fn an_opened_row_is_each_columns_polynomial_at_its_point_with_a_path_to_the_root() {
        let mut rng = StdRng::seed_from_u64(1);
        for (height, stored, width, log_inv_rate) in [(8, 8, 32, 9), (256, 24, 32, 0), (1 << 14, 48, 48, 1)] {
            let message: Vec<u64> = (0..height * stored).map(|_| rng.random()).collect();
            let fill = |row: usize, words: &mut [u64]| words.copy_from_slice(&message[row * stored..][..words.len()]);
            let rows = Vec::from_iter((0..6).map(|_| rng.random_range(0..height << log_inv_rate)));
            for backend in Backend::available() {
                let tags = Tags { row: 1, node: 2 };
                let encoder =
                    Encoder { backend, code: Code { tags, height, width, log_inv_rate }, fill: &fill, stored };
                let tree = encoder.commit();
                for (&row, Opened { words, siblings }) in rows.iter().zip(tree.open(&encoder, &rows)) {
                    let column = rng.random_range(0..stored);
                    assert_eq!(words[column], evaluate(message[column..].iter().step_by(stored).copied(), row));
                    let root = siblings.iter().enumerate().fold(hash(1, &words), |node, (level, &sibling)| {
                        hash(2, if row >> level & 1 == 0 { [node, sibling] } else { [sibling, node] }.as_flattened())
                    });
                    assert_eq!(root, tree.root(), "{backend}");
                }
            }
        }
    }
}
