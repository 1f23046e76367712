//! The commitment and its opening. Codewords and tables stay on the device.

use std::collections::VecDeque;

use parking_lot::Mutex;
use proofhouse_kernels::Digest;
use proofhouse_kernels::binary::{Gf192, Links, eq_table};
use proofhouse_proving_kernels::{Code, End, OpeningPasses, Outer, Respond, Table};

use super::codewords::{Codeword, Message};
use super::layout::{ELEMENT, ScratchAllocator};
use super::segment::Segment;
use super::tables::Tables;
use super::tabulate::BitWeights;

const STEP: &str = "opening";

const WEIGHTS: usize = 0;
const VALUES: usize = 1;

pub(super) struct Opening<'a, 'b> {
    segment: &'a Mutex<Segment<'b>>,
    word_variables: usize,
    codewords: VecDeque<Codeword>,
    tables: Tables,
    /// The scratch that is free after the tables and their codewords.
    free: ScratchAllocator,
}

impl<'a, 'b> Opening<'a, 'b> {
    pub fn new(segment: &'a Mutex<Segment<'b>>, word_variables: usize) -> Self {
        Self {
            segment,
            word_variables,
            codewords: VecDeque::new(),
            tables: Tables::default(),
            free: ScratchAllocator::default(),
        }
    }
}

impl OpeningPasses for Opening<'_, '_> {
    fn commit(&mut self, table: Table, code: Code<'_>) -> Digest {
        let segment = &mut *self.segment.lock();
        let (message, free) = match table {
            Table::Words => {
                let records = segment.cells;
                let height = (1 << self.word_variables) / code.width;
                (Message { records, count: segment.cell_count, row_words: 2 * code.width, height }, &mut segment.free)
            }
            Table::Values => {
                let records = self.tables.table(VALUES);
                let count = self.tables.entries;
                (
                    Message { records, count, row_words: ELEMENT * code.width, height: count / code.width },
                    &mut self.free,
                )
            }
        };
        let codeword = self.codewords.push_back_mut(Codeword::new(message, code.log_inv_rate, free));
        segment.commit(message, code.basis, codeword)
    }

    fn open(&mut self, rows: &[usize]) -> (Vec<u64>, Vec<Digest>) {
        self.segment.lock().open(&self.codewords.pop_front().expect("each codeword is opened once"), rows)
    }

    fn sums_by_bit(&mut self, links: Links, point: &[Gf192]) -> Vec<Gf192> {
        self.segment.lock().sums_by_bit(STEP, &[(&[links], point)]).concat()
    }

    fn fold_words(&mut self, end: End, point: &[Gf192]) {
        let segment = &mut *self.segment.lock();
        let weights = eq_table(point);
        let cells = segment.cells;
        let words = 4 * segment.cell_count;
        let variables = self.word_variables - point.len();
        self.free = segment.free;
        self.tables = Tables::new(2, 1 << variables, &mut self.free);
        let (entries_apart, terms_apart, mirrored_bits) =
            if end == End::Lowest { (weights.len(), 1, 0) } else { (1, 1 << variables, variables) };
        segment.launch(STEP, 0, |launch| {
            launch.clear(self.tables.table(WEIGHTS));
            let pass = launch.pass("fold_words", 1 << variables).planes(self.tables.table(VALUES)).planes(cells);
            pass.word(words).word(entries_apart).word(terms_apart).word(mirrored_bits);
            pass.word(weights.len()).elements(&weights);
        });
    }

    fn add_weights(&mut self, tables: &[Outer]) {
        let Some(Outer { low, high }) = tables.first() else { return };
        let segment = &mut *self.segment.lock();
        let fits = |table: &Outer| (table.low.len(), table.high.len()) == (low.len(), high.len());
        assert!(tables.iter().all(fits) && low.len() * high.len() == self.tables.entries, "each has every entry");
        let table_words = 2 * low.len() + ELEMENT * high.len();
        for tables in tables.chunks(segment.piece(table_words)) {
            let limbs = tables.iter().flat_map(|table| table.low.iter().chain(table.high.iter().flat_map(|it| &it.0)));
            let limbs: Vec<u64> = limbs.copied().collect();
            segment.launch(STEP, 0, |launch| {
                let pass = launch.pass("add_outers", self.tables.entries).planes(self.tables.table(WEIGHTS));
                pass.word(low.len()).word(table_words).word(tables.len()).words(bytemuck::cast_slice(&limbs));
            });
        }
    }

    fn map_weights(&mut self, images: &[Gf192; 192]) {
        // A thread reads only the entry that it then writes.
        let weights = self.tables.table(WEIGHTS);
        let weighted_bits = BitWeights::default().with(0, images.iter().copied());
        self.segment.lock().weigh_records(STEP, weights, weights, self.tables.entries, &[weighted_bits]);
    }

    fn rounds(&mut self, variables: usize, respond: Respond<'_>) {
        self.segment.lock().bind(STEP, &mut self.tables, variables, respond);
    }

    fn values_at(&mut self, point: &[Gf192]) -> Vec<Gf192> {
        self.segment.lock().table_at(STEP, self.tables.table(VALUES), self.tables.entries, point, self.free)
    }
}
