//! The sumchecks over the instances of a stage's ANDs.
//!
//! For the grid, each AND in each group is a weighted row of two lanes. For the rounds, each AND has two tables over the groups.

use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_proving_kernels::{
    BLOCK_ROWS, BlockSums, ChipWords, GRID_POINTS, GatePasses, OperandWeights, Respond, StageWeights, eq_weights,
};

use super::arguments::Offset;
use super::bits::{self, WeightedSum};
use super::launch::{Launch, Queued, elements_of};
use super::layout::{ELEMENT, LINE, ScratchAllocator};
use super::passes::{Ands, Elements, GatherOperands, TabulateEq, TabulateOperands, Terms, WeighElements};
use super::session::Session;
use super::sums::{self, Strided};
use super::tables::{self, Sumcheck, Tables};
use super::wires::{self, Wires};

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
        let rounds = ands().map(|(count, groups)| tables::words(2 * count, groups)).sum::<usize>();
        let weights: usize = ands().map(|(count, _)| 3 * ELEMENT * count + 2 * LINE).sum();
        let shares = ands().map(|(count, groups)| wires::share_words(groups, 2 * count)).sum();
        weights + grid.max(rounds + tables::words(1, groups)).max(shares).max(sums::words(64, 1, 64 * groups))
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
    /// What the stage's weights leave.
    free: ScratchAllocator,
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
        let all = weights.concat();
        (self.stage, self.free) = (Vec::new(), self.after_sums);
        let mut next = self.free.take(ELEMENT * all.len());
        self.session.send_elements(GRID, &all, next);
        for (index, (chip, own)) in self.chips.iter().zip(weights).enumerate().filter(|(_, (_, own))| !own.is_empty()) {
            let (count, operands) = (own.len(), chip.operands(depth));
            assert_eq!(chip.circuit.ands(depth).len(), count, "each AND has a weight");
            self.stage.push((index, Ands { wires: chip.planes, groups: chip.groups, count, operands, weights: next }));
            next = next.after(ELEMENT * count);
        }
    }

    fn output_grid(&self, launch: &mut Launch<'_>, point: &[Gf192]) {
        let (mut free, rows) = (self.free, self.stage.iter().map(|(_, ands)| ands.count * ands.groups).sum::<usize>());
        let by_group = free.planes(ELEMENT, self.groups);
        TabulateEq { table: by_group.elements(), first: 0, eq: launch.eq(point, self.groups) }
            .queue(self.groups, launch);
        let sum = WeightedSum::new(free.planes(GRID_PLANES, rows.next_multiple_of(BLOCK_ROWS)), free);
        launch.clear([sum.weights]);
        launch.together(self.stage.iter().scan(0, |end, &(_, ands)| {
            let first = std::mem::replace(end, *end + ands.count * ands.groups);
            Some((GatherOperands { ands, by_group, records: sum.records, weights: sum.weights, first }, *end - first))
        }));
        sum.output_grid(launch, &[Gf192::ONE]);
    }
}

impl GatePasses for GatesOnDevice<'_, '_> {
    fn start(&mut self, depth: usize, weights: StageWeights<'_>, point: &[Gf192]) -> ([Gf192; 64], Vec<Gf192>) {
        self.send_stage(depth, weights);
        let by_group = eq_weights(self.session.cpu, point, self.groups);
        let (by_place, by_group) = Strided::of_blocks(BlockSums::ByPlace(&by_group), self.groups);
        let products = Vec::from_iter(self.stage.iter().map(|&(chip, Ands { count, operands, weights, .. })| {
            (self.chips[chip], Terms { wires: operands, arity: 2, weights }, count)
        }));
        let mut grid = elements_of(&self.session.launch(GRID, (GRID_POINTS + 64) * ELEMENT, |launch| {
            self.output_grid(launch, point);
            by_place.output_of_elements(
                launch,
                Elements::packed(self.sums),
                (by_group, self.free),
                GRID_POINTS * ELEMENT,
            );
            wires::add_terms(launch, &products, self.sums, self.free);
        }));
        (grid.split_off(GRID_POINTS).try_into().expect("there is a sum for each bit"), grid)
    }

    fn rounds(
        &mut self,
        _: StageWeights<'_>,
        z: &[Gf192],
        mut point: &[Gf192],
        respond: Respond<'_>,
    ) -> [Vec<Gf192>; 2] {
        let (mut free, bits) = (self.free, eq_table(z));
        let products =
            Vec::from_iter(self.stage.iter().map(|(_, ands)| Tables::new(2 * ands.count, ands.groups, &mut free)));
        let linear = Tables::new(1, self.groups, &mut free);
        self.session.launch(ROUNDS, 0, |launch| {
            let lane_sums = launch.lane_sums(&bits);
            launch.together(self.stage.iter().zip(&products).map(|(&(_, ands), tables)| {
                (TabulateOperands { ands, lane_sums, tables: tables.planes }, ands.count * ands.groups)
            }));
            let sums = Strided::rows(self.groups, 64).in_shares(launch.elements(&bits), 64, linear.planes.elements());
            WeighElements { elements: Elements::packed(self.sums), sums }.queue(self.groups, launch);
        });

        let mut sumcheck = Sumcheck::new([products, vec![linear]].concat());
        while !point.is_empty() {
            point = sumcheck.eq_rounds((self.session, ROUNDS), point, respond);
        }
        sumcheck.terms.pop();
        let ends = sumcheck.fetch(self.session, ROUNDS);
        [0, 1].map(|side| ends[side..].iter().step_by(2).copied().collect())
    }

    fn add_operands(&mut self, OperandWeights { sides, point, ands }: &OperandWeights<'_>) {
        self.session.launch(GRID, 0, |launch| {
            let (mut free, mut tables, mut terms) = (self.free, Vec::new(), Vec::new());
            let eqs = sides.map(|side| launch.scaled_eq(side, point, 1 << point.len()));
            for &(chip, Ands { count, operands, .. }) in &self.stage {
                let (first, weights) = (ands[chip].start, free.take(2 * ELEMENT * count));
                assert!(first + count <= 1 << point.len(), "each AND has a weight");
                tables.extend([0, 1].map(|side| {
                    let table = Elements { start: weights.after(ELEMENT * side), step: 2 * ELEMENT, stride: 1 };
                    (TabulateEq { table, first, eq: eqs[side] }, count)
                }));
                terms.push((self.chips[chip], Terms { wires: operands, arity: 1, weights }, 2 * count));
            }
            launch.together(tables);
            wires::add_terms(launch, &terms, self.sums, free);
        });
    }
}
