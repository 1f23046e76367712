//! A set of chips, and where each has its rows and columns in their matrix.

use std::cmp::Reverse;
use std::sync::LazyLock;

use crate::chips::{Chip, ChipKind, Direction, Output};
use crate::dimensions::{
    BIT_VARIABLES, BLOCK_VARIABLES, LANE_VARIABLES, MATRIX_COLUMN_VARIABLES, MATRIX_STEP_ROWS, MESSAGE_VARIABLES,
};

/// `2^variables` rows or columns of the matrix, from a multiple of that count.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct Section {
    pub first: usize,
    pub variables: usize,
}

/// A chip, and its places among those of all the circuit's chips.
pub struct Member {
    /// Which chip.
    pub kind: ChipKind,
    /// Its constraints.
    pub chip: &'static Chip,
    /// The number of its first zero.
    pub first_zero: usize,
    /// For each stage from stage 1, the number of its first AND.
    pub first_ands: Vec<usize>,
    /// The number of each of its interactions. Pushes are in the lower half of the numbers, and pulls in the upper.
    pub interactions: Vec<usize>,
}

/// A power-of-two count of one chip's slots.
pub struct WordRegion {
    /// The chip, as an index of the circuit's members.
    pub member: usize,
    /// Log₂ of the count.
    pub variables: usize,
    /// The first of them, among the chip's slots.
    pub first_slot: usize,
    /// The first of them, among all the circuit's.
    pub first: usize,
}

/// A power-of-two count of one chip's permutations, whose outputs are of one kind.
pub struct RowRegion {
    /// The chip, as an index of the circuit's members.
    pub member: usize,
    /// Log₂ of the count.
    pub variables: usize,
    /// Which of the chip's permutations.
    pub permutations: Vec<usize>,
    /// Their kind of output.
    pub output: Output,
    /// The first of them, among all the circuit's.
    pub first: usize,
}

/// The ANDs of all the chips at one depth.
pub struct StageSections {
    /// From 1.
    pub depth: usize,
    /// How many there are.
    pub count: usize,
    /// The columns of their outputs.
    pub ands: Section,
    /// The rows of their left operands, and in the upper half their right ones.
    pub operands: Section,
}

/// Some chips, as one circuit.
pub struct LeafCircuit {
    /// The chips.
    pub members: Vec<Member>,
    /// The widest first.
    pub word_regions: Vec<WordRegion>,
    /// The widest first.
    pub row_regions: Vec<RowRegion>,
    /// From stage 1.
    pub stages: Vec<StageSections>,
    /// The columns of the committed bits, slot by slot.
    pub committed: Section,
    /// The rows of the wires that must be zero.
    pub zeros: Section,
    /// The rows of the messages' words.
    pub messages: Section,
    /// The rows of the permutations' inputs.
    pub inputs: Section,
    /// The rows of their outputs.
    pub outputs: Section,
}

impl Section {
    fn holding(count: usize, further_variables: usize) -> Self {
        Self { first: 0, variables: count.next_power_of_two().ilog2() as usize + further_variables }
    }
}

impl LeafCircuit {
    /// The circuit of every chip, which is built on first use.
    pub fn full() -> &'static Self {
        static FULL: LazyLock<LeafCircuit> = LazyLock::new(|| {
            let circuit = LeafCircuit::new(ChipKind::ALL.iter().copied());
            let [rows, columns] = circuit.dimensions();
            assert!(
                rows <= MATRIX_STEP_ROWS && columns <= 1 << MATRIX_COLUMN_VARIABLES,
                "{rows} rows, {columns} columns"
            );
            circuit
        });
        &FULL
    }

    /// The circuit of these chips.
    pub fn new(kinds: impl Iterator<Item = ChipKind>) -> Self {
        let (mut zeros, mut ands, mut interactions) = (0, Vec::new(), [0; 2]);
        let member = |kind: ChipKind| {
            let (chip, stages) = (kind.chip(), &kind.chip().netlist.stages[1..]);
            ands.resize(ands.len().max(stages.len()), 0);
            let number = |direction: Direction| take(&mut interactions[direction as usize], 1);
            Member {
                kind,
                chip,
                first_zero: take(&mut zeros, chip.zeros.len()),
                first_ands: stages.iter().zip(&mut ands).map(|(stage, next)| take(next, stage.ands.len())).collect(),
                interactions: chip.interactions.iter().map(|interaction| interaction.direction).map(number).collect(),
            }
        };
        let mut members = Vec::from_iter(kinds.map(member));
        let half = interactions[0].max(interactions[1]).next_power_of_two();
        for member in &mut members {
            let numbered = member.interactions.iter_mut().zip(&member.chip.interactions);
            numbered.for_each(|(number, interaction)| *number += half * interaction.direction as usize);
        }

        let stage = |(depth, count)| StageSections {
            depth,
            count,
            ands: Section::holding(count, 0),
            operands: Section::holding(count, 1),
        };
        let states = members.iter().map(|member| member.chip.permutations.len()).sum();
        let states = Section::holding(states, BIT_VARIABLES + LANE_VARIABLES);
        let mut circuit = Self {
            word_regions: word_regions(&members),
            row_regions: row_regions(&members),
            stages: (1..).zip(ands).map(stage).collect(),
            committed: Section::holding(members.iter().map(|member| member.chip.slots).sum(), BLOCK_VARIABLES),
            zeros: Section::holding(zeros, 0),
            messages: Section::holding(2 * half, MESSAGE_VARIABLES),
            inputs: states,
            outputs: states,
            members,
        };
        let Self { stages, committed, zeros, messages, inputs, outputs, .. } = &mut circuit;
        allocate([committed].into_iter().chain(stages.iter_mut().map(|stage| &mut stage.ands)));
        allocate(
            [inputs, outputs, messages, zeros].into_iter().chain(stages.iter_mut().map(|stage| &mut stage.operands)),
        );
        circuit
    }

    /// The variables of an interaction's number.
    pub fn interaction_variables(&self) -> usize {
        self.messages.variables - MESSAGE_VARIABLES
    }

    /// The variables of a permutation's number.
    pub fn permutation_variables(&self) -> usize {
        self.inputs.variables - BIT_VARIABLES - LANE_VARIABLES
    }

    /// How many rows and columns its matrix has.
    pub(crate) fn dimensions(&self) -> [usize; 2] {
        let rows = self.stages.iter().map(|stage| stage.operands).chain([
            self.inputs,
            self.outputs,
            self.messages,
            self.zeros,
        ]);
        let columns = self.stages.iter().map(|stage| stage.ands).chain([self.committed]);
        [rows.map(|section| 1 << section.variables).sum(), columns.map(|section| 1 << section.variables).sum()]
    }
}

/// Returns `next`, and moves it on.
fn take(next: &mut usize, count: usize) -> usize {
    std::mem::replace(next, *next + count)
}

/// Lays the sections end to end, the longest first, and equal ones in the order given.
fn allocate<'a>(sections: impl Iterator<Item = &'a mut Section>) {
    let (mut sections, mut next) = (Vec::from_iter(sections), 0);
    sections.sort_by_key(|section| Reverse(section.variables));
    sections.into_iter().for_each(|section| section.first = take(&mut next, 1 << section.variables));
}

/// Log₂ of each binary digit of a count, the highest first, with the sum of those before it.
fn digits(count: usize) -> impl Iterator<Item = (usize, usize)> {
    let set = (0..usize::BITS as usize - 1).rev().filter(move |bit| count >> bit & 1 == 1);
    set.map(move |bit| (bit, count >> (bit + 1) << (bit + 1)))
}

fn word_regions(members: &[Member]) -> Vec<WordRegion> {
    let own = |(member, Member { chip, .. }): (usize, &Member)| {
        digits(chip.slots).map(move |(variables, first_slot)| WordRegion { member, variables, first_slot, first: 0 })
    };
    let (mut regions, mut next) = (Vec::from_iter(members.iter().enumerate().flat_map(own)), 0);
    regions.sort_by_key(|region| Reverse(region.variables));
    regions.iter_mut().for_each(|region| region.first = take(&mut next, 1 << region.variables));
    regions
}

fn row_regions(members: &[Member]) -> Vec<RowRegion> {
    let (mut regions, mut next) = (Vec::new(), 0);
    for (member, Member { chip, .. }) in members.iter().enumerate() {
        for output in Output::ALL {
            let alike =
                Vec::from_iter((0..chip.permutations.len()).filter(|&at| chip.permutations[at].output == output));
            regions.extend(digits(alike.len()).map(|(variables, before)| {
                let permutations = alike[before..][..1 << variables].to_vec();
                RowRegion { member, variables, permutations, output, first: 0 }
            }));
        }
    }
    regions.sort_by_key(|region| Reverse(region.variables));
    regions.iter_mut().for_each(|region| region.first = take(&mut next, 1 << region.variables));
    regions
}
