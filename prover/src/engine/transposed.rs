//! Weights on the fixed matrix's rows, carried back to its columns.

use proofhouse_kernels::binary::{Gf192, Wire};
use proofhouse_protocol::algebra::Weights;
use proofhouse_protocol::dimensions::{BLOCK_VARIABLES, MATRIX_COLUMN_VARIABLES, MESSAGE_VARIABLES};
use proofhouse_protocol::evaluator::Op;
use proofhouse_protocol::leaf::{LeafCircuit, StageSections, WordRegion};
use proofhouse_protocol::matrix::Part;
use proofhouse_protocol::step::Step;
use proofhouse_protocol::verify::bus::PRESENCE_WORD;

use super::sumcheck::Table;

/// A weight on each wire of each chip. The stages are taken from the deepest up.
pub(super) struct WireWeights<'a> {
    circuit: &'a LeafCircuit,
    members: Vec<Table>,
}

fn spread(wires: &mut [Gf192], list: impl Iterator<Item = Wire>, weights: impl IntoIterator<Item = Gf192>) {
    list.zip(weights).for_each(|(wire, weight)| wires[wire as usize] += weight);
}

impl<'a> WireWeights<'a> {
    /// Takes the weights of the rows for zeros, permutations and messages.
    pub fn new(circuit: &'a LeafCircuit, rows: &Weights) -> Self {
        let messages = rows.entries(circuit.messages.first, 1 << circuit.messages.variables);
        let members = circuit.members.iter().enumerate().map(|(index, member)| {
            let mut wires = vec![Gf192::ZERO; member.chip.netlist.wires()];
            circuit.for_each_port(index, |first, list| {
                spread(&mut wires, list.iter().copied(), rows.entries(first, list.len()))
            });
            for (interaction, number) in member.chip.interactions.iter().zip(&member.interactions) {
                let words = &messages[number << MESSAGE_VARIABLES..];
                wires[interaction.presence as usize] += words[PRESENCE_WORD];
                for (bits, &word) in interaction.wires.chunks(64).zip(words) {
                    spread(
                        &mut wires,
                        bits.iter().copied(),
                        std::iter::successors(Some(word), |bit| Some(bit.times_x())),
                    );
                }
            }
            wires
        });
        Self { circuit, members: members.collect() }
    }

    /// Hands the weights of a stage's XORs on to their operands. Returns the weights of its ANDs.
    pub fn ands(&mut self, depth: usize) -> Table {
        let mut ands = Table::new();
        for (member, wires) in self.circuit.members.iter().zip(&mut self.members) {
            let Some(stage) = member.chip.netlist.stages.get(depth) else { continue };
            for (at, operands) in stage.xors.iter().enumerate().rev() {
                let weight = wires[stage.first + stage.ands.len() + at];
                operands.iter().for_each(|&operand| wires[operand as usize] += weight);
            }
            ands.extend(&wires[stage.first..][..stage.ands.len()]);
        }
        ands
    }

    /// Takes the weights of the rows for a stage's left and right operands.
    pub fn add_operands(&mut self, stage: &StageSections, rows: &Weights) {
        for side in 0..2 {
            let weights = rows.entries(stage.operands.first + (side << stage.ands.variables), stage.count);
            for (member, wires) in self.circuit.members.iter().zip(&mut self.members) {
                let Some(own) = member.chip.netlist.stages.get(stage.depth) else { continue };
                let first = member.first_ands[stage.depth - 1];
                spread(wires, own.ands.iter().map(|operands| operands[side]), weights[first..].iter().copied());
            }
        }
    }

    /// Hands on the weights of the XORs that read only committed bits.
    pub fn finish(&mut self) {
        self.ands(0);
    }

    /// The weights of a region's bits, once all are [finished](Self::finish).
    pub fn committed(&self, region: &WordRegion) -> &[Gf192] {
        &self.members[region.member][1 + (region.first_slot << BLOCK_VARIABLES)..]
            [..1 << (BLOCK_VARIABLES + region.variables)]
    }
}

/// Adds `rowsᵀ·matrix` to `columns`, for a step whose matrix starts at `first_row`.
pub(super) fn add_step(step: Step, rows: &Weights, first_row: usize, columns: &mut [Gf192]) {
    let tape = step.tape();
    let mut forms = vec![Gf192::ZERO; tape.ops.len()];
    step.for_each_list(|first, list| {
        let list = Vec::from_iter(list);
        spread(&mut forms, list.iter().copied(), rows.entries(first_row + first, list.len()));
    });
    for (form, &op) in tape.ops.iter().enumerate().rev() {
        let weight = forms[form];
        match op {
            Op::Zero => {}
            Op::Word(word) => columns[word as usize] += weight,
            Op::Element(first) => spread(columns, first.., [weight, weight.times_y(), weight.times_y().times_y()]),
            Op::Add(a, b) => spread(&mut forms, [a, b].into_iter(), [weight; 2]),
            Op::Scale(form, constant) => forms[form as usize] += weight * tape.constants[constant as usize],
        }
    }
}

/// `rowsᵀ·M`.
pub(super) fn columns_of(rows: &Weights) -> Table {
    let (circuit, mut columns) = (LeafCircuit::full(), vec![Gf192::ZERO; 1 << MATRIX_COLUMN_VARIABLES]);
    let mut wires = WireWeights::new(circuit, rows);
    for stage in circuit.stages.iter().rev() {
        columns[stage.ands.first..][..stage.count].copy_from_slice(&wires.ands(stage.depth));
        wires.add_operands(stage, rows);
    }
    wires.finish();
    for region in &circuit.word_regions {
        let own = wires.committed(region);
        columns[circuit.committed.first + (region.first << BLOCK_VARIABLES)..][..own.len()].copy_from_slice(own);
    }
    Step::ALL.into_iter().for_each(|step| add_step(step, rows, Part::Step(step).first_row(), &mut columns));
    columns
}

#[cfg(test)]
mod tests {
    use proofhouse_kernels::Backend;
    use proofhouse_protocol::algebra::Tensor;
    use proofhouse_protocol::dimensions::MATRIX_ROW_VARIABLES;
    use rand::prelude::*;

    use super::*;

    #[test]
    fn no_and_has_a_weight_that_is_always_zero() {
        let mut rng = StdRng::seed_from_u64(1);
        let point = Vec::from_iter((0..MATRIX_ROW_VARIABLES).map(|_| Gf192(rng.random())));
        let columns = columns_of(&Weights::new(Backend::detect(), &[Tensor::eq(0, &point[1..])]));
        for stage in &LeafCircuit::full().stages {
            assert!(!columns[stage.ands.first..][..stage.count].contains(&Gf192::ZERO), "stage {}", stage.depth);
        }
    }
}
