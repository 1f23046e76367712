//! The chips' ANDs, with the operands of a few stages held at a time.

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{Gf192, eq_table};

use crate::instances::Instances;
use crate::products::scaled_eq_weights;
use crate::tables::eq_terms_round;
use crate::{
    BlockSums, Circuit, EqTerm, GatePasses, GateRounds, Gates, OperandWeights, Respond, StageWeights, eq_weights, fold,
};

pub(super) struct GatesOnCpu<'a> {
    backend: Backend,
    chips: &'a [(&'a Circuit, Instances<'a>)],
    sums: Vec<Gf192>,
    /// For each chip, its next stages, the very next last.
    held: Vec<Vec<Gates>>,
    /// Each chip that has the current stage, with its operands.
    stage: Vec<(usize, Gates)>,
    rounds: GateRounds,
}

/// The passes for stages that no chip has, which only move the sums' point. They are not worth a trip to a device.
pub fn without_gates(backend: Backend, sums: Vec<Gf192>) -> impl GatePasses {
    GatesOnCpu::new(backend, &[], sums)
}

impl<'a> GatesOnCpu<'a> {
    pub fn new(backend: Backend, chips: &'a [(&'a Circuit, Instances<'a>)], sums: Vec<Gf192>) -> Self {
        let held = chips.iter().map(|_| Vec::new()).collect();
        Self { backend, chips, sums, held, stage: Vec::new(), rounds: GateRounds::default() }
    }

    fn take_stage(&mut self, depth: usize) {
        self.stage.clear();
        for (chip, ((circuit, instances), held)) in self.chips.iter().zip(&mut self.held).enumerate() {
            if held.is_empty() && !circuit.ands(depth).is_empty() {
                *held = instances.operands(circuit.operands(depth));
            }
            self.stage.extend(held.pop().map(|gates| (chip, gates)));
        }
    }
}

fn weighted<'a>(stage: &'a [(usize, Gates)], weights: StageWeights<'a>) -> Vec<(&'a Gates, &'a [Gf192])> {
    stage.iter().map(|(chip, gates)| (gates, weights[*chip])).collect()
}

impl GatePasses for GatesOnCpu<'_> {
    fn start(&mut self, depth: usize, weights: StageWeights<'_>, point: &[Gf192]) -> ([Gf192; 64], Vec<Gf192>) {
        self.take_stage(depth);
        let (stage, by_group) = (weighted(&self.stage, weights), eq_weights(self.backend, point, self.sums.len() / 64));
        let by_bit = BlockSums::ByPlace(&by_group).of(self.backend, &self.sums).try_into().expect("a block has 64");
        for (gates, weights) in &stage {
            gates.add_products(weights, &mut self.sums);
        }
        (by_bit, Gates::grid(self.backend, &stage, point))
    }

    fn rounds(
        &mut self,
        weights: StageWeights<'_>,
        z: &[Gf192],
        point: &[Gf192],
        respond: Respond<'_>,
    ) -> [Vec<Gf192>; 2] {
        let (backend, mut unbound) = (self.backend, point);
        let sums = BlockSums::ByBlock(&eq_table(z)).of(backend, &self.sums);
        let mut linear = [EqTerm { weight: Gf192::ONE, tables: [Vec::new(), Vec::new(), sums] }];
        self.rounds.run(backend, &weighted(&self.stage, weights), z, point, &mut |[at_one, leading]| {
            let challenge = respond([at_one + eq_terms_round(backend, &linear, unbound)[0], leading]);
            fold(backend, &mut linear[0].tables[2], challenge);
            unbound = &unbound[1..];
            challenge
        })
    }

    fn add_operands(&mut self, OperandWeights { sides, point, ands }: &OperandWeights<'_>) {
        for (chip, gates) in &self.stage {
            let [left, right] = sides.map(|side| scaled_eq_weights(self.backend, side, point, ands[*chip].clone()));
            gates.add_operands([&left, &right], &mut self.sums);
        }
    }
}
