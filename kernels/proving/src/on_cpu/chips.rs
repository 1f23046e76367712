//! Chips whose wires are computed afresh for each pass.

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::{Gf192, add_scaled};
use proofhouse_kernels::keccak::ROUND_CONSTANTS;

use super::gates::GatesOnCpu;
use super::states::Permute;
use crate::instances::Instances;
use crate::{ChipPasses, Circuit, GatePasses, Program, RowInputs, StatePasses, States, WireLists};

pub(super) struct ChipsOnCpu<'a> {
    pub backend: Backend,
    pub permute: Permute<'a>,
    pub chips: Vec<(&'a Circuit, Instances<'a>)>,
}

impl ChipPasses for ChipsOnCpu<'_> {
    fn weigh_each(&self, lists: &[&WireLists], weights: &[Gf192]) -> Vec<Vec<Gf192>> {
        let chips = self.chips.iter().zip(lists);
        chips.flat_map(|((circuit, instances), lists)| instances.weigh(lists.program(circuit), weights)).collect()
    }

    fn weigh_together(&self, chip: usize, lists: &WireLists, weights: &[Gf192], factors: &[Gf192]) -> Vec<Gf192> {
        let (circuit, instances) = &self.chips[chip];
        let mut sums = vec![Gf192::ZERO; 64 * instances.groups];
        for (own, &factor) in instances.weigh(lists.program(circuit), weights).iter().zip(factors) {
            add_scaled(self.backend, &mut sums, factor, own);
        }
        sums
    }

    fn permute(&mut self, inputs: &[RowInputs<'_>], rows: usize) -> Box<dyn StatePasses + '_> {
        let mut states = States::zeros(self.backend, rows);
        for RowInputs { chip, lists, first_row } in inputs {
            let (circuit, instances) = &self.chips[*chip];
            instances.set_states(&Program::new(circuit.netlist, lists), &mut states, *first_row);
        }
        (self.permute)(states, ROUND_CONSTANTS.len())
    }

    fn gates(&mut self, sums: Vec<Gf192>) -> Box<dyn GatePasses + '_> {
        Box::new(GatesOnCpu::new(self.backend, &self.chips, sums))
    }
}
