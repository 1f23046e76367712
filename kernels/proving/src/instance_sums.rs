//! A weighted sum of wires, for each instance of a sheet.

use crate::transpose::transpose_bits;
use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::binary::packed::{Field, ZERO_SUMS, tile};
use proofhouse_kernels::simd::{Line, Sums};

/// Instance `8j + i` is sum `j` of part `i`.
pub(crate) struct InstanceSums([Sums; 8]);

/// A map for each eight weights.
#[inline(always)]
pub(crate) fn byte_maps<S: Field>(simd: S, weights: &[Gf192]) -> Vec<S::ByteMap> {
    let mut maps = Vec::with_capacity(weights.len().div_ceil(8));
    for weights in weights.chunks(8) {
        maps.push(simd.byte_map(&tile(weights)));
    }
    maps
}

impl InstanceSums {
    pub const ZERO: Self = Self([ZERO_SUMS; 8]);

    /// Adds eight wires for each map.
    #[inline(always)]
    pub fn weigh<S: Field>(&mut self, simd: S, maps: &[S::ByteMap], wires: &[Line; 64]) {
        let mut planes = [[Line::ZERO; 8]; 8];
        for (byte, mut wires) in wires.as_chunks::<8>().0[..maps.len()].iter().copied().enumerate() {
            transpose_bits(simd, &mut wires);
            for part in 0..8 {
                planes[part][byte] = wires[part];
            }
        }
        for (sums, planes) in self.0.iter_mut().zip(&planes) {
            simd.weigh(sums, maps, planes);
        }
    }

    /// Adds each sum to its instance's entry, as far as the table goes.
    #[inline(always)]
    pub fn add_to<S: Field>(&self, simd: S, table: &mut [Gf192]) {
        for (part, sums) in self.0.iter().enumerate() {
            let tiles = simd.tiles(sums);
            for (j, entry) in table.iter_mut().skip(part).step_by(8).enumerate() {
                let [low, middle, high] = &tiles[j / 8];
                *entry += Gf192([low.0[j % 8], middle.0[j % 8], high.0[j % 8]]);
            }
        }
    }
}
