//! The chips' ANDs, with the operands of a few stages held at a time.

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{Gf192, add_scaled, dot};

use crate::instances::Instances;
use crate::{Circuit, GatePasses, GateRounds, Gates, Respond, StageWeights, eq_weights};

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
        let (stage, mut by_bit) = (weighted(&self.stage, weights), [Gf192::ZERO; 64]);
        for (sums, weight) in self.sums.chunks(64).zip(eq_weights(self.backend, point, self.sums.len() / 64)) {
            add_scaled(self.backend, &mut by_bit, weight, sums);
        }
        for (gates, weights) in &stage {
            gates.add_products(weights, &mut self.sums);
        }
        (by_bit, Gates::grid(self.backend, &stage, point))
    }

    fn sums_by_group(&mut self, bits: &[Gf192]) -> Vec<Gf192> {
        self.sums.chunks(64).map(|sums| dot(self.backend, sums, bits)).collect()
    }

    fn rounds(
        &mut self,
        weights: StageWeights<'_>,
        z: &[Gf192],
        point: &[Gf192],
        respond: Respond<'_>,
    ) -> [Vec<Gf192>; 2] {
        self.rounds.run(self.backend, &weighted(&self.stage, weights), z, point, respond)
    }

    fn add_operands(&mut self, weights: [StageWeights<'_>; 2]) {
        for (chip, gates) in &self.stage {
            gates.add_operands(weights.map(|weights| weights[*chip]), &mut self.sums);
        }
    }
}
