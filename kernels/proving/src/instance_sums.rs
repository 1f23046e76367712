//! A weighted sum of wires, for each instance of a sheet.

use crate::prefetch::prefetch_part;
use crate::transpose::transpose_bits;
use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::binary::packed::{Field, ZERO_SUMS};
use proofhouse_kernels::simd::{Line, Sums};

pub(crate) struct InstanceSums {
    /// Instance `8j + i` is sum `j` of part `i`.
    parts: [Sums; 8],
    /// Room for each part's planes, which would otherwise be cleared for every call.
    planes: [[Line; 8]; 8],
}

/// A map for each eight weights.
#[inline(always)]
pub(crate) fn byte_maps<S: Field>(simd: S, weights: &[Gf192]) -> Vec<S::ByteMap> {
    let mut maps = Vec::with_capacity(weights.len().div_ceil(8));
    for weights in weights.chunks(8) {
        maps.push(simd.byte_map(&simd.pack(weights)));
    }
    maps
}

impl InstanceSums {
    pub const ZERO: Self = Self { parts: [ZERO_SUMS; 8], planes: [[Line::ZERO; 8]; 8] };

    /// Adds eight wires for each map, and meanwhile prefetches the `next` lines.
    #[inline(always)]
    pub fn weigh<S: Field>(&mut self, simd: S, maps: &[S::ByteMap], wires: &[Line; 64], next: &[Line]) {
        for (byte, mut wires) in wires.as_chunks::<8>().0[..maps.len()].iter().copied().enumerate() {
            transpose_bits(simd, &mut wires);
            for part in 0..8 {
                self.planes[part][byte] = wires[part];
            }
        }
        for (part, (sums, planes)) in self.parts.iter_mut().zip(&self.planes).enumerate() {
            prefetch_part(simd, next, part, 8);
            simd.weigh(sums, maps, planes);
        }
    }

    /// Adds each sum to its instance's entry, as far as the table goes.
    #[inline(always)]
    pub fn add_to<S: Field>(&self, simd: S, table: &mut [Gf192]) {
        for (part, sums) in self.parts.iter().enumerate() {
            let tiles = simd.tiles(sums);
            for (j, entry) in table.iter_mut().skip(part).step_by(8).enumerate() {
                let [low, middle, high] = &tiles[j / 8];
                *entry += Gf192([low.0[j % 8], middle.0[j % 8], high.0[j % 8]]);
            }
        }
    }
}
