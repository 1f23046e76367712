//! Every wire of one chip in every instance, and weighted sums of them.

use proofhouse_proving_kernels::{ChipWords, Circuit};

use super::arguments::Offset;
use super::launch::{Launch, Queued};
use super::layout::{ELEMENT, LINE, SHEET_GROUPS, ScratchAllocator, THREADS_TO_FILL_DEVICE, stride_for};
use super::passes::{AddUp, Committed, Planes, ReadInputs, RunLevel, WeighWires};
use super::session::Session;
use super::sums::share_length;
use crate::Program;

/// The instances that one thread weighs.
const OCTET: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Wires<'a> {
    pub circuit: &'a Circuit,
    pub groups: usize,
    /// A plane for each wire.
    pub planes: Planes,
}

/// The wires `left[i]` and `right[i]` in scratch, whose product has the weight `weights[i]`. They may be the same wire.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub left: Offset,
    pub right: Offset,
    pub weights: Offset,
}

fn plane_words(chip: &ChipWords<'_>) -> usize {
    2 * chip.groups.next_multiple_of(SHEET_GROUPS)
}

/// The scratch words for a chip's wires.
pub(super) fn words(chip: &ChipWords<'_>) -> usize {
    chip.circuit.netlist.wires() * stride_for(plane_words(chip)) + LINE
}

/// The most scratch words that [`Wires::add_terms`] takes for this many instances.
pub(super) fn share_words(instances: usize) -> usize {
    ELEMENT * (instances + OCTET * THREADS_TO_FILL_DEVICE) + LINE
}

impl<'a> Wires<'a> {
    /// Reads the chip's committed bits, and runs its gates.
    pub fn new(session: &Session<'_>, words: Committed, chip: &ChipWords<'a>) -> Self {
        let ChipWords { circuit, groups, ref regions } = *chip;
        let wires = session.reserve(|free| free.planes(circuit.netlist.wires(), plane_words(chip)));
        let (sheets, levels) = (groups.div_ceil(SHEET_GROUPS), circuit.levels());
        session.launch("wires", 0, |launch| {
            launch.clear(wires.part(0, 1));
            let mut first_wire = 1;
            for region in regions {
                let count = region.len() / groups;
                assert!(first_wire + count <= wires.width, "each committed bit is a wire");
                ReadInputs { wires, first_wire, count, groups, words, first_word: region.start }
                    .queue(sheets * SHEET_GROUPS * count, launch);
                first_wire += count;
            }
            if !levels.gates.is_empty() {
                let (gates, starts) = (launch.words(levels.gates.as_flattened()), launch.words(&levels.starts));
                RunLevel { wires, gates, starts, phases: levels.starts.len() - 1 }
                    .queue(sheets * Program::Proofs.workgroup() as usize, launch);
            }
        });
        Self { circuit, groups, planes: wires }
    }

    pub fn instances(self) -> usize {
        64 * self.groups
    }

    /// Writes a table for each run of terms, with each instance's sum. A run is its first wire, its first weight and its length.
    pub fn weigh_runs(
        self,
        launch: &mut Launch<'_>,
        Terms { left, right, weights }: Terms,
        runs: &[[u32; 3]],
        to: Offset,
    ) {
        let (octets, terms) = (self.instances() / OCTET, launch.words(runs.as_flattened()));
        WeighWires { wires: self.planes, octets, left, right, weights, terms, shares: to }
            .queue(runs.len() * octets, launch);
    }

    /// Adds the first `count` terms to each instance's entry of the sums.
    pub fn add_terms(
        self,
        launch: &mut Launch<'_>,
        terms: Terms,
        count: usize,
        sums: Offset,
        mut free: ScratchAllocator,
    ) {
        let share = share_length(self.instances() / OCTET, count);
        let run = |first: usize| [first, first, share.min(count - first)].map(|number| number as u32);
        let runs = Vec::from_iter((0..count).step_by(share).map(run));
        let records = free.take(runs.len() * ELEMENT * self.instances());
        self.weigh_runs(launch, terms, &runs, records);
        AddUp { records, count: runs.len(), sums }.queue(ELEMENT * self.instances(), launch);
    }
}
