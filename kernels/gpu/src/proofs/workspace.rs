//! A GPU as the prover sees it.

use std::ops::RangeInclusive;

use parking_lot::Mutex;
use proofhouse_kernels::binary::Gf192;
use proofhouse_proving_kernels::{BLOCK_ROWS, ProvingDevice, Quadratic, Respond, States};

use super::limits::PeakRates;
use super::session::{PassTimes, QUEUED_INPUT, Session};
use super::{bits, tables};
use crate::{Fault, Footprint, Gpu};

/// The most words of input that one step may write, not counting data that is sent in pieces.
const STEP_INPUT: usize = 1 << 17;
/// Large transfers are cut into pieces of this many words. Larger pieces go no faster, and take longer to pin.
const PIECE: RangeInclusive<usize> = 1 << 17..=1 << 22;

/// A device's memory and kernels, held for one leaf.
pub struct Workspace<'a> {
    session: Mutex<Session<'a>>,
}

impl<'a> Workspace<'a> {
    /// Whether the device has the memory and the kernels for a leaf of this many rows.
    pub fn fits(gpu: &Gpu, rows: usize) -> bool {
        Self::footprint(gpu, rows).is_some()
    }

    /// Takes the device for one leaf. Returns `None` if the leaf does not fit, or another leaf has the device.
    pub fn acquire(gpu: &'a Gpu, rows: usize) -> Result<Option<Self>, Fault> {
        let Some(footprint) = Self::footprint(gpu, rows) else { return Ok(None) };
        let slot = gpu.lock_proof_slot(footprint)?;
        Ok(slot.map(|slot| Self { session: Mutex::new(Session::new(gpu, slot, footprint)) }))
    }

    /// The buffers that this many rows need, if they are within the device's capacity.
    fn footprint(gpu: &Gpu, rows: usize) -> Option<Footprint> {
        let capacity = gpu.proof_capacity();
        let rows = rows.max(1).next_multiple_of(BLOCK_ROWS);
        let scratch = 50 * rows + bits::words(25, rows).max(tables::words(rows));
        let piece =
            capacity.input.saturating_sub(STEP_INPUT + QUEUED_INPUT).min(50 * rows).clamp(*PIECE.start(), *PIECE.end());
        let input = piece + STEP_INPUT + QUEUED_INPUT;
        let footprint = Footprint { input, scratch, output: piece, threads: capacity.threads };
        footprint.fits(capacity).then_some(footprint)
    }

    /// Returns and resets the time spent in each step. Fails if the device has faulted.
    pub fn take_times(&self) -> Result<PassTimes, Fault> {
        let mut session = self.session.lock();
        session.fault.clone().map_or(Ok(std::mem::take(&mut session.times)), Err)
    }

    /// Measures the peak rates. This overwrites all scratch, which should be larger than the device's caches.
    pub fn measure_peak_rates(&self) -> Result<PeakRates, Fault> {
        let rates = self.session.lock().measure_peak_rates();
        self.take_times().map(|_| rates)
    }
}

impl ProvingDevice for Workspace<'_> {
    fn has_failed(&self) -> bool {
        self.session.lock().fault.is_some()
    }

    fn load(&self, states: &States) {
        self.session.lock().load(states);
    }

    fn columns(&self, point: &[Gf192]) -> Vec<Gf192> {
        self.session.lock().columns(false, point)
    }

    fn undo_chi(&self, constant: u64, weights: &[Gf192; 25], point: &[Gf192]) -> Vec<Gf192> {
        self.session.lock().undo_chi(constant, weights, point)
    }

    fn row_rounds(&self, quadratic: &Quadratic, z: &[Gf192], point: &[Gf192], respond: Respond<'_>) {
        self.session.lock().row_rounds(quadratic, z, point, respond);
    }

    fn undo_linear(&self, point: &[Gf192]) -> Vec<Gf192> {
        self.session.lock().columns(true, point)
    }
}
