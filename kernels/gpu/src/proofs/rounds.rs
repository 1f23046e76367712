//! What the rounds of every sumcheck share: a fold that is done while summing, and sums that meet in the output.

use proofhouse_kernels::binary::Gf192;

use super::Segment;
use super::launch::{Launch, elements_of};
use super::layout::{BUCKETS, ELEMENT, Planes};

/// About how many threads fill a large GPU. With fewer pairs, a round's products are shared out as well.
const FULL_DEVICE: usize = 1 << 17;

/// Entries that a round reads: as they are, or through the fold at the last round's challenge.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub planes: Planes,
    pub entries: usize,
    /// The challenge, and where the folded entries go.
    pub fold: Option<(Gf192, Planes)>,
}

/// The threads among which each pair's products are shared.
pub(super) fn strands(pairs: usize, products: usize) -> usize {
    FULL_DEVICE.div_ceil(pairs).min(products)
}

impl Launch<'_> {
    /// As `take_source` in `tables.cu` reads it.
    pub fn source(&mut self, Source { planes, entries, fold }: Source) -> &mut Self {
        let (challenge, folded) = fold.unwrap_or_default();
        self.planes(folded).planes(planes).word(entries).elements(&[challenge]).word(fold.is_some().into())
    }
}

impl Segment<'_> {
    /// The two numbers that the passes of `write` add to the output.
    pub(super) fn round(&mut self, step: &'static str, write: impl FnOnce(&mut Launch<'_>)) -> [Gf192; 2] {
        const WORDS: usize = 2 * ELEMENT * BUCKETS;
        let buckets = self.launch(step, WORDS, |launch| write(launch.pass("clear_output", WORDS)));
        let words = buckets.chunks(BUCKETS).map(|plane| plane.iter().fold(0, |sum, word| sum ^ word));
        elements_of(&words.collect::<Vec<_>>()).try_into().expect("there are two")
    }
}
