//! The GKR passes over chips: the bus's product trees, and the stages of gates. All wire values stay on the device.

use std::ops::Range;

use parking_lot::Mutex;
use proofhouse_kernels::binary::{BLOCK_ROWS, Gf192, Stage, Wire};
use proofhouse_proving_kernels::{ChipCells, ChipPasses, ChipSize, Respond};

use super::bits::WeightedSum;
use super::layout::{ELEMENT, FORM_LINEAR, FORM_PARENT, FORM_PRODUCT, LINE, Planes, ScratchAllocator};
use super::matrices::{Matrix, Summand};
use super::segment::Segment;
use super::wires::{TERM, Term, Wires};
use super::{bits, matrices};

const BUS: &str = "bus";
const STAGES: &str = "gates";

/// The most scratch words for chips of this size.
pub(super) fn words(size: ChipSize) -> usize {
    let ChipSize { chips, variables, wire_words, leaves, flows, operand_words, terms } = size;
    let instances = 1 << variables;
    let trees = 2 * leaves + (flows + chips * LINE) * (variables + 1);
    let kept = 2 * wire_words + chips * LINE + ELEMENT * (instances + trees);
    let rounds = |entries: usize, width| matrices::words(entries, width, chips + 1);
    let operands = 2 * operand_words + instances + 4 * LINE * (chips + 1);
    let rows = operand_words.next_multiple_of(BLOCK_ROWS);
    let work =
        [rounds(leaves, 2 * flows), ELEMENT * operands + rounds(operands, terms), 6 * rows + bits::words(3, rows)];
    if chips == 0 { 0 } else { kept + TERM * (terms + chips * LINE) + work.into_iter().fold(0, usize::max) }
}

/// A segment's chips. Their scratch is reused by the steps that follow.
pub(super) struct Chips<'a, 'b> {
    segment: &'a Mutex<Segment<'b>>,
    chips: &'a [ChipCells<'a>],
    wires: Vec<Wires>,
    /// The product trees, by height and then by chip. A matrix has a row for each node and a column for each flow.
    trees: Vec<Vec<Matrix>>,
    /// Each instance's sum of weighted wires.
    sums: Matrix,
    /// The AND gates of the stage that `grid` was last called for.
    ands: Option<Ands>,
    free: ScratchAllocator,
}

/// A stage's ANDs, as terms on the device.
#[derive(Clone)]
struct Ands {
    terms: Planes,
    /// For each chip that has this stage: its wires, and its range of the terms.
    by_chip: Vec<(Wires, Range<usize>)>,
    /// The scratch that is free after the terms.
    free: ScratchAllocator,
}

impl<'a, 'b> Chips<'a, 'b> {
    pub fn new(shared: &'a Mutex<Segment<'b>>, chips: &'a [ChipCells<'a>], variables: usize, bits: &[Gf192]) -> Self {
        let mut segment = shared.lock();
        let mut free = segment.free;
        let sums = Matrix::new(1 << variables, &mut free);
        let wires: Vec<_> = chips.iter().map(|chip| Wires::new(chip, &mut free)).collect();
        let leaves: Vec<_> =
            chips.iter().map(|chip| Matrix::new(chip.flows.len() * chip.instances, &mut free)).collect();
        segment.evaluate(chips, &wires, free);
        let messages = chips.iter().flat_map(|chip| {
            let exists = |&wire: &Wire| (wire as usize) < chip.netlist.wires();
            assert!(chip.flows.iter().copied().flatten().all(exists), "a message's wires exist");
            chip.flows.iter().map(|flow| {
                flow.iter().zip(bits).filter(|(wire, _)| **wire != 0).map(|(&wire, &weight)| (weight, [wire, 1]))
            })
        });
        let (terms, flows) = segment.send_terms(BUS, messages, &mut { free });
        segment.launch(BUS, 0, |launch| {
            for matrix in leaves.iter().chain([&sums]) {
                launch.clear(matrix.planes);
            }
            let mut flows = flows.into_iter();
            launch.fused(|launch| {
                for ((chip, wires), leaves) in chips.iter().zip(&wires).zip(&leaves) {
                    for (column, flow) in flows.by_ref().take(chip.flows.len()).enumerate() {
                        wires.weigh(launch, terms, flow, leaves.planes, [column, chip.flows.len()]);
                    }
                }
            });
        });
        let mut trees = vec![leaves];
        for height in 0..variables {
            let level = trees[height].iter().zip(chips).map(|(nodes, chip)| nodes.halved(chip.flows.len(), &mut free));
            trees.push(level.collect());
        }
        for [below, above] in trees.array_windows() {
            segment.launch_fused(BUS, |launch| {
                for ((below, &above), chip) in below.iter().zip(above).zip(chips) {
                    below.merge(launch, chip.flows.len(), None, above);
                }
            });
        }
        Self { segment: shared, chips, wires, trees, sums, ands: None, free }
    }

    /// Sends a weight for each flow, in a list for each chip.
    fn send_flows(&mut self, mut weights: &[Gf192], free: &mut ScratchAllocator) -> (Planes, Vec<Range<usize>>) {
        let own = |chip: &ChipCells<'_>| weights.split_off(..chip.flows.len()).expect("each flow has a weight");
        let lists = self.chips.iter().map(own).map(|own| own.iter().map(|&weight| (weight, [0; 2])));
        self.segment.lock().send_terms(BUS, lists, free)
    }

    /// The wires of each chip that has this stage, and the stage.
    fn stages(&self, depth: usize) -> Vec<(Wires, &'a Stage)> {
        let stages = self.chips.iter().map(|chip| chip.netlist.stages.get(depth));
        self.wires.iter().zip(stages).filter_map(|(&wires, stage)| Some((wires, stage?))).collect()
    }

    fn send_ands(&self, depth: usize, weights: &[&[Gf192]]) -> Ands {
        let mut free = self.free;
        let stages = self.stages(depth);
        let lists = stages
            .iter()
            .zip(weights)
            .map(|((_, stage), weights)| weights.iter().copied().zip(stage.ands.iter().copied()));
        let (terms, ranges) = self.segment.lock().send_terms(STAGES, lists, &mut free);
        Ands { terms, by_chip: stages.into_iter().map(|(wires, _)| wires).zip(ranges).collect(), free }
    }
}

impl ChipPasses for Chips<'_, '_> {
    fn roots(&mut self) -> Vec<Gf192> {
        let roots = self.trees.last().expect("a tree has a root");
        let wanted = Vec::from_iter(roots.iter().map(|&roots| (roots, roots.entries)));
        self.segment.lock().first_entries(BUS, &wanted).concat()
    }

    fn level_rounds(&mut self, weights: &[Gf192], point: &[Gf192], respond: Respond<'_>) -> Vec<[Gf192; 2]> {
        let mut free = self.free;
        let (terms, flows) = self.send_flows(weights, &mut free);
        let level = self.trees[self.trees.len() - 2 - point.len()].iter().zip(flows);
        let summands = level.map(|(&matrix, terms)| Summand { matrix, terms, form: FORM_PARENT }).collect();
        let rows = self.segment.lock().matrix_rounds(BUS, summands, terms, point, free, respond);
        rows.iter().flat_map(|row| factors(row)).collect()
    }

    fn weigh_leaves(&mut self, weights: &[Gf192]) {
        let (terms, flows) = self.send_flows(weights, &mut { self.free });
        self.segment.lock().launch_fused(BUS, |launch| {
            for (&leaves, flows) in self.trees[0].iter().zip(flows) {
                let pass = launch.pass("weigh_row", leaves.entries).matrix(leaves).planes(terms);
                pass.word(flows.start).word(flows.len()).planes(self.sums.planes);
            }
        });
    }

    fn grid(&mut self, depth: usize, weights: &[&[Gf192]], point: &[Gf192]) -> ([Gf192; 64], Vec<Gf192>) {
        let (sums, mut by_bit) = (self.sums, self.sums);
        self.segment.lock().launch(STAGES, 0, |launch| by_bit = sums.bound(launch, 64, point, &mut { self.free }));
        let by_bit =
            self.segment.lock().first_entries(STAGES, &[(by_bit, 64)]).concat().try_into().expect("there are 64");

        let ands = self.send_ands(depth, weights);
        self.ands = Some(ands.clone());
        let Ands { terms, by_chip: stage, mut free } = ands;
        let entries: usize = stage.iter().map(|(wires, ands)| wires.rows() * ands.len()).sum();
        let weighted = WeightedSum::new(free.planes(6, entries.next_multiple_of(BLOCK_ROWS)), free);
        let grid = self.segment.lock().grid(STAGES, weighted, &[Gf192::ONE], |launch, weighted| {
            launch.clear(weighted.weights);
            let mut first = 0;
            launch.fused(|launch| {
                for (wires, ands) in &stage {
                    assert!(wires.rows() <= 1 << point.len(), "each row has a weight");
                    let pass = launch.pass("gather_operands", wires.rows() * ands.len()).wires(*wires).planes(terms);
                    pass.word(ands.start).planes(weighted.records).planes(weighted.weights).word(first).eq(point);
                    first += wires.rows() * ands.len();
                }
            });
            launch.fused(|launch| {
                for (wires, ands) in stage {
                    wires.weigh(launch, terms, ands, sums.planes, [0, 1]);
                }
            });
        });
        (by_bit, grid)
    }

    fn row_rounds(
        &mut self,
        _: usize,
        weights: &[&[Gf192]],
        z: &[Gf192],
        point: &[Gf192],
        respond: Respond<'_>,
    ) -> [Vec<Gf192>; 2] {
        let Ands { terms, by_chip: stage, mut free } = self.ands.take().expect("the stage's grid comes first");
        let mut rest = self.sums;
        let summand = |(wires, ands): &(Wires, Range<usize>)| Summand {
            matrix: Matrix::new(2 * ands.len() * wires.rows(), &mut free),
            terms: ands.clone(),
            form: FORM_PRODUCT,
        };
        let mut summands: Vec<_> = stage.iter().map(summand).collect();
        self.segment.lock().launch(STAGES, 0, |launch| {
            let sums = launch.store_lane_sums(z);
            launch.fused(|launch| {
                for ((wires, ands), Summand { matrix, .. }) in stage.iter().zip(&summands) {
                    let pass = launch.pass("tabulate_operands", matrix.entries).wires(*wires).planes(terms);
                    pass.word(ands.start).word(ands.len()).planes(matrix.planes).word(sums);
                }
            });
            rest = rest.bound(launch, 1, z, &mut free);
        });
        summands.push(Summand { matrix: rest, terms: 0..1, form: FORM_LINEAR });
        let rows = self.segment.lock().matrix_rounds(STAGES, summands, terms, point, free, respond);
        let operands = rows.iter().flat_map(|row| factors(row)).zip(weights.concat());
        operands.map(|([left, right], weight)| (weight * left, right)).unzip().into()
    }

    fn add_operands(&mut self, depth: usize, [left, right]: [&[Gf192]; 2]) {
        let stages = self.stages(depth);
        let mut weights = left.iter().zip(right);
        let list = |(_, stage): &(Wires, &Stage)| -> Vec<Term> {
            stage
                .ands
                .iter()
                .zip(&mut weights)
                .flat_map(|(&[a, b], (&left, &right))| [(left, [a, 1]), (right, [b, 1])])
                .collect()
        };
        let (terms, ranges) = self.segment.lock().send_terms(STAGES, stages.iter().map(list), &mut { self.free });
        self.segment.lock().launch_fused(STAGES, |launch| {
            for ((wires, _), operands) in stages.iter().zip(ranges) {
                wires.weigh(launch, terms, operands, self.sums.planes, [0, 1]);
            }
        });
    }
}

/// Each column's left and right factors.
fn factors(row: &[Gf192]) -> impl Iterator<Item = [Gf192; 2]> {
    let (left, right) = row.split_at(row.len() / 2);
    left.iter().zip(right).map(|(&left, &right)| [left, right])
}
