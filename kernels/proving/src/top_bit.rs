//! The leading coefficient of the round that binds a lane's top index bit.
//!
//! That alone needs a third of [the grid](crate::grid). Once the five lower bits are bound, it is a sum of a few products in the
//! field for each row, which costs about half as much.

use proofhouse_kernels::binary::packed::{Field, ZERO_TILE};
use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_kernels::dispatch_binary;
use proofhouse_kernels::simd::Tile;

use crate::form_tables::FormTables;
use crate::states::BLOCK_ROWS;
use crate::threads::share_out;
use crate::{Quadratic, States};

/// `Σ_row eq(point, row) · Σ left · right`, over the quadratic's products, of the lanes at `z = (bound, ∞)`.
pub(crate) fn leading(states: &States, quadratic: &Quadratic, bound: &[Gf192], point: &[Gf192]) -> Gf192 {
    let quadratic = Quadratic { linear: Vec::new(), products: quadratic.products.clone() };
    let (bit_weights, width) = (eq_table(bound), quadratic.forms().count());
    let (within, across) = point.split_at(BLOCK_ROWS.ilog2() as usize);
    let (within, across) = (eq_table(within), eq_table(across));
    let sums = share_out(states.blocks().iter().zip(&across), |blocks| {
        dispatch_binary!(states.backend, |simd| {
            let mut forms = FormTables::<_, 4>::new(simd, &quadratic, &bit_weights);
            let within = Vec::from_iter(within.chunks(8).map(|weights| simd.pack(weights)));
            let (mut tables, mut by_row) = (vec![ZERO_TILE; width * BLOCK_ROWS / 8], [ZERO_TILE; BLOCK_ROWS / 8]);
            let (mut blocks, mut sum) = (blocks.peekable(), Gf192::ZERO);
            while let Some((block, &weight)) = blocks.next() {
                forms.load_folded(simd, block);
                forms.write(simd, &mut tables, [blocks.peek().map_or(&[], |(next, _)| next.as_flattened()), &[]]);
                for (tiles, to) in tables.chunks_exact(width).zip(&mut by_row) {
                    sum_products(simd, tiles[1..].as_chunks().0, to);
                }
                sum += weight * simd.dot(&by_row, &within);
            }
            sum
        })
    });
    sums.into_iter().sum()
}

#[inline(always)]
fn sum_products<S: Field>(simd: S, factors: &[[Tile; 2]], to: &mut Tile) {
    for at in simd.offsets() {
        let mut sum = simd.empty_sum();
        for [left, right] in factors {
            simd.add_product(&mut sum, simd.read(left, at), simd.read(right, at));
        }
        simd.write(to, at, simd.reduce(sum));
    }
}
