//! A chip's wires: every one of them, in every instance, and weighted sums of them.

use std::ops::Range;

use proofhouse_kernels::binary::{ChipCells, Gf192, Netlist, Wire};

use super::Segment;
use super::launch::{Launch, words_of};
use super::layout::{ELEMENT, Free, Place, Planes, SHARE_TERMS};

const STEP: &str = "chip witness";
/// Their arguments fit in the half of the input that pieces leave.
const PASSES_PER_LAUNCH: usize = 1024;

/// A weight on the product of two wires. With wire 1, that is on the other alone.
pub(super) type Term = (Gf192, [Wire; 2]);
pub(super) const TERM: usize = ELEMENT + 2;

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

    /// Adds these terms' sum in each instance to a column of its row, in a matrix of some width.
    pub fn weigh(
        self,
        launch: &mut Launch<'_>,
        terms: Planes,
        which: Range<usize>,
        to: Planes,
        [column, width]: [usize; 2],
    ) {
        assert!(column < width && width * self.instances <= to.stride, "each instance has an entry");
        let pass =
            launch.pass("weigh_terms", which.len().div_ceil(SHARE_TERMS) * self.instances).wires(self).planes(terms);
        pass.word(which.start).word(which.end).word(self.instances).planes(to).word(column).word(width);
    }
}

impl Launch<'_> {
    pub fn wires(&mut self, wires: Wires) -> &mut Self {
        self.place(wires.start).word(2 * wires.rows())
    }
}

/// The gates as the kernel reads them, in runs within which none reads another.
fn levels(netlist: &Netlist) -> Vec<Vec<[u32; 4]>> {
    let (mut depths, mut levels) = (vec![0; Netlist::FIRST_INPUT + netlist.inputs], Vec::new());
    for stage in &netlist.stages {
        for (is_and, &[a, b]) in stage.ands.iter().map(|and| (1, and)).chain(stage.xors.iter().map(|xor| (0, xor))) {
            // This also holds each operand to a wire that exists.
            let level = usize::max(depths[a as usize], depths[b as usize]);
            levels.resize(levels.len().max(level + 1), Vec::new());
            levels[level].push([depths.len() as u32, a, b, is_and]);
            depths.push(level + 1);
        }
    }
    levels
}

impl Segment<'_> {
    /// Sets the wires from the cells that are loaded.
    pub(super) fn evaluate(&mut self, chip: &ChipCells<'_>, wires: Wires, mut free: Free) {
        let (inputs, cells, words) = (chip.netlist.inputs, self.cells, 2 * wires.rows());
        assert!(chip.first_cell + inputs.div_ceil(256) * chip.instances <= self.cell_count, "its cells exist");
        self.launch(STEP, 0, |launch| {
            let pass = launch.pass("read_inputs", inputs.div_ceil(32) * words).wires(wires).planes(cells);
            pass.word(chip.first_cell).word(chip.instances).word(inputs);
        });
        let levels = levels(chip.netlist);
        let (gates, mut first) = (self.send(STEP, levels.concat().as_flattened(), 4, &mut free), 0);
        for levels in levels.chunks(PASSES_PER_LAUNCH) {
            self.launch(STEP, 0, |launch| {
                for level in levels {
                    launch.pass("apply_gates", level.len() * words).wires(wires).planes(gates).word(first);
                    first += level.len();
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
