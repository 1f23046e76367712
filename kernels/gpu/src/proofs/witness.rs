//! Making a leaf's committed words on the device, from its chips' records.

use proofhouse_kernels::binary::Netlist;
use proofhouse_proving_kernels::ChipWords;

use super::launch::Queued;
use super::layout::{LINE, stride_for};
use super::passes::{Committed, ReadRecords, WalkRecords, WriteWords};
use super::session::Session;
use super::wires::{plane_words, regions};

const STEP: &str = "witness";

/// The planes of a whole record.
fn record_planes(chip: &ChipWords<'_>) -> usize {
    2 * chip.advice.record_words()
}

/// The scratch words for a chip's records and its advice's wires, which are free again once the words are made.
pub(super) fn words(chip: &ChipWords<'_>) -> usize {
    record_planes(chip) * 64 * chip.groups + chip.advice.levels().0.places * stride_for(plane_words(chip)) + 2 * LINE
}

/// Writes the chips' regions of the words, which must be zero.
pub(super) fn make(session: &Session<'_>, words: Committed, chips: &[ChipWords<'_>], records: &[Vec<u64>]) {
    let (mut free, mut reads, mut runs, mut writes) = (session.free.get(), Vec::new(), Vec::new(), Vec::new());
    for (chip, stored) in chips.iter().zip(records) {
        let (stored, width) = (bytemuck::cast_slice::<_, u32>(stored), 2 * chip.advice.stored_words());
        let (count, records) = (stored.len() / width, free.planes(record_planes(chip), 64 * chip.groups));
        let fill = |first: usize, to: &mut [u32]| to.copy_from_slice(&stored[first * width..][..to.len()]);
        session.send(STEP, records.part(0, width), count, fill);
        if let Some(walk) = chip.advice.walk {
            session.launch(STEP, 0, |launch| {
                let block = launch.words(bytemuck::cast_slice(&walk.chain.state_of_zero()));
                WalkRecords { records, first_plane: width, block }.queue(count, launch);
            });
        }

        let ((levels, outputs), netlists) = (chip.advice.levels(), session.netlists(chip));
        let (wires, inputs) =
            (free.planes(levels.places, plane_words(chip)), Netlist::FIRST_INPUT + chip.advice.record_bits());
        reads.push((ReadRecords { wires, inputs, records, count }, inputs * plane_words(chip)));
        runs.extend(netlists.advice.run(wires, chip.groups));
        writes.extend(regions(words, chip).map(|(region, first, threads)| {
            let (list, listed) = (netlists.outputs.after(first), outputs.len().saturating_sub(first));
            (WriteWords { region, wires, list, listed }, threads)
        }));
    }
    session.launch(STEP, 0, |launch| {
        launch.together(reads);
        launch.together(runs);
        launch.together(writes);
    });
}
