//! Tables of field elements, and sumchecks over sums of their products.

use proofhouse_kernels::binary::{Gf192, Port, Quadratic, Reading, Respond, eq_table};

use super::Segment;
use super::launch::{Launch, elements_of};
use super::layout::{ELEMENT, Free, LINE, Place, Planes, TERM_WORDS};

const PRODUCT_ROUNDS: &str = "output and cell rounds";

/// Three products for each row of five lanes, and the linear part.
const MOST_TABLES: usize = 31;

/// Which entries of a pair a round's number is taken at, as `pick` in `tables.cu` reads it.
const AT_ZERO: u32 = 1;
const AT_ONE: u32 = 2;
const LEADING: u32 = 3;

/// The most scratch that a sumcheck over the rows or the cells takes.
pub(super) fn words(rows: usize, cells: usize) -> usize {
    let words = |tables: usize, entries: usize| ELEMENT * (tables * (entries + entries / 2 + LINE) + entries + LINE);
    words(MOST_TABLES, rows).max(words(2, cells))
}

/// Factors, two by two, and perhaps one more table that is added as it is.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tables {
    planes: Planes,
    entries: usize,
    /// Where the next fold goes.
    spare: Place,
    /// Two elements for each pair of entries.
    shares: Place,
}

/// A weighted sum of the bits of a record: for each word that it reads, the weights of that word's bits.
#[derive(Default)]
struct Recipe(Vec<(usize, [Gf192; 32])>);

impl Recipe {
    fn with(mut self, first_bit: usize, weights: impl IntoIterator<Item = Gf192>) -> Self {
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
pub(super) fn nibble_sums(weights: &[Gf192; 32]) -> [[[u64; 16]; 3]; 8] {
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

impl Tables {
    fn new(count: usize, entries: usize, mut free: Free) -> Self {
        let (planes, pairs) = (free.planes(ELEMENT * count, entries), entries.div_ceil(2));
        Self { planes, entries, spare: free.planes(planes.width, pairs).start, shares: free.take(2 * ELEMENT * pairs) }
    }

    fn count(self) -> usize {
        self.planes.width / ELEMENT
    }

    fn table(self, index: usize) -> Planes {
        self.planes.part(ELEMENT * index, ELEMENT)
    }

    /// Binds the lowest variable.
    fn fold(&mut self, launch: &mut Launch<'_>, challenge: Gf192) {
        let (before, entries) = (*self, self.entries.div_ceil(2));
        let planes = Planes { start: self.spare, stride: entries.next_multiple_of(LINE), ..self.planes };
        *self = Self { planes, entries, spare: before.planes.start, ..before };
        let pass = launch.pass("fold", self.count() * entries).planes(planes).planes(before.planes);
        pass.word(before.entries).elements(&[challenge]);
    }

    /// Outputs two numbers of a round. `pairs` is the point that weighs the pairs, if there is a linear table.
    fn measure(self, launch: &mut Launch<'_>, numbers: [u32; 2], pairs: Option<&[Gf192]>) {
        let count = self.entries.div_ceil(2);
        assert!(
            pairs.map_or(self.count().is_multiple_of(2), |point| count <= 1 << point.len()),
            "each pair has a weight"
        );
        let pass = launch.pass("measure", 2 * count).planes(self.planes).word(self.count()).word(self.entries);
        pass.words(&numbers).place(self.shares);
        pairs.inspect(|point| _ = pass.eq(point, Gf192::ONE));
        launch.add_up(self.shares, count, 2 * ELEMENT, true);
    }
}

impl Segment<'_> {
    fn make_tables(&mut self, step: &'static str, records: Planes, entries: usize, recipes: &[Recipe]) -> Tables {
        let tables = Tables::new(recipes.len(), entries, self.free);
        let terms = || recipes.iter().flat_map(|recipe| &recipe.0);
        assert!(terms().all(|(word, _)| *word < records.width), "a table reads words that exist");
        self.launch(step, 0, |launch| {
            let ends = recipes.iter().scan(0, |end, recipe| {
                *end += recipe.0.len() as u32;
                Some(*end)
            });
            let sums: Vec<[u32; TERM_WORDS]> = terms().map(|(_, bits)| bytemuck::cast(nibble_sums(bits))).collect();
            let pass = launch.pass("make_tables", recipes.len() * entries).planes(tables.planes).planes(records);
            pass.word(entries).words(&[0].into_iter().chain(ends).collect::<Vec<_>>());
            pass.words(&terms().map(|&(word, _)| word as u32).collect::<Vec<_>>()).words(sums.as_flattened());
        });
        tables
    }

    /// Adds `factor · eq(point, row)` to the entry of each link's cell, or else of its row.
    pub(super) fn spread(
        &mut self,
        step: &'static str,
        to: Planes,
        reading: &Reading<'_>,
        factor: Gf192,
        by_cell: bool,
    ) {
        let rows = (1 << reading.point.len()).min(if by_cell { usize::MAX } else { to.stride });
        Self::check_links(&reading.links, rows, self.cell_count);
        self.for_links(step, &reading.links, |launch, runs, links| {
            launch.pass("spread_eq", links).planes(to).word(by_cell.into()).eq(&reading.point, factor).runs(runs);
        });
    }

    fn round(&mut self, step: &'static str, write: impl FnOnce(&mut Launch<'_>)) -> [Gf192; 2] {
        let numbers = elements_of(&self.launch(step, 2 * ELEMENT, write));
        [numbers[0], numbers[1]]
    }

    pub(super) fn row_rounds(&mut self, quadratic: &Quadratic, z: &[Gf192], point: &[Gf192], respond: Respond<'_>) {
        let (bits, forms) = (eq_table(z), quadratic.products.as_flattened().iter().chain([&quadratic.linear]));
        let recipes = forms.map(|form| {
            let add = |recipe: Recipe, &(lane, factor): &(usize, Gf192)| {
                recipe.with(64 * lane, bits.iter().map(|&bit| bit * factor))
            };
            form.iter().fold(Recipe::default(), add)
        });
        let mut tables = self.make_tables("row tables", self.states, self.states.stride, &recipes.collect::<Vec<_>>());
        let mut challenge = None;
        for bound in 1..=point.len() {
            challenge = Some(respond(self.round("row rounds", |launch| {
                challenge.inspect(|&challenge| tables.fold(launch, challenge));
                tables.measure(launch, [AT_ONE, LEADING], Some(&point[bound..]));
            })));
        }
    }

    pub(super) fn set_up_outputs(&mut self, ports: &[Port], readings: &[Reading<'_>]) {
        const STEP: &str = "outputs";
        let recipes = ports.iter().zip(readings).flat_map(|(port, reading)| {
            [Recipe::default(), Recipe::default().with(port.bits().start, reading.bits.iter().copied())]
        });
        self.products = self.make_tables(STEP, self.states, self.states.stride, &recipes.collect::<Vec<_>>());
        for (port, reading) in readings.iter().enumerate() {
            self.spread(STEP, self.products.table(2 * port), reading, Gf192::ONE, false);
        }
    }

    pub(super) fn set_up_cells(&mut self, readings: &[Reading<'_>], factors: &[Gf192], bits: &[Gf192]) {
        const STEP: &str = "cells";
        let recipes = [Recipe::default(), Recipe::default().with(0, bits.iter().copied())];
        self.products = self.make_tables(STEP, self.cells, self.cell_count, &recipes);
        for (reading, &factor) in readings.iter().zip(factors) {
            self.spread(STEP, self.products.table(0), reading, factor, true);
        }
    }

    pub(super) fn sum_products(&mut self) -> Gf192 {
        let tables = self.products;
        self.round(PRODUCT_ROUNDS, |launch| tables.measure(launch, [AT_ZERO, AT_ONE], None)).into_iter().sum()
    }

    pub(super) fn product_rounds(&mut self, variables: usize, respond: Respond<'_>) -> Vec<[Gf192; 2]> {
        let (mut tables, mut challenge) = (self.products, None);
        for _ in 0..variables {
            challenge = Some(respond(self.round(PRODUCT_ROUNDS, |launch| {
                challenge.inspect(|&challenge| tables.fold(launch, challenge));
                tables.measure(launch, [AT_ZERO, LEADING], None);
            })));
        }
        let ends = self.launch(PRODUCT_ROUNDS, tables.planes.width, |launch| {
            challenge.inspect(|&challenge| tables.fold(launch, challenge));
            let Planes { start, stride, width } = tables.planes;
            launch.fetch(&(0..width).map(|plane| start.0 + plane * stride).collect::<Vec<_>>());
        });
        elements_of(&ends).as_chunks().0.to_vec()
    }
}
