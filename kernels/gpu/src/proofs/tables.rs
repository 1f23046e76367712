//! Tables of field elements, and the passes that fold and sum them.

use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_proving_kernels::{Respond, grid_rounds};

use super::arguments::Offset;
use super::launch::{Launch, elements_of};
use super::layout::{ELEMENT, LINE, ScratchAllocator, THREADS_TO_FILL_DEVICE, WARP, stride_for};
use super::passes::{FetchRecords, Fold, Planes, ProductRound, Source, SumGrid, SumRound};
use super::session::Session;

/// Over no more entries than this in all, a round takes a device about as long as waiting for it does. So one pass then
/// does more work than a round's, to give a grid for several.
const SHORT_ENTRIES: usize = 1 << 21;
const GRID_VARIABLES: usize = 3;

/// The scratch words for this many tables, and for their folds.
pub(super) fn words(count: usize, entries: usize) -> usize {
    ELEMENT * count * (stride_for(entries) + stride_for(entries.div_ceil(2))) + 2 * LINE
}

/// Equally long tables of a sum of products. Each consecutive pair is multiplied, and an odd last table is added as it is.
#[derive(Clone, Copy)]
pub(super) struct Tables {
    pub planes: Planes,
    pub entries: usize,
    /// Where the next fold goes.
    spare: Offset,
}

/// The sum of some such sums, as its variables are bound. Entries past a table's end are zero.
pub(super) struct Sumcheck {
    pub terms: Vec<Tables>,
    /// The challenges that the tables are yet to be folded at. The next pass does that.
    pending: Vec<Gf192>,
    /// [`SHORT_ENTRIES`], but in tests.
    short_entries: usize,
}

impl Tables {
    pub fn new(count: usize, entries: usize, free: &mut ScratchAllocator) -> Self {
        let planes = free.planes(ELEMENT * count, entries);
        Self { planes, entries, spare: free.planes(planes.width, entries.div_ceil(2)).start }
    }

    pub fn count(self) -> usize {
        self.planes.width / ELEMENT
    }

    /// Among how many threads to split the products, if so many share each.
    fn strands(self, threads: usize) -> usize {
        THREADS_TO_FILL_DEVICE.div_ceil(threads).min(self.count().div_ceil(2))
    }
}

impl Sumcheck {
    pub fn new(terms: Vec<Tables>) -> Self {
        Self { terms, pending: Vec::new(), short_entries: SHORT_ENTRIES }
    }

    pub fn bind(&mut self, challenge: Gf192) {
        self.pending.push(challenge);
    }

    /// The entries of the longest table, once it is folded.
    pub fn longest(&self) -> usize {
        self.terms.iter().map(|tables| tables.entries).fold(1, usize::max).div_ceil(1 << self.pending.len())
    }

    /// What the next pass reads of each term, and the term once that pass has folded it.
    fn sources(&mut self, launch: &mut Launch<'_>) -> Vec<(Source, Tables)> {
        let pending = std::mem::take(&mut self.pending);
        let weights = launch.elements(&eq_table(&pending)[1..]);
        let source = |tables: &mut Tables| {
            let Tables { planes, entries, spare } = *tables;
            if !pending.is_empty() {
                let entries = entries.div_ceil(1 << pending.len());
                let folded = Planes { start: spare, stride: stride_for(entries), ..planes };
                *tables = Tables { planes: folded, entries, spare: planes.start };
            }
            (Source { tables: planes, entries, weights, folded: tables.planes }, *tables)
        };
        self.terms.iter_mut().map(source).collect()
    }

    /// The same for a pass that can fold at one challenge, and whether it is to.
    fn sources_of_round(&mut self, launch: &mut Launch<'_>) -> (Vec<(Source, Tables)>, bool) {
        assert!(self.pending.len() <= 1, "no single round follows a grid");
        let folds = !self.pending.is_empty();
        (self.sources(launch), folds)
    }

    /// Only folds.
    pub fn fold(&mut self, launch: &mut Launch<'_>) {
        let variables = self.pending.len();
        if variables > 0 {
            let sources = self.sources(launch).into_iter();
            launch.together(
                sources.map(|(source, tables)| (Fold { source, variables }, tables.count() * tables.entries)),
            );
        }
    }

    /// Runs the next rounds of the sum weighed by `eq(point, ·)`, in one trip. Returns the coordinates that are left.
    pub fn eq_rounds<'a>(
        &mut self,
        (session, step): (&Session<'_>, &'static str),
        point: &'a [Gf192],
        respond: Respond<'_>,
    ) -> &'a [Gf192] {
        let entries = self.terms.iter().map(|tables| tables.count() * tables.entries.div_ceil(1 << self.pending.len()));
        if entries.sum::<usize>() > self.short_entries {
            let round = session.sums(step, 2, |launch| self.sum_round(launch, &point[1..]));
            self.bind(respond([round[0], round[1]]));
            return &point[1..];
        }
        let (bound, later) = point.split_at(point.len().min(GRID_VARIABLES));
        let points = 3_usize.pow(bound.len() as u32);
        let grid = session.sums(step, points, |launch| self.sum_grid(launch, [bound.len(), points], later));
        self.pending = grid_rounds(bound, grid, respond);
        later
    }

    /// Adds a round's value at 1 and its leading coefficient to the output.
    fn sum_round(&mut self, launch: &mut Launch<'_>, later: &[Gf192]) {
        let (eq, (sources, folds)) = (launch.eq(later, self.longest().div_ceil(2)), self.sources_of_round(launch));
        launch.together(sources.into_iter().map(|(source, tables)| {
            let pairs = tables.entries.div_ceil(2);
            let strands = tables.strands(pairs);
            (SumRound { source, folds, pairs, strands, eq }, (strands * pairs).next_multiple_of(WARP))
        }));
    }

    fn sum_grid(&mut self, launch: &mut Launch<'_>, [variables, points]: [usize; 2], later: &[Gf192]) {
        self.fold(launch);
        let (eq, sources) = (launch.eq(later, self.longest().div_ceil(1 << variables)), self.sources(launch));
        launch.together(sources.into_iter().map(|(source, tables)| {
            let cells = tables.entries.div_ceil(1 << variables);
            let strands = tables.strands(points * cells);
            let point_threads = (strands * cells).next_multiple_of(WARP);
            (SumGrid { source, variables, point_threads, strands, eq }, points * point_threads)
        }));
    }

    /// Adds the constant and the leading coefficient of a round to the output, where each term is two tables.
    pub fn product_round(&mut self, launch: &mut Launch<'_>) {
        let (sources, folds) = self.sources_of_round(launch);
        launch.together(sources.into_iter().map(|(source, tables)| {
            let pairs = tables.entries.div_ceil(2);
            (ProductRound { source, folds, pairs }, pairs.next_multiple_of(WARP))
        }));
    }

    /// For each term in turn: the first entry of each table, then the second, and so on.
    pub fn fetch(mut self, session: &Session<'_>, step: &'static str) -> Vec<Gf192> {
        session.launch(step, 0, |launch| self.fold(launch));
        let mut end = 0;
        let parts = Vec::from_iter(self.terms.iter().map(|&Tables { planes, entries, .. }| {
            let words = planes.width * entries;
            end += words;
            (FetchRecords { planes, first: 0, to: end - words }, words)
        }));
        elements_of(&session.launch(step, end, |launch| launch.together(parts)))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proofhouse_kernels::Backend;
    use proofhouse_kernels::binary::dot;
    use proofhouse_proving_kernels::{EqTerm, PieceSize, eq_rounds};
    use rand::prelude::*;

    use super::*;
    use crate::proofs::Workspace;
    use crate::proofs::launch::words_of;
    use crate::{Footprint, Gpu, cuda, skipped, wgpu};

    /// The counts of tables and of entries in each term.
    const SHAPES: [[usize; 2]; 4] = [[7, 1000], [2, 1], [1, 77], [300, 5]];

    fn on_cpu(tables: &[Vec<Gf192>]) -> Vec<EqTerm> {
        let term = |tables: &[Vec<Gf192>]| match tables {
            [left, right] => [left.clone(), right.clone(), vec![Gf192::ZERO; left.len()]],
            linear => [Vec::new(), Vec::new(), linear[0].clone()],
        };
        tables.chunks(2).map(|tables| EqTerm { weight: Gf192::ONE, tables: term(tables) }).collect()
    }

    fn on_device(session: &Session<'_>, tables: &[Vec<Gf192>], free: &mut ScratchAllocator) -> Tables {
        let own = Tables::new(tables.len(), tables[0].len(), free);
        for (index, table) in tables.iter().enumerate() {
            let words = Vec::from_iter(table.iter().copied().flat_map(words_of));
            session
                .send("", own.planes.part(ELEMENT * index, ELEMENT), table.len(), |_, to| to.copy_from_slice(&words));
        }
        own
    }

    /// No proof that a stand-in has the time for is long enough for single rounds.
    #[test]
    fn single_rounds_and_grids_give_the_cpus_rounds_wherever_they_meet() {
        let (cpu, mut rng) = (Backend::detect(), StdRng::seed_from_u64(1));
        let mut random = |count: usize| Vec::from_iter((0..count).map(|_| Gf192(rng.random())));
        let terms = SHAPES.map(|[count, entries]| Vec::from_iter((0..count).map(|_| random(entries))));
        let (point, challenges) = (random(11), random(11));
        let rounds = |run: &mut dyn FnMut(Respond<'_>)| {
            let mut rounds = Vec::new();
            run(&mut |round| {
                rounds.push(round);
                challenges[rounds.len() - 1]
            });
            rounds
        };
        let mut plain = Vec::from_iter(terms.iter().flat_map(|tables| on_cpu(tables)));
        let expected = rounds(&mut |respond| eq_rounds(cpu, &mut plain, &point, respond));
        let weights = eq_table(&challenges);
        let ends = Vec::from_iter(terms.iter().flatten().map(|table| dot(cpu, table, &weights)));

        let capacity = Footprint { input: 1 << 22, scratch: 1 << 24, output: 1 << 21, threads: 1 << 31 };
        let host = cuda::host::find([capacity; 2]).map_err(skipped).ok();
        for found in host.into_iter().chain(wgpu::find().map_err(skipped).into_iter().flatten().take(1)) {
            let gpu = Gpu::new((found.open)().unwrap(), Duration::from_secs(120));
            let piece = PieceSize { rows: 512, ..PieceSize::default() };
            let session = Workspace::acquire(&gpu, cpu, &piece, Duration::ZERO).unwrap().unwrap().session;
            for short_entries in [0, 2000, 5000, usize::MAX] {
                let (mut free, mut left) = (session.free.get(), &point[..]);
                let tables = terms.iter().map(|tables| on_device(&session, tables, &mut free)).collect();
                let mut sumcheck = Sumcheck { short_entries, ..Sumcheck::new(tables) };
                let sent = rounds(&mut |respond| {
                    while !left.is_empty() {
                        left = sumcheck.eq_rounds((&session, ""), left, respond);
                    }
                });
                assert!(sent == expected && sumcheck.fetch(&session, "") == ends, "{}: {short_entries}", found.id);
            }
        }
    }
}
