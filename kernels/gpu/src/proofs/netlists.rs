//! All that a device needs of a chip but its instances.

use proofhouse_proving_kernels::{ChipWords, Levels};

use super::arguments::Offset;
use super::layout::{LINE, SHEET_GROUPS};
use super::passes::{Planes, RunLevel};
use crate::Program;

/// Where a chip's lists are in scratch.
#[derive(Clone, Copy)]
pub(super) struct Netlists {
    pub constraints: LevelsInScratch,
    pub advice: LevelsInScratch,
    /// The place of each committed bit among the advice's wires.
    pub outputs: Offset,
    /// The two operands of each AND, stage by stage.
    pub operands: Offset,
}

#[derive(Clone, Copy)]
pub(super) struct LevelsInScratch {
    gates: Offset,
    starts: Offset,
    count: usize,
}

/// The lists in the order that they lie in.
fn lists<'a>(chip: &ChipWords<'a>) -> impl Iterator<Item = &'a [u32]> {
    let (advice, outputs) = chip.advice.levels();
    let levels = [chip.circuit.levels(), advice].into_iter();
    let operands = chip.circuit.netlist.stages.iter().map(|stage| stage.ands.as_flattened());
    levels.flat_map(|levels| [levels.gates.as_flattened(), &levels.starts]).chain([&outputs[..]]).chain(operands)
}

/// The scratch words that they take.
pub(super) fn words(chip: &ChipWords<'_>) -> usize {
    lists(chip).map(<[u32]>::len).sum::<usize>().next_multiple_of(LINE)
}

pub(super) fn contents(chip: &ChipWords<'_>) -> Vec<u32> {
    Vec::from_iter(lists(chip)).concat()
}

impl Netlists {
    /// Where they are once their [contents] lie at `start`.
    pub fn at(mut start: Offset, chip: &ChipWords<'_>) -> Self {
        let mut levels = |Levels { gates, starts, .. }: &Levels| {
            let own = LevelsInScratch { gates: start, starts: start.after(3 * gates.len()), count: starts.len() - 1 };
            start = own.starts.after(starts.len());
            own
        };
        let (constraints, advice) = (levels(chip.circuit.levels()), levels(&chip.advice.levels().0));
        Self { constraints, advice, outputs: start, operands: start.after(chip.advice.levels().1.len()) }
    }
}

impl LevelsInScratch {
    /// The part of a pass that runs these gates, if there are any, in so many groups.
    pub fn run(self, wires: Planes, groups: usize) -> Option<(RunLevel, usize)> {
        let Self { gates, starts, count: phases } = self;
        let threads = groups.div_ceil(SHEET_GROUPS) * Program::Proofs.workgroup() as usize;
        (phases > 0).then_some((RunLevel { wires, gates, starts, phases }, threads))
    }
}
