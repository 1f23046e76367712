//! Committed words on the device, with a lane for each column.

use std::ops::Range;

use proofhouse_kernels::binary::Gf192;
use proofhouse_proving_kernels::{
    BLOCK_ROWS, ChipPasses, ChipWords, Code, Hash, Opened, Oracle, WhirTables, WordPasses,
};

use super::bits::{self, WeightedSum};
use super::chips::ChipsOnDevice;
use super::codewords::{self, TreeOnDevice, planes_for};
use super::launch::{Queued, elements_of};
use super::layout::{ELEMENT, LINE};
use super::passes::{Committed, WeighWords};
use super::session::{PIECE, Session};
use super::sums::{self, Strided};
use super::whir::WhirOnDevice;

const STEP: &str = "words";

/// The scratch words that stay for this many committed ones, and the most that their passes take besides.
pub(super) fn words(count: usize, code: Code) -> [usize; 2] {
    let (planes, rows) = (planes_for(count.div_ceil(code.height)), code.height.max(BLOCK_ROWS));
    let passes = bits::words(planes / 2, rows).max(sums::words(count.min(PIECE / ELEMENT)));
    [planes * rows + LINE + codewords::words(code, planes), passes]
}

pub(super) struct WordsOnDevice<'a, 'b> {
    session: &'a Session<'b>,
    words: Committed,
    count: usize,
    tree: TreeOnDevice<'a, 'b>,
}

impl<'a, 'b> WordsOnDevice<'a, 'b> {
    pub fn new(session: &'a Session<'b>, words: &[u64], code: Code) -> Self {
        let width = planes_for(words.len().div_ceil(code.height));
        let planes = session.reserve(|free| free.planes(width, code.height.max(BLOCK_ROWS)));
        session.launch(codewords::STEP, 0, |launch| launch.clear(planes));
        for (index, column) in words.chunks(code.height).enumerate() {
            let fill = |first: usize, to: &mut [u32]| {
                to.copy_from_slice(bytemuck::cast_slice(&column[first..][..to.len() / 2]))
            };
            session.send(codewords::STEP, planes.part(2 * index, 2), column.len(), fill);
        }
        let (committed, tree) =
            (Committed { planes, row_bits: code.height.ilog2() as usize }, TreeOnDevice::new(session, planes, code));
        Self { session, words: committed, count: words.len(), tree }
    }

    fn columns(&self) -> usize {
        self.count.div_ceil(1 << self.words.row_bits)
    }

    /// Each set's sums in turn.
    fn weigh(&self, sets: &[Strided], weights: &[Gf192], bits: &[Gf192]) -> Vec<Gf192> {
        let total: usize = sets.iter().map(|set| ELEMENT * set.count).sum();
        let terms = sets.iter().map(|set| set.terms).fold(0, usize::max);
        elements_of(&self.session.launch(STEP, total, |launch| {
            let (weights, lane_sums, mut to) = (launch.elements(&weights[..terms]), launch.lane_sums(bits), 0);
            for set in sets {
                assert!(set.first + set.count * set.terms <= self.count, "the words exist");
                set.output(launch, (weights, self.session.free.get()), to, |sums, threads, launch| {
                    WeighWords { words: self.words, lane_sums, sums }.queue(threads, launch);
                });
                to += ELEMENT * set.count;
            }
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
