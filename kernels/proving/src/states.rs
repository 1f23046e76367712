//! Many Keccak states, stepped forwards once and then backwards a step at a time.

use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::binary::packed::{Field, ZERO_SUMS, tile};
use proofhouse_kernels::keccak::permutation::{Octet, last_rounds, load, store};
use proofhouse_kernels::simd::{Binary, Line, Simd};
use proofhouse_kernels::{Backend, dispatch, dispatch_binary};
use rayon::prelude::*;

use crate::threads::share_out;

/// The rows that every pass takes at a time. A count of rows is a multiple of this.
pub const BLOCK_ROWS: usize = 512;

pub(crate) type Block = [Octet; BLOCK_ROWS / 8];

/// One Keccak state for each row.
///
/// A round is invertible, so the passes recompute each layer from the one after it, and 200 bytes a row hold them all.
pub struct States {
    pub(crate) backend: Backend,
    pub(crate) octets: Vec<Octet>,
}

impl States {
    /// `rows` states of zeros, a multiple of [`BLOCK_ROWS`].
    pub fn zeros(backend: Backend, rows: usize) -> Self {
        assert!(rows > 0 && rows.is_multiple_of(BLOCK_ROWS), "{rows} rows are not whole blocks");
        let mut octets = Vec::new();
        rayon::iter::repeat_n([Line::ZERO; 25], rows / 8).collect_into_vec(&mut octets);
        Self { backend, octets }
    }

    /// Sets the first lanes of a row.
    pub fn set(&mut self, row: usize, lanes: &[u64]) {
        self.octets[row / 8].iter_mut().zip(lanes).for_each(|(line, &lane)| line.0[row % 8] = lane);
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

    /// Applies the last `rounds` of Keccak-f to every state.
    pub fn permute(&mut self, rounds: usize) {
        let backend = self.backend;
        self.octets.par_chunks_mut(BLOCK_ROWS / 8).for_each(|block| {
            dispatch!(backend, |simd| for octet in block {
                for at in simd.offsets() {
                    let mut state = load(simd, octet, at);
                    last_rounds(simd, &mut state, rounds);
                    store(simd, octet, at, &state);
                }
            });
        });
    }

    /// For each row, `Σ_lane lanes[lane] Σ_z bits[z]·(bit z of that lane)`.
    pub fn weigh_rows(&self, lanes: &[Gf192], bits: &[Gf192]) -> Vec<Gf192> {
        let mut table = vec![Gf192::ZERO; self.rows()];
        let read = Vec::from_iter((0..lanes.len()).filter(|&lane| lanes[lane] != Gf192::ZERO));
        share_out(self.blocks().iter().zip(table.chunks_mut(BLOCK_ROWS)), |blocks| {
            dispatch_binary!(self.backend, |simd| {
                let (mut maps, mut planes) = (Vec::new(), vec![[Line::ZERO; 8]; read.len()]);
                for &lane in &read {
                    for byte in bits.chunks(8) {
                        maps.push(simd.scaled_map(&tile(byte), lanes[lane]));
                    }
                }
                for (block, table) in blocks {
                    for (octets, table) in block.chunks(8).zip(table.chunks_mut(64)) {
                        for (planes, &lane) in planes.iter_mut().zip(&read) {
                            for index in 0..8 {
                                planes[index] = octets[index][lane];
                            }
                            *planes = simd.unzip_words_by_byte(*planes);
                        }
                        let mut sums = ZERO_SUMS;
                        simd.weigh(&mut sums, &maps, planes.as_flattened());
                        for (tile, table) in simd.tiles(&sums).iter().zip(table.chunks_mut(8)) {
                            simd.unpack(tile, table);
                        }
                    }
                }
            });
        });
        table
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
