//! The values of a [`Quadratic`]'s forms at each row of a block, made straight from the rows' bits.

use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::binary::packed::{Field, ZERO_SUMS, tile};
use proofhouse_kernels::simd::{Line, Tile};

use crate::Quadratic;
use crate::prefetch::prefetch_part;
use crate::states::{BLOCK_ROWS, Block};

/// Makes tables whose entries are weighted sums of `BYTES` bytes of each lane: half a row's, one row's, or two adjacent rows'.
pub(crate) struct FormTables<'a, S: Field, const BYTES: usize> {
    quadratic: &'a Quadratic,
    /// For each term of each form, a map for each byte.
    maps: Vec<S::ByteMap>,
    /// For each run of 64 entries and each lane, a line for each byte.
    planes: Vec<[[Line; BYTES]; 25]>,
}

impl<'a, S: Field, const BYTES: usize> FormTables<'a, S, BYTES> {
    const RUNS: usize = BLOCK_ROWS / 64 / BYTES.div_ceil(8);

    #[inline(always)]
    pub fn new(simd: S, quadratic: &'a Quadratic, bit_weights: &[Gf192]) -> Self {
        let bytes: Vec<Tile> = bit_weights.chunks(8).map(tile).collect();
        let mut maps = Vec::new();
        for &(_, coefficient) in quadratic.forms().flatten() {
            for weights in &bytes {
                maps.push(simd.scaled_map(weights, coefficient));
            }
        }
        Self { quadratic, maps, planes: vec![[[Line::ZERO; BYTES]; 25]; Self::RUNS] }
    }

    /// Takes whole rows, alone or in pairs.
    #[inline(always)]
    pub fn load(&mut self, simd: S, block: &Block) {
        for (planes, octets) in self.planes.iter_mut().zip(block.as_chunks::<BYTES>().0) {
            for lane in 0..25 {
                let mut lines = [Line::ZERO; BYTES];
                for index in 0..BYTES {
                    lines[index] = octets[index][lane];
                }
                let lines = simd.unzip_words_by_byte(lines);
                planes[lane] = if BYTES == 16 { simd.unzip(lines) } else { lines };
            }
        }
    }

    /// Writes a tile of each table for the first eight entries, then for the next eight, and so on. Meanwhile it prefetches
    /// what the `next` block will read and write.
    #[inline(always)]
    pub fn write(&self, simd: S, tables: &mut [Tile], next: [&[Line]; 2]) {
        let width = tables.len() / (8 * Self::RUNS);
        let mut ahead = next.map(|lines| lines.chunks(lines.len().div_ceil(width * Self::RUNS).max(1)));
        let mut rest = self.maps.as_slice();
        for (table, form) in self.quadratic.forms().enumerate() {
            let maps;
            (maps, rest) = rest.split_at(form.len() * BYTES);
            for (run, planes) in self.planes.iter().enumerate() {
                for lines in &mut ahead {
                    prefetch_part(simd, lines.next().unwrap_or_default(), 0, 1);
                }
                let mut sums = ZERO_SUMS;
                for (&(lane, _), maps) in form.iter().zip(maps.as_chunks::<BYTES>().0) {
                    simd.weigh(&mut sums, maps, &planes[lane]);
                }
                for limb in 0..3 {
                    let lines = simd.limbs(&sums, limb);
                    for index in 0..8 {
                        tables[(8 * run + index) * width + table][limb] = lines[index];
                    }
                }
            }
        }
    }
}

impl<S: Field> FormTables<'_, S, 4> {
    /// Takes the sum of each lane's two halves.
    #[inline(always)]
    pub fn load_folded(&mut self, simd: S, block: &Block) {
        for (planes, octets) in self.planes.iter_mut().zip(block.as_chunks::<8>().0) {
            for lane in 0..25 {
                let mut lines = [Line::ZERO; 8];
                for index in 0..8 {
                    for at in simd.offsets() {
                        let words = simd.load(&octets[index][lane], at);
                        simd.store(&mut lines[index], at, simd.xor(words, simd.shr(words, 32)));
                    }
                }
                planes[lane].copy_from_slice(&simd.unzip_words_by_byte(lines)[..4]);
            }
        }
    }
}
