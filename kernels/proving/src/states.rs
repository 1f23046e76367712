//! Many Keccak states, stepped forwards once and then backwards a step at a time.

use parking_lot::Mutex;
use rayon::prelude::*;

use proofhouse_kernels::binary::{BLOCK_ROWS, Gf192, Inputs, Links, Port};
use proofhouse_kernels::dispatch;
use proofhouse_kernels::keccak::permutation::{Octet, permute_octet};
use proofhouse_kernels::simd::Line;
use proofhouse_kernels::{Backend, Digest};

pub(crate) type Block = [Octet; BLOCK_ROWS / 8];

/// One Keccak state for each row.
///
/// A round is invertible, so the passes recompute each layer from the one after it, and 200 bytes a row hold them all.
pub struct States {
    pub(crate) backend: Backend,
    octets: Vec<Octet>,
}

impl States {
    /// `rows` states, a multiple of [`BLOCK_ROWS`]. `fill` gets each block's first row and its states, all zero.
    pub fn new(backend: Backend, rows: usize, fill: impl Fn(usize, &mut [[u8; 200]]) + Sync) -> Self {
        assert!(rows > 0 && rows.is_multiple_of(BLOCK_ROWS), "{rows} rows are not whole blocks");
        let mut octets = Vec::new();
        rayon::iter::repeat_n([Line::ZERO; 25], rows / 8).collect_into_vec(&mut octets);
        let blocks = octets.par_chunks_mut(BLOCK_ROWS / 8).enumerate();
        blocks.for_each_init(
            || vec![[0; 200]; BLOCK_ROWS],
            |states, (index, block)| {
                states.fill([0; 200]);
                fill(index * BLOCK_ROWS, states);
                for (row, state) in states.iter().enumerate() {
                    for (line, bytes) in block[row / 8].iter_mut().zip(state.as_chunks().0) {
                        line.0[row % 8] = u64::from_le_bytes(*bytes);
                    }
                }
            },
        );
        Self { backend, octets }
    }

    /// The input state of every row.
    pub fn of_inputs(backend: Backend, inputs: &Inputs<'_>, cells: &[Digest]) -> Self {
        let mut by_block: Vec<Vec<(&Port, Links)>> = vec![Vec::new(); inputs.rows / BLOCK_ROWS];
        for port in inputs.ports {
            for piece in port.links.iter().flat_map(|run| run.cut_at(BLOCK_ROWS)) {
                by_block[piece.row / BLOCK_ROWS].push((port, piece));
            }
        }
        Self::new(backend, inputs.rows, |first, states| {
            for (rows, constant) in inputs.constants {
                for row in rows.start.max(first)..rows.end.min(first + BLOCK_ROWS) {
                    add(&mut states[row - first], constant);
                }
            }
            for (port, links) in &by_block[first / BLOCK_ROWS] {
                for (row, cell) in links.pairs() {
                    add(&mut states[row - first][port.window.clone()], &cells[cell]);
                }
            }
        })
    }

    /// What its passes run on.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// How many states there are.
    pub fn rows(&self) -> usize {
        8 * self.octets.len()
    }

    /// Lane `lane` of the state of row `row`.
    pub fn lane(&self, row: usize, lane: usize) -> u64 {
        self.octets[row / 8][lane].0[row % 8]
    }

    /// Applies Keccak-f to every state.
    pub fn permute(&mut self) {
        let backend = self.backend;
        self.octets.par_chunks_mut(BLOCK_ROWS / 8).for_each(|block| {
            dispatch!(backend, |simd| for octet in block {
                permute_octet(simd, octet, 8);
            });
        });
    }

    pub(crate) fn blocks(&self) -> &[Block] {
        self.octets.as_chunks().0
    }

    /// Shares the blocks, each with its weight, among the threads, and adds up what they return.
    pub(crate) fn sum_over_blocks(
        &mut self,
        block_weights: &[Gf192],
        pass: impl Fn(Blocks<'_, '_>) -> Vec<Gf192> + Sync,
    ) -> Vec<Gf192> {
        let blocks = self.octets.as_chunks_mut().0;
        assert!(blocks.len() <= block_weights.len(), "the point has too few coordinates for the rows");
        let sums = share_out(blocks.iter_mut().zip(block_weights.iter().copied()), |blocks| pass(blocks));
        sums.into_iter().reduce(|a, b| a.into_iter().zip(b).map(|(a, b)| a + b).collect()).expect("there is a block")
    }
}

/// One thread's blocks, each with its weight.
pub(crate) type Blocks<'a, 'b> = &'a mut dyn Iterator<Item = (&'b mut Block, Gf192)>;

/// Calls `work` once on each thread, with the items that that thread gets to first.
///
/// A pass's accumulators are too large to make for every piece that rayon would cut, and fixed shares would leave a fast
/// core waiting for a slow one.
pub(crate) fn share_out<T, R: Send>(
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(&mut dyn Iterator<Item = T>) -> R + Sync,
) -> Vec<R> {
    let (threads, items) = (rayon::current_num_threads().min(items.len()), Mutex::new(items));
    (0..threads)
        .into_par_iter()
        .with_max_len(1)
        .map(|_| work(&mut std::iter::from_fn(|| items.lock().next())))
        .collect()
}

fn add(to: &mut [u8], bytes: &[u8]) {
    to.iter_mut().zip(bytes).for_each(|(to, byte)| *to ^= byte);
}
