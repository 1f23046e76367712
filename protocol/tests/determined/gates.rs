//! A compiled chip's gates, by their wires.

use std::ops::Range;

use proofhouse_kernels::binary::Wire;
use proofhouse_protocol::chips::Chip;

#[derive(Clone, Copy)]
pub struct Gate {
    pub is_and: bool,
    pub operands: [Wire; 2],
}

pub struct Gates {
    /// Constants and committed bits have none. Committed bit `i` is wire `i + 1`.
    pub by_wire: Vec<Option<Gate>>,
    /// The last committed bit that each wire depends on.
    pub last_bits: Vec<usize>,
}

impl Gates {
    pub fn of(chip: &Chip) -> Self {
        let mut last_bits = Vec::from_iter([0].into_iter().chain(0..=chip.netlist.inputs));
        let mut by_wire = vec![None; last_bits.len()];
        for stage in &chip.netlist.stages {
            for (index, &operands) in stage.ands.iter().chain(&stage.xors).enumerate() {
                by_wire.push(Some(Gate { is_and: index < stage.ands.len(), operands }));
                last_bits.push(last_bits[operands[0] as usize].max(last_bits[operands[1] as usize]));
            }
        }
        Self { by_wire, last_bits }
    }

    /// Those of the zeros whose last committed bit is one of these.
    pub fn ending_in(&self, bits: &Range<usize>, zeros: &[Wire]) -> Vec<Wire> {
        zeros.iter().copied().filter(|&zero| bits.contains(&self.last_bits[zero as usize])).collect()
    }
}
