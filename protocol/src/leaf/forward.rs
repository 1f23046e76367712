//! The chips' matrix times a vector. The matrix is never stored: it is their XOR gates.

use proofhouse_kernels::binary::{Gf192, Wire};

use super::{LeafCircuit, Member};
use crate::algebra::Weights;
use crate::dimensions::{BIT_VARIABLES, BLOCK_VARIABLES, LANE_VARIABLES, MESSAGE_VARIABLES};

/// The rows that are handed over at a time.
const RUN: usize = 1 << 10;

impl LeafCircuit {
    /// Gives `emit` every run of the product that may not be zero, with the run's first row.
    pub fn multiply(&self, columns: &Weights, emit: &mut dyn FnMut(usize, &[Gf192])) {
        let (mut wires, mut run) = (Vec::new(), Vec::with_capacity(RUN));
        for (index, member) in self.members.iter().enumerate() {
            self.set_wires(index, columns, &mut wires);
            self.for_each_list(index, |first, list| {
                for first in (first..).step_by(RUN) {
                    run.clear();
                    run.extend(list.take(RUN).map(|wire| wires[wire as usize]));
                    if run.is_empty() {
                        break;
                    }
                    emit(first, &run);
                }
            });
            for (interaction, number) in member.chip.interactions.iter().zip(&member.interactions) {
                let mut words = [Gf192::ZERO; 1 << MESSAGE_VARIABLES];
                for (word, bits) in words.iter_mut().zip(interaction.wires.chunks(64)) {
                    *word = bits.iter().rfold(Gf192::ZERO, |word, &bit| word.times_x() + wires[bit as usize]);
                }
                words[words.len() - 1] = wires[interaction.presence as usize];
                emit(self.messages.first + (number << MESSAGE_VARIABLES), &words);
            }
        }
    }

    /// Sets a member's committed bits and ANDs from their columns, and runs its XORs.
    fn set_wires(&self, member: usize, columns: &Weights, wires: &mut Vec<Gf192>) {
        let Member { chip, first_ands, .. } = &self.members[member];
        wires.clear();
        wires.resize(chip.netlist.wires(), Gf192::ZERO);
        for region in self.word_regions.iter().filter(|region| region.member == member) {
            let own =
                &mut wires[1 + (region.first_slot << BLOCK_VARIABLES)..][..1 << (BLOCK_VARIABLES + region.variables)];
            columns.add_to(self.committed.first + (region.first << BLOCK_VARIABLES), own);
        }
        for (depth, stage) in chip.netlist.stages.iter().enumerate() {
            if let Some(before) = depth.checked_sub(1) {
                let first = self.stages[before].ands.first + first_ands[before];
                columns.add_to(first, &mut wires[stage.first..][..stage.ands.len()]);
            }
            for (wire, &[a, b]) in (stage.first + stage.ands.len()..).zip(&stage.xors) {
                wires[wire] = wires[a as usize] + wires[b as usize];
            }
        }
    }

    /// Visits each list of a member's wires that are consecutive rows of the matrix, with the first of those rows.
    fn for_each_list(&self, member: usize, mut visit: impl FnMut(usize, &mut dyn Iterator<Item = Wire>)) {
        self.for_each_port(member, |first, wires| visit(first, &mut wires.iter().copied()));
        let Member { chip, first_ands, .. } = &self.members[member];
        for ((stage, sections), first) in chip.netlist.stages[1..].iter().zip(&self.stages).zip(first_ands) {
            for side in 0..2 {
                let first = sections.operands.first + (side << sections.ands.variables) + first;
                visit(first, &mut stage.ands.iter().map(|operands| operands[side]));
            }
        }
    }

    /// The same for the member's zeros and permutations alone.
    pub fn for_each_port(&self, member: usize, mut visit: impl FnMut(usize, &[Wire])) {
        let Member { chip, first_zero, .. } = &self.members[member];
        visit(self.zeros.first + first_zero, &chip.zeros);
        for region in self.row_regions.iter().filter(|region| region.member == member) {
            for (number, &own) in (region.first..).zip(&region.permutations) {
                let (first, permutation) = (number << (BIT_VARIABLES + LANE_VARIABLES), &chip.permutations[own]);
                visit(self.inputs.first + first, &permutation.input_wires);
                visit(self.outputs.first + first + 64 * region.output.lanes().start, &permutation.output_wires);
            }
        }
    }
}
