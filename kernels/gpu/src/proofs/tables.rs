//! Tables of field elements, and sumchecks over sums of their products.

use proofhouse_kernels::binary::{Gf192, Links, Port, Quadratic, Reading, Respond, eq_table};

use super::Segment;
use super::launch::{Launch, elements_of};
use super::layout::{ELEMENT, Free, LINE, Place, Planes, TERM_WORDS, WARP};
use super::rounds::{Source, strands};

const PRODUCT_ROUNDS: &str = "output and cell rounds";

/// Three products for each row of five lanes, and the linear part.
const MOST_TABLES: usize = 31;

/// Which entries of a pair a round's number is taken at, as `pick` in `tables.cu` reads it.
const AT_ZERO: usize = 1;
const AT_ONE: usize = 2;
const LEADING: usize = 3;

/// The most scratch that a sumcheck over the rows or the cells takes.
pub(super) fn words(rows: usize, cells: usize) -> usize {
    let words = |tables: usize, entries: usize| ELEMENT * tables * (entries + entries / 2 + LINE);
    words(MOST_TABLES, rows).max(words(2, cells))
}

/// Factors, two by two, and perhaps one more table that is added as it is.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tables {
    planes: Planes,
    pub entries: usize,
    /// Where the next fold goes.
    spare: Place,
}

/// The pass that binds some tables' lowest variable. It is apart from them, as nothing is written for a device that has failed,
/// and their sizes must still be right.
#[derive(Clone, Copy)]
pub(super) struct Fold {
    from: Tables,
    to: Planes,
    challenge: Gf192,
}

impl Fold {
    pub fn write(self, launch: &mut Launch<'_>) {
        let Self { from, to, challenge } = self;
        let pass = launch.pass("fold", from.count() * from.entries.div_ceil(2)).planes(to).planes(from.planes);
        pass.word(from.entries).elements(&[challenge]);
    }

    fn source(self) -> Source {
        Source { planes: self.from.planes, entries: self.from.entries, fold: Some((self.challenge, self.to)) }
    }
}

/// A weighted sum of the bits of a record: for each word that it reads, the weights of that word's bits.
#[derive(Default)]
pub(super) struct Recipe(Vec<(usize, [Gf192; 32])>);

impl Recipe {
    pub fn with(mut self, first_bit: usize, weights: impl IntoIterator<Item = Gf192>) -> Self {
        for (bit, weight) in (first_bit..).zip(weights) {
            if bit == first_bit || bit.is_multiple_of(32) {
                self.0.push((bit / 32, [Gf192::ZERO; 32]));
            }
            self.0.last_mut().expect("one was pushed").1[bit % 32] = weight;
        }
        self
    }
}

/// For each nibble of a word and each limb, the sum for each value of the nibble.
fn nibble_sums(weights: &[Gf192; 32]) -> [[[u64; 16]; 3]; 8] {
    std::array::from_fn(|nibble| {
        std::array::from_fn(|limb| {
            let mut sums = [0; 16];
            for value in 1..16_usize {
                sums[value] = sums[value & (value - 1)] ^ weights[4 * nibble + value.trailing_zeros() as usize].0[limb];
            }
            sums
        })
    })
}

impl Launch<'_> {
    /// Appends the nibbles' sums that bind the 64 bits of a lane to `z`, and returns the argument that points to them.
    pub fn store_lane_sums(&mut self, z: &[Gf192]) -> usize {
        let sums: Vec<[u32; TERM_WORDS]> =
            eq_table(z).as_chunks().0.iter().map(|bits| bytemuck::cast(nibble_sums(bits))).collect();
        self.store(sums.as_flattened())
    }
}

impl Tables {
    pub fn new(count: usize, entries: usize, free: &mut Free) -> Self {
        let (planes, pairs) = (free.planes(ELEMENT * count, entries), entries.div_ceil(2));
        Self { planes, entries, spare: free.planes(planes.width, pairs).start }
    }

    fn count(self) -> usize {
        self.planes.width / ELEMENT
    }

    pub fn table(self, index: usize) -> Planes {
        self.planes.part(ELEMENT * index, ELEMENT)
    }

    /// Moves on to where the tables are once the returned pass has run.
    #[must_use]
    pub fn fold(&mut self, challenge: Gf192) -> Fold {
        let (from, entries) = (*self, self.entries.div_ceil(2));
        let planes = Planes { start: self.spare, stride: entries.next_multiple_of(LINE), ..self.planes };
        *self = Self { planes, entries, spare: from.planes.start };
        Fold { from, to: planes, challenge }
    }

    /// Outputs two numbers of a round, running the fold that these tables still wait for. `weights` is the point that weighs the
    /// pairs, if there is a linear table.
    fn sum(self, launch: &mut Launch<'_>, fold: Option<Fold>, numbers: [usize; 2], weights: Option<&[Gf192]>) {
        let (count, pairs) = (self.count(), self.entries.div_ceil(2));
        assert!(weights.map_or(count.is_multiple_of(2), |point| pairs <= 1 << point.len()), "each pair has a weight");
        let source = fold.map_or(Source { planes: self.planes, entries: self.entries, fold: None }, Fold::source);
        let strands = strands(pairs, count.div_ceil(2));
        let pass = launch.pass("sum_round", strands * pairs.next_multiple_of(WARP)).source(source);
        pass.word(count).word(pairs).word(strands).word(numbers[0]).word(numbers[1]);
        weights.inspect(|point| _ = pass.eq(point));
    }
}

impl Segment<'_> {
    fn make_tables(&mut self, step: &'static str, records: Planes, entries: usize, recipes: &[Recipe]) -> Tables {
        let tables = Tables::new(recipes.len(), entries, &mut { self.free });
        self.weigh_records(step, tables.planes, records, entries, recipes);
        tables
    }

    /// Fills a table for each recipe.
    pub(super) fn weigh_records(
        &mut self,
        step: &'static str,
        tables: Planes,
        records: Planes,
        entries: usize,
        recipes: &[Recipe],
    ) {
        let terms = || recipes.iter().flat_map(|recipe| &recipe.0);
        assert!(terms().all(|(word, _)| *word < records.width), "a table reads words that exist");
        self.launch(step, 0, |launch| {
            let ends = recipes.iter().scan(0, |end, recipe| {
                *end += recipe.0.len() as u32;
                Some(*end)
            });
            let sums: Vec<[u32; TERM_WORDS]> = terms().map(|(_, bits)| bytemuck::cast(nibble_sums(bits))).collect();
            let pass = launch.pass("make_tables", recipes.len() * entries).planes(tables).planes(records);
            pass.word(entries).words(&[0].into_iter().chain(ends).collect::<Vec<_>>());
            pass.words(&terms().map(|&(word, _)| word as u32).collect::<Vec<_>>()).words(sums.as_flattened());
        });
    }

    /// Adds `factor · eq(point, row)` to the entry of each link's cell, or else of its row.
    pub(super) fn spread(
        &mut self,
        step: &'static str,
        to: Planes,
        (links, point): (&[Links], &[Gf192]),
        factor: Gf192,
        by_cell: bool,
    ) {
        let (rows, cells) = if by_cell { (usize::MAX, to.stride) } else { (to.stride, usize::MAX) };
        Self::check_links(links, rows.min(1 << point.len()), cells);
        self.for_links(step, links, |launch, runs, links| {
            launch.pass("spread_eq", links).planes(to).word(by_cell.into()).eq(point).elements(&[factor]).runs(runs);
        });
    }

    /// Runs rounds, each in one pass with the fold before it. Returns the last fold, which has yet to be run.
    fn rounds(
        &mut self,
        step: &'static str,
        tables: &mut Tables,
        count: usize,
        respond: Respond<'_>,
        sum: impl Fn(Tables, &mut Launch<'_>, Option<Fold>, usize),
    ) -> Option<Fold> {
        let mut fold = None;
        for round in 0..count {
            let numbers = self.round(step, |launch| sum(*tables, launch, fold, round));
            fold = Some(tables.fold(respond(numbers)));
        }
        fold
    }

    pub(super) fn row_rounds(&mut self, quadratic: &Quadratic, z: &[Gf192], point: &[Gf192], respond: Respond<'_>) {
        let forms = Vec::from_iter(quadratic.products.as_flattened().iter().chain([&quadratic.linear]));
        let mut tables = Tables::new(forms.len(), self.states.stride, &mut { self.free });
        self.tabulate_forms(&forms, z, tables.planes);
        // Nothing reads the tables after the last round, so its fold is not run.
        self.rounds("row rounds", &mut tables, point.len(), respond, |tables, launch, fold, round| {
            tables.sum(launch, fold, [AT_ONE, LEADING], Some(&point[round + 1..]));
        });
    }

    pub(super) fn set_up_outputs(&mut self, ports: &[Port], readings: &[Reading<'_>]) {
        const STEP: &str = "outputs";
        let recipes = ports.iter().zip(readings).flat_map(|(port, reading)| {
            [Recipe::default(), Recipe::default().with(port.bits().start, reading.bits.iter().copied())]
        });
        self.products = self.make_tables(STEP, self.states, self.states.stride, &recipes.collect::<Vec<_>>());
        for (port, reading) in readings.iter().enumerate() {
            self.spread(STEP, self.products.table(2 * port), (&reading.links, &reading.point), Gf192::ONE, false);
        }
    }

    pub(super) fn set_up_cells(&mut self, readings: &[Reading<'_>], factors: &[Gf192], bits: &[Gf192]) {
        const STEP: &str = "cells";
        let recipes = [Recipe::default(), Recipe::default().with(0, bits.iter().copied())];
        self.products = self.make_tables(STEP, self.cells, self.cell_count, &recipes);
        for (reading, &factor) in readings.iter().zip(factors) {
            self.spread(STEP, self.products.table(0), (&reading.links, &reading.point), factor, true);
        }
    }

    pub(super) fn sum_products(&mut self) -> Gf192 {
        let tables = self.products;
        self.round(PRODUCT_ROUNDS, |launch| tables.sum(launch, None, [AT_ZERO, AT_ONE], None)).into_iter().sum()
    }

    pub(super) fn product_rounds(&mut self, variables: usize, respond: Respond<'_>) -> Vec<[Gf192; 2]> {
        let mut tables = self.products;
        self.bind(PRODUCT_ROUNDS, &mut tables, variables, respond);
        self.entries(PRODUCT_ROUNDS, tables.planes, 1).as_chunks().0.to_vec()
    }

    /// Runs rounds of a sum of products, and leaves the tables folded.
    pub(super) fn bind(&mut self, step: &'static str, tables: &mut Tables, variables: usize, respond: Respond<'_>) {
        let sum = |tables: Tables, launch: &mut Launch<'_>, fold, _| tables.sum(launch, fold, [AT_ZERO, LEADING], None);
        if let Some(last) = self.rounds(step, tables, variables, respond, sum) {
            self.launch(step, 0, |launch| last.write(launch));
        }
    }

    /// What binding its lowest variables would leave of a table, which itself stays as it is.
    pub(super) fn table_at(
        &mut self,
        step: &'static str,
        planes: Planes,
        entries: usize,
        point: &[Gf192],
        mut free: Free,
    ) -> Vec<Gf192> {
        let spares = [2, 4].map(|share| free.planes(planes.width, entries.div_ceil(share)).start);
        let mut table = Tables { planes, entries, ..Tables::default() };
        let folds = point.iter().zip(spares.iter().cycle()).map(|(&coordinate, &spare)| {
            table.spare = spare;
            table.fold(coordinate)
        });
        let folds: Vec<_> = folds.collect();
        if !folds.is_empty() {
            self.launch(step, 0, |launch| folds.iter().for_each(|fold| fold.write(launch)));
        }
        self.entries(step, table.planes, table.entries)
    }

    /// The first entry of each table, then the second, and so on.
    pub(super) fn entries(
        &mut self,
        step: &'static str,
        Planes { start, stride, width }: Planes,
        count: usize,
    ) -> Vec<Gf192> {
        let places = (0..count).flat_map(|entry| (0..width).map(move |plane| start.0 + plane * stride + entry));
        elements_of(&self.fetch(step, &Vec::from_iter(places)))
    }
}
