//! The sumchecks over the instances of a stage's ANDs.
//!
//! For the grid, each AND in each group is a weighted row of two lanes. For the rounds, each AND has two tables over the groups.

use std::collections::BTreeMap;

use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_proving_kernels::{BLOCK_ROWS, ChipWords, GRID_POINTS, GatePasses, Respond, StageWeights, eq_weights};

use super::arguments::Offset;
use super::bits::{self, WeightedSum};
use super::launch::{Launch, Queued, elements_of, words_of};
use super::layout::{ELEMENT, LINE, ScratchAllocator};
use super::passes::{Ands, ClearOutput, GatherOperands, TabulateEq, TabulateOperands, WeighElements};
use super::session::{ROUND_WORDS, Session};
use super::sums::{self, Strided};
use super::tables::{self, Tables};
use super::wires::{self, Terms, Wires};

const GRID: &str = "gate grid";
const ROUNDS: &str = "gate rounds";
/// A row of the grid's input has three lanes, as χ multiplies the two after the first.
const GRID_PLANES: usize = 6;

/// The most scratch words for the stages of these chips.
pub(super) fn words(chips: &[ChipWords<'_>]) -> usize {
    let groups = chips.iter().map(|chip| chip.groups).fold(0, usize::max);
    let stage = |depth: usize| {
        let ands = || chips.iter().map(move |chip| (chip.circuit.ands(depth).len(), chip.groups));
        let rows = ands().map(|(count, groups)| count * groups).sum::<usize>().next_multiple_of(BLOCK_ROWS);
        let grid = ELEMENT * groups + GRID_PLANES * rows + bits::words(GRID_PLANES / 2, rows) + 8 * LINE;
        let rounds = ands().map(|(count, groups)| tables::words(2 * count, groups)).sum();
        let terms: usize = ands().map(|(count, _)| (2 + 3 * ELEMENT) * count + 3 * LINE).sum();
        terms + grid.max(rounds).max(wires::share_words(64 * groups)).max(sums::words(groups.max(64)))
    };
    let depths = chips.iter().map(|chip| chip.circuit.netlist.stages.len()).fold(0, usize::max);
    64 * ELEMENT * groups + (0..depths).map(stage).fold(0, usize::max)
}

pub(super) struct GatesOnDevice<'a, 'b> {
    session: &'a Session<'b>,
    chips: &'a [Wires<'a>],
    /// An element for each instance of the chip that has the most.
    sums: Offset,
    groups: usize,
    after_sums: ScratchAllocator,
    /// Each chip that has the current stage, with its ANDs.
    stage: Vec<(usize, Ands)>,
    /// What the stage's ANDs leave.
    free: ScratchAllocator,
}

/// The tables of a chip that are down to one entry each, and so have left the device. With zeros after that entry, each
/// later round only scales them.
struct Finished {
    entries: Vec<Gf192>,
    /// `Σ left·right` over the entries.
    products: Gf192,
    scale: Gf192,
}

impl<'a, 'b> GatesOnDevice<'a, 'b> {
    pub fn new(session: &'a Session<'b>, chips: &'a [Wires<'a>], sums: &[Gf192]) -> Self {
        assert!(chips.iter().all(|chip| chip.instances() <= sums.len()), "each instance has a sum");
        let mut free = session.free.get();
        let at = free.take(ELEMENT * sums.len());
        session.send_elements(GRID, sums, at);
        Self { session, chips, sums: at, groups: sums.len() / 64, after_sums: free, stage: Vec::new(), free }
    }

    fn send_stage(&mut self, depth: usize, weights: StageWeights<'_>) {
        let count: usize = weights.iter().map(|own| own.len()).sum();
        (self.stage, self.free) = (Vec::new(), self.after_sums);
        let (start, mut words) = (self.free.take((2 + ELEMENT) * count), Vec::new());
        for (index, (chip, weights)) in
            self.chips.iter().zip(weights).enumerate().filter(|(_, (_, own))| !own.is_empty())
        {
            let (gates, count, operands) = (chip.circuit.ands(depth), weights.len(), start.after(words.len()));
            assert_eq!(gates.len(), count, "each AND has a weight");
            words.extend((0..2).flat_map(|side| gates.iter().map(move |operands| operands[side])));
            words.extend(weights.iter().copied().flat_map(words_of));
            let ands =
                Ands { wires: chip.planes, groups: chip.groups, count, operands, weights: operands.after(2 * count) };
            self.stage.push((index, ands));
        }
        self.session.send_words(GRID, &words, start);
    }

    fn output_sums(&self, launch: &mut Launch<'_>, set: Strided, weights: &[Gf192], to: usize) {
        let weights = launch.elements(weights);
        set.output(launch, (weights, self.free), to, |sums, threads, launch| {
            WeighElements { elements: self.sums, sums }.queue(threads, launch);
        });
    }

    fn output_grid(&self, launch: &mut Launch<'_>, point: &[Gf192]) {
        let (mut free, rows) = (self.free, self.stage.iter().map(|(_, ands)| ands.count * ands.groups).sum::<usize>());
        let by_group = free.planes(ELEMENT, self.groups);
        TabulateEq { table: by_group, eq: launch.eq(point, self.groups) }.queue(self.groups, launch);
        let sum = WeightedSum::new(free.planes(GRID_PLANES, rows.next_multiple_of(BLOCK_ROWS)), free);
        launch.clear(sum.weights);
        let mut first = 0;
        for &(_, ands) in &self.stage {
            GatherOperands { ands, by_group, records: sum.records, weights: sum.weights, first }
                .queue(ands.count * ands.groups, launch);
            first += ands.count * ands.groups;
        }
        sum.output_grid(launch, &[Gf192::ONE]);
    }

    /// Sums the tables that have several entries, at these later coordinates. Returns those sums, and the entries of
    /// the others.
    fn round(&self, tables: &[Tables], later: &[Gf192]) -> ([Gf192; 2], Vec<Gf192>) {
        let (short, long): (Vec<Tables>, Vec<Tables>) = tables.iter().partition(|tables| tables.entries == 1);
        self.session.round(ROUNDS, short.iter().map(|tables| tables.count()).sum(), |launch| {
            let eq = launch.eq(later, long.iter().map(|tables| tables.entries.div_ceil(2)).fold(1, usize::max));
            long.iter().for_each(|tables| tables.sum(launch, eq));
            short.iter().fold(ROUND_WORDS, |to, tables| {
                tables.fetch(launch, to);
                to + tables.planes.width
            });
        })
    }
}

impl GatePasses for GatesOnDevice<'_, '_> {
    fn start(&mut self, depth: usize, weights: StageWeights<'_>, point: &[Gf192]) -> ([Gf192; 64], Vec<Gf192>) {
        self.send_stage(depth, weights);
        let by_group = eq_weights(self.session.cpu, point, self.groups);
        let mut grid = elements_of(&self.session.launch(GRID, (GRID_POINTS + 64) * ELEMENT, |launch| {
            if self.stage.is_empty() {
                ClearOutput { first: 0 }.queue(GRID_POINTS * ELEMENT, launch);
            } else {
                self.output_grid(launch, point);
            }
            self.output_sums(launch, Strided::columns(0, self.groups, 64), &by_group, GRID_POINTS * ELEMENT);
            for &(chip, Ands { count, operands, weights, .. }) in &self.stage {
                let terms = Terms { left: operands, right: operands.after(count), weights };
                self.chips[chip].add_terms(launch, terms, count, self.sums, self.free);
            }
        }));
        (grid.split_off(GRID_POINTS).try_into().expect("there is a sum for each bit"), grid)
    }

    fn sums_by_group(&mut self, bits: &[Gf192]) -> Vec<Gf192> {
        let write = |launch: &mut Launch<'_>| self.output_sums(launch, Strided::rows(self.groups, 64), bits, 0);
        elements_of(&self.session.launch(GRID, ELEMENT * self.groups, write))
    }

    fn rounds(&mut self, _: StageWeights<'_>, z: &[Gf192], point: &[Gf192], respond: Respond<'_>) -> [Vec<Gf192>; 2] {
        let mut free = self.free;
        let tables = self.stage.iter().map(|(_, ands)| Tables::new(2 * ands.count, ands.groups, &mut free));
        let mut on_device = Vec::from_iter(tables.enumerate());
        self.session.launch(ROUNDS, 0, |launch| {
            let lane_sums = launch.lane_sums(&eq_table(z));
            for (&(_, ands), (_, tables)) in self.stage.iter().zip(&on_device) {
                TabulateOperands { ands, lane_sums, tables: tables.planes }.queue(ands.count * ands.groups, launch);
            }
        });

        let mut finished = BTreeMap::new();
        for round in 0..=point.len() {
            let (later, tables) = (point.get(round + 1..), Vec::from_iter(on_device.iter().map(|&(_, tables)| tables)));
            let ([at_one, leading], entries) =
                if tables.is_empty() { Default::default() } else { self.round(&tables, later.unwrap_or_default()) };
            let mut entries = entries.as_slice();
            for (index, tables) in on_device.extract_if(.., |(_, tables)| tables.entries == 1) {
                let entries = entries.split_off(..tables.count()).expect("they were fetched").to_vec();
                let products = entries.as_chunks().0.iter().map(|&[left, right]| left * right).sum();
                finished.insert(index, Finished { entries, products, scale: Gf192::ONE });
            }
            let Some(later) = later else { break };
            let products: Gf192 = finished.values().map(|own| own.products * own.scale * own.scale).sum();
            let first_weight: Gf192 = later.iter().map(|&coordinate| Gf192::ONE + coordinate).product();
            let challenge = respond([at_one, leading + first_weight * products]);
            finished.values_mut().for_each(|own| own.scale *= Gf192::ONE + challenge);
            on_device.iter_mut().for_each(|(_, tables)| *tables = tables.folded(challenge));
        }
        let ends = |side: usize, own: &Finished| {
            Vec::from_iter(own.entries[side..].iter().step_by(2).map(|&entry| own.scale * entry))
        };
        [0, 1].map(|side| finished.values().flat_map(|own| ends(side, own)).collect())
    }

    fn add_operands(&mut self, [left, right]: [StageWeights<'_>; 2]) {
        let weights =
            Vec::from_iter(self.stage.iter().flat_map(|&(chip, _)| left[chip].iter().chain(right[chip])).copied());
        let mut free = self.free;
        let mut at = free.take(ELEMENT * weights.len());
        self.session.send_elements(GRID, &weights, at);
        self.session.launch(GRID, 0, |launch| {
            for &(chip, Ands { count, operands, .. }) in &self.stage {
                let terms = Terms { left: operands, right: operands, weights: at };
                self.chips[chip].add_terms(launch, terms, 2 * count, self.sums, free);
                at = at.after(2 * ELEMENT * count);
            }
        });
    }
}
