//! WHIR's tables of weights and values, which stay on the device through all its rounds.

use proofhouse_kernels::binary::Gf192;
use proofhouse_proving_kernels::{Code, Oracle, QueryWeights, Respond, WhirTables};

use super::codewords::{self, TreeOnDevice};
use super::launch::{Queued, words_of};
use super::layout::{ELEMENT, LINE, WARP, stride_for};
use super::passes::{Evaluate, FoldColumns, MixWeights, Planes, SpreadValues, TabulateEq};
use super::session::Session;
use super::tables::{self, Tables};
use super::tabulate::BitWeights;

const STEP: &str = "opening";

/// The scratch words for the tables of a commitment that has these codes, and for all its codewords but the first.
pub(super) fn words(codes: &[Code]) -> usize {
    let Some((first, later)) = codes.split_first() else { return 0 };
    let tree = |&code: &Code| 2 * code.width * stride_for(code.height) + LINE + codewords::words(code, 2 * code.width);
    tables::words(2, first.height) + later.iter().map(tree).sum::<usize>().max(ELEMENT * first.height)
}

pub(super) struct WhirOnDevice<'a, 'b> {
    session: &'a Session<'b>,
    tables: Tables,
}

impl<'a, 'b> WhirOnDevice<'a, 'b> {
    /// As [`WordPasses::whir_tables`](proofhouse_proving_kernels::WordPasses::whir_tables), with a weight for each column
    /// that has words.
    pub fn new(session: &'a Session<'b>, words: Planes, rows: &[Gf192], images: &[Gf192], columns: &[Gf192]) -> Self {
        let entries = 1 << rows.len();
        let tables = session.reserve(|free| Tables::new(2, entries, free));
        let table = session.free.get().planes(ELEMENT, entries);
        session.launch(STEP, 0, |launch| {
            TabulateEq { table, eq: launch.eq(rows, entries) }.queue(entries, launch);
            launch.weigh_records(tables.planes, table, &[BitWeights::of_record(images)]);
            FoldColumns { words, columns: columns.len(), weights: launch.elements(columns), tables: tables.planes }
                .queue(entries, launch);
        });
        Self { session, tables }
    }
}

impl<'a> WhirTables<'a> for WhirOnDevice<'a, '_> {
    fn commit(&self, code: Code) -> Box<dyn Oracle + 'a> {
        let Tables { planes: tables, entries, .. } = self.tables;
        let message = self.session.reserve(|free| free.planes(2 * code.width, code.height));
        assert_eq!(ELEMENT * entries, message.width * code.height, "the values fill the message");
        self.session.launch(STEP, 0, |launch| SpreadValues { tables, message }.queue(entries, launch));
        Box::new(TreeOnDevice::new(self.session, message, code))
    }

    fn values(&self) -> Vec<Gf192> {
        self.session.fetch_table(STEP, self.tables.planes.part(ELEMENT, ELEMENT), self.tables.entries)
    }

    fn evaluate(&self, point: &[Gf192]) -> Gf192 {
        let Tables { planes: tables, entries, .. } = self.tables;
        let ([value, _], _) = self.session.round(STEP, 0, |launch| {
            Evaluate { tables, entries, eq: launch.eq(point, entries) }.queue(entries.next_multiple_of(WARP), launch);
        });
        value
    }

    fn mix(&mut self, factor: Gf192, sample: Option<(Gf192, &[Gf192])>, queries: &[QueryWeights]) {
        let Tables { planes: tables, entries, .. } = self.tables;
        let (lows, no_point) = (queries[0].low.len(), vec![Gf192::ZERO; entries.ilog2() as usize]);
        let (sample_factor, point) = sample.unwrap_or((Gf192::ZERO, &no_point));
        self.session.launch(STEP, 0, |launch| {
            let mut words = Vec::new();
            for QueryWeights { low, high } in queries {
                assert!(low.len() == lows && lows * high.len() == entries, "a query has a weight for each entry");
                words.extend(bytemuck::cast_slice::<_, u32>(low));
                words.extend(high.iter().copied().flat_map(words_of));
            }
            let (factor, sample) = (launch.elements(&[factor]), launch.scaled_eq(sample_factor, point, entries));
            let (count, query_words) = (queries.len(), words.len() / queries.len());
            MixWeights { tables, factor, sample, queries: launch.words(&words), count, query_words, lows }
                .queue(entries, launch);
        });
    }

    fn bind(&mut self, variables: usize, respond: Respond<'_>) {
        for _ in 0..variables {
            let (round, _) = self.session.round(STEP, 0, |launch| self.tables.sum_product(launch));
            self.tables = self.tables.folded(respond(round));
        }
        self.session.launch(STEP, 0, |launch| self.tables.make(launch));
        self.tables = self.tables.made();
    }
}
