//! What the prover computes of a chip's wires, compiled on first use.

use std::ops::Range;
use std::sync::OnceLock;

use proofhouse_kernels::binary::Wire;
use proofhouse_protocol::chips::{BusInteraction, Chip, ChipKind};
use proofhouse_proving_kernels::{Gates, Program};

/// The programs of one chip.
pub(super) struct Programs {
    /// The committed bits, from a record.
    pub advice: Program,
    /// For each message: the wire of presence, zeros up to a byte, and the message.
    pub messages: Program,
    /// The operands of a few stages at a time, the deepest first. Running a chip again costs less than keeping them all.
    pub operands: Vec<(Range<usize>, Program)>,
}

/// The most ANDs in one stage of a chip.
pub(crate) fn widest_stage(chip: &Chip) -> usize {
    chip.netlist.stages.iter().map(|stage| stage.ands.len()).fold(0, usize::max)
}

/// The most ANDs of one instance of a chip whose operands are held at a time. With this share, SHA-256 runs five times.
pub(crate) fn held_ands(chip: &Chip) -> usize {
    widest_stage(chip).max(chip.ands() * 2 / 9)
}

/// A program for some lists of a chip's wires.
pub(super) fn program(chip: &Chip, lists: &[impl AsRef<[Wire]>]) -> Program {
    Program::new(&chip.netlist, &Vec::from_iter(lists.iter().map(AsRef::as_ref)))
}

impl Programs {
    pub fn of(kind: ChipKind) -> &'static Self {
        static PROGRAMS: [OnceLock<Programs>; ChipKind::ALL.len()] = [const { OnceLock::new() }; ChipKind::ALL.len()];
        PROGRAMS[kind as usize].get_or_init(|| Self::new(kind))
    }

    fn new(kind: ChipKind) -> Self {
        let (chip, advice) = (kind.chip(), kind.advice());
        let message = |BusInteraction { presence, wires, .. }: &BusInteraction| {
            [&[*presence, 0, 0, 0, 0, 0, 0, 0], &wires[..]].concat()
        };
        let (stages, mut operands) = (&chip.netlist.stages, Vec::new());
        let mut end = stages.len();
        while end > 1 {
            let fits = |first: &usize| {
                stages[*first..end].iter().map(|stage| stage.ands.len()).sum::<usize>() <= held_ands(chip)
            };
            let first = (1..end).find(fits).expect("one stage always fits");
            let lists = Vec::from_iter(stages[first..end].iter().map(|stage| Gates::list(&stage.ands)));
            operands.push((first..end, program(chip, &lists)));
            end = first;
        }
        Self {
            advice: Program::new(&advice.netlist, &[&advice.outputs]),
            messages: program(chip, &Vec::from_iter(chip.interactions.iter().map(message))),
            operands,
        }
    }
}
