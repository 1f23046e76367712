//! Runs the chips directly, 64 instances at a time, with no proof.

use std::collections::HashMap;

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::Wire;
use proofhouse_kernels::keccak::permute_many;
use proofhouse_protocol::chips::{Chip, ChipKind, Direction, IMAGE_OF_ZERO};
use proofhouse_protocol::statement::Post;

use crate::engine::leaf::LeafWords;
use crate::pieces::lone_layout;
use crate::records::Records;

/// Why the chips are not satisfied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    Zero(ChipKind),
    Permutation(ChipKind),
    Unbalanced,
}

/// For each message, how much more often it is pushed than pulled. A message's first byte says whether it is present.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Bus(HashMap<Vec<u8>, i64>);

impl Bus {
    fn add(&mut self, mut message: Vec<u8>, direction: Direction) {
        while message.pop_if(|byte| *byte == 0).is_some() {}
        let count = self.0.remove(&message).unwrap_or(0) + if direction == Direction::Push { 1 } else { -1 };
        if count != 0 && !message.is_empty() {
            self.0.insert(message, count);
        }
    }
}

/// Every wire of one group.
pub(super) struct Group<'a> {
    chip: &'a Chip,
    wires: Vec<u64>,
}

impl<'a> Group<'a> {
    pub fn new(chip: &'a Chip, committed: &[u64]) -> Self {
        let mut wires = [&[0], committed].concat();
        for stage in &chip.netlist.stages {
            stage.ands.iter().for_each(|&[a, b]| wires.push(wires[a as usize] & wires[b as usize]));
            stage.xors.iter().for_each(|&[a, b]| wires.push(wires[a as usize] ^ wires[b as usize]));
        }
        Self { chip, wires }
    }

    /// The instances in which some zero is not zero.
    pub fn broken(&self) -> u64 {
        self.chip.zeros.iter().fold(0, |broken, &zero| broken | self.wires[zero as usize])
    }

    /// The instances in which some message is present.
    pub fn sending(&self) -> u64 {
        self.chip.interactions.iter().fold(0, |sending, message| sending | self.wires[message.presence as usize])
    }

    fn number(&self, wires: &[Wire], instance: usize) -> u64 {
        wires.iter().rfold(0, |number, &wire| 2 * number + (self.wires[wire as usize] >> instance & 1))
    }

    pub fn permutes_rightly(&self, instance: usize) -> bool {
        self.chip.permutations.iter().all(|permutation| {
            let mut state =
                [std::array::from_fn(|lane| self.number(&permutation.input_wires[64 * lane..][..64], instance))];
            permute_many(Backend::PORTABLE, &mut state);
            let mut lanes = permutation.output.lanes().zip(permutation.output_wires.chunks(64));
            lanes.all(|(lane, wires)| self.number(wires, instance) == state[0][lane] ^ IMAGE_OF_ZERO[lane])
        })
    }

    pub fn send(&self, instance: usize, bus: &mut Bus) {
        for interaction in &self.chip.interactions {
            let bytes = [std::slice::from_ref(&interaction.presence)].into_iter().chain(interaction.wires.chunks(8));
            bus.add(bytes.map(|byte| self.number(byte, instance) as u8).collect(), interaction.direction);
        }
    }
}

/// Visits each group's chip and committed words.
pub(super) fn for_each_group<E>(
    records: &Records,
    mut visit: impl FnMut(ChipKind, Vec<u64>) -> Result<(), E>,
) -> Result<(), E> {
    let (circuit, shape, _) = lone_layout(records).unwrap();
    let words = LeafWords::new(Backend::detect(), &circuit, shape, records.clone());
    for ((_, member), chip) in words.present().zip(words.chips()) {
        for group in 0..chip.groups {
            let regions = chip.regions.iter().map(|region| &words.witness.words(words.backend)[region.clone()]);
            let own = regions.flat_map(|region| region.chunks(region.len() / chip.groups).nth(group));
            visit(member.kind, own.flatten().copied().collect())?;
        }
    }
    Ok(())
}

/// Whether the records satisfy the chips, when the verifier pushes and pulls these posts.
pub(super) fn check(records: &Records, pushed: &[Post], pulled: &[Post]) -> Result<(), Flaw> {
    let mut bus = Bus::default();
    for (posts, direction) in [(pushed, Direction::Push), (pulled, Direction::Pull)] {
        posts.iter().for_each(|post| bus.add([&[1], &post[..]].concat(), direction));
    }
    for_each_group(records, |kind, committed| {
        let group = Group::new(kind.chip(), &committed);
        (group.broken() == 0).then_some(()).ok_or(Flaw::Zero(kind))?;
        (0..64).for_each(|instance| group.send(instance, &mut bus));
        (0..64).all(|instance| group.permutes_rightly(instance)).then_some(()).ok_or(Flaw::Permutation(kind))
    })?;
    bus.0.is_empty().then_some(()).ok_or(Flaw::Unbalanced)
}
