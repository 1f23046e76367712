//! A chip's wires: every one of them, in every instance, and weighted sums of them.

use std::ops::Range;

use proofhouse_kernels::binary::{ChipCells, Gf192, Wire};

use super::Segment;
use super::launch::{Launch, words_of};
use super::layout::{ELEMENT, Free, Place, Planes, SHARE_INSTANCES, SHARE_TERMS};

const STEP: &str = "chip witness";
/// Their arguments fit in one step's input.
const PARTS_PER_LAUNCH: usize = 1024;

/// A weight on the product of two wires. With wire 1, that is on the other alone.
pub(super) type Term = (Gf192, [Wire; 2]);
pub(super) const TERM: usize = ELEMENT + 2;
/// The words of a gate.
pub(super) const GATE: usize = 4;

/// A line of words for each wire.
#[derive(Clone, Copy)]
pub(super) struct Wires {
    start: Place,
    pub instances: usize,
}

impl Wires {
    pub fn new(chip: &ChipCells<'_>, free: &mut Free) -> Self {
        Self { start: free.take(2 * chip.instances.div_ceil(64) * chip.netlist.wires()), instances: chip.instances }
    }

    /// Of 64 instances each.
    pub fn rows(self) -> usize {
        self.instances.div_ceil(64)
    }

    /// The part of a pass that adds these terms' sum in each instance to a column of its row, in a matrix of some width.
    pub fn weigh(
        self,
        launch: &mut Launch<'_>,
        terms: Planes,
        which: Range<usize>,
        to: Planes,
        [column, width]: [usize; 2],
    ) {
        assert!(column < width && width * self.instances <= to.stride, "each instance has an entry");
        let pass = launch
            .pass("weigh_terms", which.len().div_ceil(SHARE_TERMS) * self.instances.div_ceil(SHARE_INSTANCES))
            .wires(self)
            .planes(terms);
        pass.word(which.start).word(which.end).word(self.instances).planes(to).word(column).word(width);
    }
}

impl Launch<'_> {
    pub fn wires(&mut self, wires: Wires) -> &mut Self {
        self.place(wires.start).word(2 * wires.rows())
    }
}

impl Segment<'_> {
    /// Sets each chip's wires from the cells that are loaded. The chips go through their levels side by side.
    pub(super) fn evaluate(&mut self, chips: &[ChipCells<'_>], wires: &[Wires], mut free: Free) {
        let cells = self.cells;
        let has_cells = |chip: &ChipCells<'_>| {
            chip.first_cell + chip.netlist.inputs.div_ceil(256) * chip.instances <= self.cell_count
        };
        assert!(chips.iter().all(has_cells), "their cells exist");
        self.launch_together(STEP, |launch| {
            for (chip, &wires) in chips.iter().zip(wires) {
                let pass = launch.pass("read_inputs", chip.netlist.inputs.div_ceil(32) * 2 * wires.rows()).wires(wires);
                pass.planes(cells).word(chip.first_cell).word(chip.instances).word(chip.netlist.inputs);
            }
        });
        let levels: Vec<_> = chips.iter().map(|chip| chip.netlist.levels()).collect();
        let gates: Vec<_> =
            levels.iter().map(|levels| self.send(STEP, levels.gates.as_flattened(), GATE, &mut free)).collect();
        let all: Vec<_> = (0..levels.iter().map(|levels| levels.runs.len()).fold(0, usize::max)).collect();
        for some in all.chunks(PARTS_PER_LAUNCH / chips.len()) {
            self.launch(STEP, 0, |launch| {
                for &level in some {
                    launch.together(|launch| {
                        for ((levels, &gates), &wires) in levels.iter().zip(&gates).zip(wires) {
                            let Some(run) = levels.runs.get(level) else { continue };
                            launch
                                .pass("apply_gates", run.len() * 2 * wires.rows())
                                .wires(wires)
                                .planes(gates)
                                .word(run.start);
                        }
                    });
                }
            });
        }
    }

    /// Sends lists of terms, and returns where each lies among them all.
    pub(super) fn send_terms(
        &mut self,
        step: &'static str,
        lists: impl IntoIterator<Item = impl IntoIterator<Item = Term>>,
        free: &mut Free,
    ) -> (Planes, Vec<Range<usize>>) {
        let (mut words, mut ranges) = (Vec::new(), Vec::new());
        for list in lists {
            let first = words.len() / TERM;
            for (weight, wires) in list {
                words.extend(words_of(weight).into_iter().chain(wires));
            }
            ranges.push(first..words.len() / TERM);
        }
        (self.send(step, &words, TERM, free), ranges)
    }
}
