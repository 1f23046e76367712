//! WHIR's tables of weights and values, which stay on the device through all its rounds.

use proofhouse_kernels::binary::Gf192;
use proofhouse_proving_kernels::{Code, Oracle, Query, Respond, WhirTables};

use super::codewords::{self, TreeOnDevice};
use super::launch::{Queued, words_of};
use super::layout::{ELEMENT, LINE, WARP, stride_for};
use super::passes::{Evaluate, FoldColumns, MixWeights, Planes, Queries, SpreadValues, TabulateEq, TabulateQueries};
use super::session::Session;
use super::tables::{self, Sumcheck, Tables};
use super::tabulate::BitWeights;

const STEP: &str = "opening";
/// More than any codeword has.
const MAX_QUERIES: usize = 256;

/// The scratch words for the tables of a commitment that has these codes, and for all its codewords but the first.
pub(super) fn words(codes: &[Code]) -> usize {
    let Some((first, later)) = codes.split_first() else { return 0 };
    let tree = |&code: &Code| 2 * code.width * stride_for(code.height) + LINE + codewords::words(code, 2 * code.width);
    let queries = ELEMENT * MAX_QUERIES * (2 << first.height.ilog2().div_ceil(2)) + LINE;
    tables::words(2, first.height) + (later.iter().map(tree).sum::<usize>() + queries).max(ELEMENT * first.height)
}

pub(super) struct WhirOnDevice<'a, 'b> {
    session: &'a Session<'b>,
    /// It has one term.
    sumcheck: Sumcheck,
}

impl<'a, 'b> WhirOnDevice<'a, 'b> {
    /// As [`WordPasses::whir_tables`](proofhouse_proving_kernels::WordPasses::whir_tables), with a weight for each column
    /// that has words.
    pub fn new(session: &'a Session<'b>, words: Planes, rows: &[Gf192], images: &[Gf192], columns: &[Gf192]) -> Self {
        let entries = 1 << rows.len();
        let tables = session.reserve(|free| Tables::new(2, entries, free));
        let table = session.free.get().planes(ELEMENT, entries);
        session.launch(STEP, 0, |launch| {
            TabulateEq { table: table.elements(), first: 0, eq: launch.eq(rows, entries) }.queue(entries, launch);
            launch.weigh_records(tables.planes, table, &[BitWeights::of_record(images)]);
            FoldColumns { words, columns: columns.len(), weights: launch.elements(columns), tables: tables.planes }
                .queue(entries, launch);
        });
        Self { session, sumcheck: Sumcheck::new(vec![tables]) }
    }
}

impl<'a> WhirTables<'a> for WhirOnDevice<'a, '_> {
    fn commit(&self, code: Code) -> Box<dyn Oracle + 'a> {
        let Tables { planes: tables, entries, .. } = self.sumcheck.terms[0];
        let message = self.session.reserve(|free| free.planes(2 * code.width, code.height));
        assert_eq!(ELEMENT * entries, message.width * code.height, "the values fill the message");
        self.session.launch(STEP, 0, |launch| SpreadValues { tables, message }.queue(entries, launch));
        Box::new(TreeOnDevice::new(self.session, message, code))
    }

    fn values(&self) -> Vec<Gf192> {
        let Tables { planes, entries, .. } = self.sumcheck.terms[0];
        self.session.fetch_table(STEP, planes.part(ELEMENT, ELEMENT), entries)
    }

    fn evaluate(&self, point: &[Gf192]) -> Gf192 {
        let Tables { planes: tables, entries, .. } = self.sumcheck.terms[0];
        let sums = self.session.sums(STEP, 1, |launch| {
            Evaluate { tables, entries, eq: launch.eq(point, entries) }.queue(entries.next_multiple_of(WARP), launch);
        });
        sums[0]
    }

    fn mix(&mut self, factor: Gf192, sample: Option<(Gf192, &[Gf192])>, queries: &[Query]) {
        let Tables { planes: tables, entries, .. } = self.sumcheck.terms[0];
        let (variables, count, mut points) = (entries.ilog2() as usize, queries.len(), Vec::new());
        for Query { factor, point } in queries {
            assert_eq!(point.len(), variables, "a query has a weight for each entry");
            points.extend([Gf192::ONE, *factor].into_iter().flat_map(words_of));
            points.extend(point.iter().flat_map(|&coordinate| words_of(coordinate).into_iter().take(2)));
        }
        let (low_bits, high_bits, no_point) = (variables.div_ceil(2), variables / 2, vec![Gf192::ZERO; variables]);
        let threads = count * ((1 << low_bits) + (1 << high_bits));
        let queries = Queries { tables: self.session.free.get().planes(ELEMENT, threads), count, low_bits, high_bits };
        let (sample_factor, point) = sample.unwrap_or((Gf192::ZERO, &no_point));
        self.session.launch(STEP, 0, |launch| {
            TabulateQueries { queries, points: launch.words(&points) }.queue(threads, launch);
            let (factor, sample) = (launch.elements(&[factor]), launch.scaled_eq(sample_factor, point, entries));
            MixWeights { tables, factor, sample, queries }.queue(entries, launch);
        });
    }

    fn bind(&mut self, variables: usize, respond: Respond<'_>) {
        for _ in 0..variables {
            let round = self.session.sums(STEP, 2, |launch| self.sumcheck.product_round(launch));
            self.sumcheck.bind(respond([round[0], round[1]]));
        }
        self.session.launch(STEP, 0, |launch| self.sumcheck.fold(launch));
    }
}
