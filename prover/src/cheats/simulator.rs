//! The chips' constraints, checked directly. It shares no pass with the kernels.

use std::collections::HashMap;

use proofhouse_protocol::chips::{Chip, ChipKind, Direction};
use proofhouse_protocol::circuit::Circuit;
use proofhouse_verifier::Digest;

/// How often each message is pushed, less how often it is pulled.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Bus(HashMap<Vec<u8>, i64>);

/// What a witness gets wrong.
#[derive(Debug, PartialEq, Eq)]
pub enum Flaw {
    Constraint(ChipKind),
    Unbalanced,
}

/// Every wire of up to 64 instances.
pub struct Simulation<'a> {
    chip: &'a Chip,
    wires: Vec<u64>,
}

pub fn bit(cells: &[Digest], instances: usize, instance: usize, bit: usize) -> bool {
    cells[bit / 256 * instances + instance][bit % 256 / 8] >> (bit % 8) & 1 == 1
}

impl Bus {
    fn add(&mut self, direction: Direction, message: Vec<u8>) {
        let count = self.0.remove(&message).unwrap_or(0) + if direction == Direction::Push { 1 } else { -1 };
        if count != 0 && message.iter().any(|&byte| byte != 0) {
            self.0.insert(message, count);
        }
    }
}

impl<'a> Simulation<'a> {
    pub fn new(chip: &'a Chip, input: impl Fn(usize) -> u64) -> Self {
        let mut wires: Vec<_> = [0, u64::MAX].into_iter().chain((0..chip.netlist.inputs).map(input)).collect();
        for stage in &chip.netlist.stages {
            stage.ands.iter().for_each(|&[a, b]| wires.push(wires[a as usize] & wires[b as usize]));
            stage.xors.iter().for_each(|&[a, b]| wires.push(wires[a as usize] ^ wires[b as usize]));
        }
        Self { chip, wires }
    }

    /// The instances in which some wire is not zero that must be.
    pub fn broken(&self) -> u64 {
        self.chip.zeros.iter().fold(0, |broken, &wire| broken | self.wires[wire as usize])
    }

    pub fn send(&self, instance: usize, bus: &mut Bus) {
        for flow in &self.chip.interactions {
            let byte = |wires: &[u32]| {
                wires.iter().rev().fold(0, |byte, &wire| 2 * byte + (self.wires[wire as usize] >> instance & 1) as u8)
            };
            bus.add(flow.direction, flow.wires.chunks(8).map(byte).collect());
        }
    }
}

/// It takes the permutations on trust.
pub fn check(circuit: &Circuit, cells: &[Digest]) -> Result<(), Flaw> {
    let mut bus = Bus::default();
    circuit.messages.0.iter().for_each(|(direction, post)| bus.add(*direction, post.clone()));
    for instances in &circuit.chips {
        let cells = &cells[instances.cells()];
        for first in (0..instances.count).step_by(64) {
            let count = (instances.count - first).min(64);
            let input =
                |wire| (0..count).map(|at| u64::from(bit(cells, instances.count, first + at, wire)) << at).sum();
            let simulation = Simulation::new(instances.chip(), input);
            if simulation.broken() << (64 - count) != 0 {
                return Err(Flaw::Constraint(instances.kind));
            }
            (0..count).for_each(|at| simulation.send(at, &mut bus));
        }
    }
    bus.0.is_empty().then_some(()).ok_or(Flaw::Unbalanced)
}
