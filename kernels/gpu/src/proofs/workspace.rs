//! A GPU as the prover sees it.

use std::time::Duration;

use proofhouse_kernels::Backend;
use proofhouse_proving_kernels::{ChipWords, Code, Passes, PieceSize, StatePasses, States, Witness, WordPasses};

use super::limits::PeakRates;
use super::passes::Planes;
use super::session::{INPUT, PIECE, PassTimes, Session};
use super::states::{self, LANES, StatesOnDevice};
use super::words::{self, WordsOnDevice};
use super::{chips, gates, netlists, whir, wires, witness};
use crate::resident::Resident;
use crate::{Fault, Footprint, Gpu};

/// A slot of a device, held for one piece.
pub struct Workspace<'a> {
    pub(super) session: Session<'a>,
}

/// The most scratch that a piece takes, with its chips' netlists.
fn scratch_words(piece: &PieceSize<'_>) -> usize {
    let PieceSize { words: count, ref codes, chips, rows, .. } = *piece;
    let of_chips = |each: fn(&ChipWords<'_>) -> usize| chips.iter().map(each).sum::<usize>();
    let regions = of_chips(|chip| chip.regions.len());
    let [committed, word_passes] = codes.first().map_or([0; 2], |&code| words::words([count, regions], code));
    let lists = chips.iter().map(|chip| chips::words(chip.groups));
    let phases = [word_passes, states::words(rows), gates::words(chips), whir::words(codes)];
    let proving = of_chips(wires::words) + lists.chain(phases).fold(0, usize::max);
    of_chips(netlists::words) + committed + proving.max(of_chips(witness::words))
}

impl<'a> Workspace<'a> {
    /// Whether the device has the memory and the kernels for this piece.
    pub fn fits(gpu: &Gpu, piece: &PieceSize<'_>) -> bool {
        Self::footprint(gpu, piece).is_some()
    }

    /// Takes a slot for one piece, waiting at most `patience` for other pieces to leave room. Returns `None` if the piece does
    /// not fit, or the time has passed. Short tables are finished on `cpu`.
    pub fn acquire(
        gpu: &'a Gpu,
        cpu: Backend,
        piece: &PieceSize<'_>,
        patience: Duration,
    ) -> Result<Option<Self>, Fault> {
        let Some(footprint) = Self::footprint(gpu, piece) else { return Ok(None) };
        let Some(mut slot) = gpu.lend_proof_slot(footprint, patience)? else { return Ok(None) };
        // Other chips' netlists stay too, if the slot has room to spare for them.
        let own: usize = piece.chips.iter().map(netlists::words).sum();
        let kept = piece.chips.iter().filter(|chip| slot.resident.find(chip.circuit.netlist).is_some());
        let mut others = slot.resident.end() - kept.map(netlists::words).sum::<usize>();
        if footprint.scratch + others > slot.scratch_words().min(u32::MAX as usize) {
            (slot.resident, others) = (Resident::default(), 0);
        }
        let footprint = Footprint { scratch: footprint.scratch + others, ..footprint };
        Ok(Some(Self { session: Session::new(gpu, cpu, slot, footprint, own + others) }))
    }

    /// The buffers that a piece needs, if they are within the device's capacity and the kernels' offsets.
    fn footprint(gpu: &Gpu, piece: &PieceSize<'_>) -> Option<Footprint> {
        let capacity = gpu.proof_capacity();
        let footprint =
            Footprint { input: INPUT, scratch: scratch_words(piece), output: PIECE, threads: capacity.threads };
        (footprint.fits(capacity) && u32::try_from(footprint.scratch).is_ok()).then_some(footprint)
    }

    /// Whether no other piece is on the device now.
    pub fn is_alone(&self) -> bool {
        self.session.is_alone()
    }

    /// Returns and resets the time spent in each step. Fails if the device has faulted.
    pub fn take_times(&self) -> Result<PassTimes, Fault> {
        self.session.fault().map_or_else(|| Ok(self.session.take_times()), Err)
    }

    /// Measures the peak rates. This overwrites the piece's scratch, which should be larger than the device's caches.
    pub fn measure_peak_rates(&self) -> Result<PeakRates, Fault> {
        let rates = self.session.measure_peak_rates();
        self.take_times().map(|_| rates)
    }
}

impl Passes for Workspace<'_> {
    fn has_failed(&self) -> bool {
        self.session.fault().is_some()
    }

    fn release(&self) {
        self.session.release();
    }

    fn commit_words<'a>(&'a self, witness: &'a Witness, code: Code) -> Box<dyn WordPasses<'a> + 'a> {
        Box::new(WordsOnDevice::new(&self.session, witness, code))
    }

    fn permute(&self, inputs: States, rounds: usize) -> Box<dyn StatePasses + '_> {
        // A sponge's first block leaves the last lanes zero.
        let is_zero = |lane: usize| (0..inputs.rows()).all(|row| inputs.lane(row, lane) == 0);
        let lanes = (1..=LANES).rfind(|&lanes| !is_zero(lanes - 1)).unwrap_or(1);
        let fill = |first: usize, words: &mut [u32]| {
            for (row, words) in (first..).zip(words.chunks_mut(2 * lanes)) {
                let halves = words.as_chunks_mut::<2>().0.iter_mut().enumerate();
                halves.for_each(|(lane, halves)| *halves = bytemuck::cast(inputs.lane(row, lane)));
            }
        };
        let send = |states: Planes| {
            self.session.launch("states", 0, |launch| launch.clear([states]));
            self.session.send("states", states.part(0, 2 * lanes), inputs.rows(), fill);
        };
        Box::new(StatesOnDevice::new(&self.session, [inputs.rows(), rounds], send))
    }
}
