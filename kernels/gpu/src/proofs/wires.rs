//! Every wire of a chip in every instance, and weighted sums of them.

use proofhouse_proving_kernels::{ChipWords, Circuit};

use super::arguments::Offset;
use super::launch::{Launch, Queued};
use super::layout::{ELEMENT, LINE, SHEET_GROUPS, ScratchAllocator, stride_for};
use super::passes::{AddUp, Committed, Planes, ReadInputs, Region, Terms, WeighWires};
use super::session::Session;
use super::sums::{most_shares, share_length};

/// The instances that one thread weighs.
const OCTET: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Wires<'a> {
    pub circuit: &'a Circuit,
    pub groups: usize,
    /// A plane for each wire.
    pub planes: Planes,
    operands: Offset,
}

/// The words that one wire has, in whole sheets.
pub(super) fn plane_words(chip: &ChipWords<'_>) -> usize {
    2 * chip.groups.next_multiple_of(SHEET_GROUPS)
}

/// The scratch words for a chip's wires.
pub(super) fn words(chip: &ChipWords<'_>) -> usize {
    chip.circuit.netlist.wires() * stride_for(plane_words(chip)) + LINE
}

/// The most scratch words that [`add_terms`] takes for so many terms of a chip.
pub(super) fn share_words(groups: usize, terms: usize) -> usize {
    ELEMENT * 64 * groups * most_shares(64 * groups / OCTET, terms) + LINE
}

/// Each of a chip's regions, with its first committed bit and the threads of a pass over it.
pub(super) fn regions(words: Committed, chip: &ChipWords<'_>) -> impl Iterator<Item = (Region, usize, usize)> {
    chip.regions.iter().scan(0, move |end, range| {
        let (count, first) = (range.len() / chip.groups, *end);
        *end += count;
        assert!(*end < chip.circuit.netlist.wires(), "each committed bit is a wire");
        let region = Region { words, first_word: range.start, count, groups: chip.groups };
        Some((region, first, count * plane_words(chip) / 2))
    })
}

/// Adds the first so many terms of each chip to each instance's entry of the sums.
pub(super) fn add_terms(
    launch: &mut Launch<'_>,
    chips: &[(Wires<'_>, Terms, usize)],
    sums: Offset,
    mut free: ScratchAllocator,
) {
    let (mut parts, mut lists, mut widest) = (Vec::new(), Vec::new(), 0);
    for &(chip, terms, count) in chips {
        let (share, width) = (share_length(chip.instances() / OCTET, count), ELEMENT * chip.instances());
        let run = |first: usize| [first, first, share.min(count - first)].map(|number| number as u32);
        let runs = Vec::from_iter((0..count).step_by(share).map(run));
        let shares = free.take(runs.len() * width);
        parts.push(chip.weigh_runs(launch, terms, &runs, shares));
        lists.extend([shares.0, runs.len(), width].map(|number| number as u32));
        widest = widest.max(width);
    }
    launch.together(parts);
    AddUp { lists: launch.words(&lists), count: chips.len(), sums }.queue(widest, launch);
}

impl<'a> Wires<'a> {
    /// Reads the chips' committed bits, and runs their gates.
    pub fn of_all(session: &Session<'_>, words: Committed, chips: &[ChipWords<'a>]) -> Vec<Self> {
        let (mut all, mut reads, mut runs) = (Vec::new(), Vec::new(), Vec::new());
        for chip @ &ChipWords { circuit, groups, .. } in chips {
            let wires = session.reserve(|free| free.planes(circuit.netlist.wires(), plane_words(chip)));
            let read = |(region, first, threads)| (ReadInputs { region, wires, first_wire: first + 1 }, threads);
            reads.extend(regions(words, chip).map(read));
            let netlists = session.netlists(chip);
            runs.extend(netlists.constraints.run(wires, groups));
            all.push(Self { circuit, groups, planes: wires, operands: netlists.operands });
        }
        session.launch("wires", 0, |launch| {
            launch.clear(all.iter().map(|chip| chip.planes.part(0, 1)));
            launch.together(reads);
            launch.together(runs);
        });
        all
    }

    pub fn instances(self) -> usize {
        64 * self.groups
    }

    /// Where the operands of a stage's ANDs are listed.
    pub fn operands(self, depth: usize) -> Offset {
        self.operands.after((0..depth).map(|before| 2 * self.circuit.ands(before).len()).sum())
    }

    /// The part of a pass that writes a table for each run of terms, with each instance's sum.
    pub fn weigh_runs(
        self,
        launch: &mut Launch<'_>,
        terms: Terms,
        runs: &[[u32; 3]],
        sums: Offset,
    ) -> (WeighWires, usize) {
        let octets = self.instances() / OCTET;
        (
            WeighWires { wires: self.planes, octets, terms, runs: launch.words(runs.as_flattened()), sums },
            runs.len() * octets,
        )
    }
}
