//! Evaluating a chip's wires in every instance, and weighted sums of them.

use std::ops::Range;

use proofhouse_kernels::binary::{Gf192, Wire};
use proofhouse_proving_kernels::ChipCells;

use super::launch::{Launch, words_of};
use super::layout::{ELEMENT, Offset, Planes, SHARE_INSTANCES, SHARE_TERMS, ScratchAllocator};
use super::segment::Segment;

const STEP: &str = "chip witness";
/// The most parts of fused passes in one launch, so that their arguments fit in a step's input.
const PARTS_PER_LAUNCH: usize = 1024;

/// A weight times the product of two wires. Wire 1 is the constant one, so a term with it is linear.
pub(super) type Term = (Gf192, [Wire; 2]);
pub(super) const TERM: usize = ELEMENT + 2;
/// The words of a gate.
pub(super) const GATE: usize = 4;

/// The values of a chip's wires in scratch, with one bit for each wire and instance.
#[derive(Clone, Copy)]
pub(super) struct Wires {
    start: Offset,
    pub instances: usize,
}

impl Wires {
    pub fn new(chip: &ChipCells<'_>, free: &mut ScratchAllocator) -> Self {
        Self { start: free.take(2 * chip.instances.div_ceil(64) * chip.netlist.wires()), instances: chip.instances }
    }

    /// The number of rows, of 64 instances each.
    pub fn rows(self) -> usize {
        self.instances.div_ceil(64)
    }

    /// Queues a part of a fused pass that adds the sum of the terms `which` to the matrix `to`. Each instance has a row
    /// of `width` entries, and the sum goes to its entry `column`.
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
        self.offset(wires.start).word(2 * wires.rows())
    }
}

impl Segment<'_> {
    /// Evaluates every chip's wires from the loaded cells. The same level of all chips is one fused pass.
    pub(super) fn evaluate(&mut self, chips: &[ChipCells<'_>], wires: &[Wires], mut free: ScratchAllocator) {
        let cells = self.cells;
        let has_cells = |chip: &ChipCells<'_>| {
            chip.first_cell + chip.netlist.inputs.div_ceil(256) * chip.instances <= self.cell_count
        };
        assert!(chips.iter().all(has_cells), "their cells exist");
        self.launch_fused(STEP, |launch| {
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
                    launch.fused(|launch| {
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

    /// Uploads lists of terms as one array, and returns it with each list's range in it.
    pub(super) fn send_terms(
        &mut self,
        step: &'static str,
        lists: impl IntoIterator<Item = impl IntoIterator<Item = Term>>,
        free: &mut ScratchAllocator,
    ) -> (Planes, Vec<Range<usize>>) {
        let mut words = Vec::new();
        let mut ranges = Vec::new();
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
