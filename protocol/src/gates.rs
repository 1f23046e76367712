//! The chips' gates, backwards a stage at a time: from their messages and their zeros to one claim about the cells.
//!
//! A claim weighs wires, each extended to one point over the instances. XORs hand their weights to their operands for
//! nothing. The deepest ANDs take two sumchecks, which all chips share:
//!
//! ```text
//! Σ_gate w·(left·right)(r) + rest(r)
//!   ─ sumcheck over the instances ─►  Σ_gate w·left(r′)·right(r′) + rest(r′)
//!   ─ sumcheck over the gates ─►      (w·left)(s, r′) and right(s, r′), which are weights on shallower wires
//! ```

use proofhouse_kernels::binary::{Gf192, Netlist, Reading, Stage, eq_table};

use crate::bus::LevelClaim;
use crate::cells::CellClaim;
use crate::circuit::{Circuit, Instances, Links, index_bits};
use crate::transcript::Transcript;
use crate::weights::{eq_prefix, sum_below};

/// `Σ_chip Σ_wire weight·Σ_instance eq(point, instance)·wire(instance) = value`.
#[expect(missing_docs, reason = "the type's equation defines them")]
pub struct WireClaim<'a> {
    chips: &'a [Instances],
    weights: Vec<Vec<Gf192>>,
    pub point: Vec<Gf192>,
    pub value: Gf192,
}

impl<'a> WireClaim<'a> {
    /// The bus's claim on its leaves, and a random mix of the wires that must be zero.
    pub fn new(circuit: &'a Circuit, bits: &[Gf192], leaves: LevelClaim, transcript: &mut Transcript) -> Self {
        let zeros = circuit.chips.iter().map(|instances| instances.chip().zeros.len()).sum();
        let zeros = eq_prefix(&transcript.challenges(index_bits(zeros)), zeros, transcript.challenge());
        let (mut interactions, mut zeros) = (eq_table(&leaves.interactions).into_iter(), zeros.into_iter());
        let weigh = |instances: &Instances| {
            let (chip, mut weights) = (instances.chip(), vec![Gf192::ZERO; instances.chip().netlist.wires()]);
            for (interaction, factor) in chip.interactions.iter().zip(&mut interactions) {
                let live = interaction.wires.iter().zip(bits).filter(|(wire, _)| **wire != 0);
                live.for_each(|(&wire, &bit)| weights[wire as usize] += factor * bit);
            }
            chip.zeros.iter().zip(&mut zeros).for_each(|(&wire, weight)| weights[wire as usize] += weight);
            weights
        };
        let weights = circuit.chips.iter().map(weigh).collect();
        Self { chips: &circuit.chips, weights, point: leaves.nodes, value: leaves.value }
    }

    /// The stages that have ANDs, deepest first.
    pub fn depths(&self) -> impl Iterator<Item = usize> + use<> {
        (1..self.chips.iter().map(|instances| instances.chip().netlist.stages.len()).fold(0, usize::max)).rev()
    }

    /// Each chip that has this stage, by its number.
    fn stages(&self, depth: usize) -> impl Iterator<Item = (usize, &'static Stage)> + use<'a> {
        let stages = self.chips.iter().map(move |instances| instances.chip().netlist.stages.get(depth));
        stages.enumerate().filter_map(|(chip, stage)| Some((chip, stage?)))
    }

    /// Moves the weights off a stage's XORs, and returns those of its ANDs, for each chip that has the stage.
    pub fn enter(&mut self, depth: usize) -> Vec<&[Gf192]> {
        for (chip, Stage { first, ands, xors }) in self.stages(depth) {
            let weights = &mut self.weights[chip];
            for (gate, operands) in xors.iter().enumerate().rev() {
                let weight = weights[first + ands.len() + gate];
                operands.iter().for_each(|&operand| weights[operand as usize] += weight);
            }
        }
        self.stages(depth).map(|(chip, stage)| &self.weights[chip][stage.first..][..stage.ands.len()]).collect()
    }

    /// Moves the weights off a stage's ANDs, once the sumcheck over them has ended at `gate` with these `operands`. The
    /// value is that of the rest. Returns what each AND gave to its left operand, and to its right one.
    pub fn leave(
        &mut self,
        depth: usize,
        gate: &[Gf192],
        operands: [Gf192; 2],
        transcript: &mut Transcript,
    ) -> [Vec<Gf192>; 2] {
        let count = self.stages(depth).map(|(_, stage)| stage.ands.len()).sum();
        let [mut left, right] = operands.map(|value| {
            let factor = transcript.challenge();
            self.value += factor * value;
            eq_prefix(gate, count, factor)
        });
        let mut gifts = left.iter_mut().zip(&right);
        for (chip, Stage { first, ands, .. }) in self.stages(depth) {
            let weights = &mut self.weights[chip];
            for ((wire, &[a, b]), (left, &right)) in (*first..).zip(ands).zip(&mut gifts) {
                *left *= weights[wire];
                weights[a as usize] += *left;
                weights[b as usize] += right;
            }
        }
        [left, right]
    }

    /// With no AND left, the claim is about committed bits, and the wire that is one in every instance.
    pub fn on_cells(mut self) -> CellClaim<'static> {
        self.enter(0);
        let mut claim = CellClaim { readings: Vec::new(), value: self.value };
        for (instances, weights) in self.chips.iter().zip(&self.weights) {
            claim.value += weights[1] * sum_below(&self.point, instances.count);
            let committed = &weights[Netlist::FIRST_INPUT..][..instances.chip().netlist.inputs];
            claim.readings.extend(committed.chunks(256).enumerate().map(|(slot, bits)| Reading {
                links: vec![Links { row: 0, cell: instances.cell(slot), count: instances.count }].into(),
                point: self.point.clone(),
                bits: bits.to_vec(),
            }));
        }
        claim
    }
}
