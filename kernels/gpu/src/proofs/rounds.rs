//! What all sumcheck rounds share. A round's pass applies the previous round's fold while it sums.

use proofhouse_kernels::binary::Gf192;

use super::launch::Launch;
use super::layout::Planes;

/// About how many threads fill a large GPU. In a round with fewer pairs, each pair's products are split among threads.
const THREADS_TO_FILL_DEVICE: usize = 1 << 17;

/// The entries that a round reads, either directly or by folding them at the previous round's challenge.
#[derive(Clone, Copy)]
pub(super) struct RoundInput {
    pub planes: Planes,
    pub entries: usize,
    /// The challenge, and where the folded entries go.
    pub fold: Option<(Gf192, Planes)>,
}

/// The number of threads that share one pair's products.
pub(super) fn splits(pairs: usize, products: usize) -> usize {
    THREADS_TO_FILL_DEVICE.div_ceil(pairs).min(products)
}

impl Launch<'_> {
    /// As `take_source` in `tables.cu` reads it.
    pub fn source(&mut self, RoundInput { planes, entries, fold }: RoundInput) -> &mut Self {
        let (challenge, folded) = fold.unwrap_or_default();
        self.planes(folded).planes(planes).word(entries).elements(&[challenge]).word(fold.is_some().into())
    }
}
