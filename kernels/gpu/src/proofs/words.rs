//! Committed words on the device, with a lane for each column.

use std::ops::Range;

use proofhouse_kernels::binary::Gf192;
use proofhouse_proving_kernels::{
    BLOCK_ROWS, ChipPasses, ChipWords, Code, Hash, Known, Opened, Oracle, WhirTables, Witness, WordPasses,
};

use super::bits::{self, WeightedSum};
use super::chips::ChipsOnDevice;
use super::codewords::{self, TreeOnDevice, planes_for};
use super::launch::elements_of;
use super::layout::{ELEMENT, LINE};
use super::passes::{Committed, WeighWords};
use super::session::{PIECE, Session};
use super::sums::{self, Strided};
use super::whir::WhirOnDevice;
use super::witness;

const STEP: &str = "words";

/// The scratch words that stay for this many committed ones in so many regions, and the most that their passes take besides.
pub(super) fn words([count, regions]: [usize; 2], code: Code) -> [usize; 2] {
    let (planes, rows) = (planes_for(count.div_ceil(code.height)), code.height.max(BLOCK_ROWS));
    let passes = bits::words(planes / 2, rows).max(sums::words(count.min(PIECE / ELEMENT), regions.max(1), count));
    [planes * rows + LINE + codewords::words(code, planes), passes]
}

pub(super) struct WordsOnDevice<'a, 'b> {
    session: &'a Session<'b>,
    words: Committed,
    count: usize,
    tree: TreeOnDevice<'a, 'b>,
}

impl<'a, 'b> WordsOnDevice<'a, 'b> {
    pub fn new(session: &'a Session<'b>, witness: &Witness, code: Code) -> Self {
        let count = witness.count();
        let planes =
            session.reserve(|free| free.planes(planes_for(count.div_ceil(code.height)), code.height.max(BLOCK_ROWS)));
        let words = Committed { planes, row_bits: code.height.ilog2() as usize };
        session.launch(codewords::STEP, 0, |launch| launch.clear([planes]));
        witness.with_known(|known| match known {
            Known::Records(chips, records) => witness::make(session, words, chips, records),
            Known::Words(known) => {
                for (index, column) in known.chunks(code.height).enumerate() {
                    let fill = |first: usize, to: &mut [u32]| {
                        to.copy_from_slice(bytemuck::cast_slice(&column[first..][..to.len() / 2]))
                    };
                    let before_zeros = column.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1);
                    session.send(codewords::STEP, planes.part(2 * index, 2), before_zeros, fill);
                }
            }
        });
        Self { session, words, count, tree: TreeOnDevice::new(session, planes, code) }
    }

    fn columns(&self) -> usize {
        self.count.div_ceil(1 << self.words.row_bits)
    }

    /// Each set's sums in turn.
    fn weigh(&self, sets: &[Strided], weights: &[Gf192], bits: &[Gf192]) -> Vec<Gf192> {
        let total: usize = sets.iter().map(|set| ELEMENT * set.count).sum();
        let terms = sets.iter().map(|set| set.terms).fold(0, usize::max);
        elements_of(&self.session.launch(STEP, total, |launch| {
            let (weights, lane_sums) = (launch.elements(&weights[..terms]), launch.lane_sums(bits));
            let (mut free, mut to) = (self.session.free.get(), 0);
            let passes = |set: &Strided| {
                assert!(set.first + set.count * set.terms <= self.count, "the words exist");
                let ((sums, threads), fetch) = set.passes(weights, &mut free, to);
                to += ELEMENT * set.count;
                ((WeighWords { words: self.words, lane_sums, sums }, threads), fetch)
            };
            let (weigh, fetch): (Vec<_>, Vec<_>) = sets.iter().map(passes).unzip();
            launch.together(weigh);
            launch.together(fetch);
        }))
    }
}

impl Oracle for WordsOnDevice<'_, '_> {
    fn root(&self) -> Hash {
        self.tree.root()
    }

    fn open(&self, rows: &[usize]) -> Vec<Opened> {
        self.tree.open(rows)
    }
}

impl<'a> WordPasses<'a> for WordsOnDevice<'a, '_> {
    fn weigh_regions(&self, regions: &[(Range<usize>, usize)], rows: &[Gf192], bits: &[Gf192]) -> Vec<Gf192> {
        let sets = regions.iter().map(|(range, count)| Strided::columns(range.start, *count, range.len() / count));
        self.weigh(&Vec::from_iter(sets), rows, bits)
    }

    fn weigh_blocks(&self, weights: &[Gf192], bits: &[Gf192]) -> Vec<Gf192> {
        self.weigh(&[Strided::rows(self.count / weights.len(), weights.len())], weights, bits)
    }

    fn column_sums(&self, point: &[Gf192]) -> Vec<[Gf192; 64]> {
        // Short columns are padded to a block. A coordinate of zero gives that padding no weight.
        let mut point = point.to_vec();
        point.resize(self.words.planes.stride.ilog2() as usize, Gf192::ZERO);
        let sums = self.session.launch(STEP, 64 * ELEMENT * self.columns(), |launch| {
            let sum = WeightedSum::new(self.words.planes, self.session.free.get());
            sum.weigh_by_eq(launch, &point).output_bits(launch, self.columns());
        });
        elements_of(&sums).as_chunks().0.to_vec()
    }

    fn whir_tables(&self, rows: &[Gf192], images: &[Gf192; 192], columns: &[Gf192]) -> Box<dyn WhirTables<'a> + 'a> {
        assert_eq!(rows.len(), self.words.row_bits, "the point is over the rows");
        Box::new(WhirOnDevice::new(self.session, self.words.planes, rows, images, &columns[..self.columns()]))
    }

    fn chips<'c>(&'c self, chips: &'c [ChipWords<'c>]) -> Box<dyn ChipPasses + 'c> {
        Box::new(ChipsOnDevice::new(self.session, self.words, chips))
    }
}
