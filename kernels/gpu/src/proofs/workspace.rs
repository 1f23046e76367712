//! A GPU as the prover sees it.

use std::ops::RangeInclusive;

use parking_lot::Mutex;
use proofhouse_kernels::Digest;
use proofhouse_kernels::binary::{BLOCK_ROWS, Gf192, Inputs, Port, Reading};
use proofhouse_proving_kernels::{ChipCells, ChipPasses, OpeningPasses, ProvingDevice, Quadratic, Respond, Size};

use super::chips::{self, Chips};
use super::codewords::Codeword;
use super::limits::PeakRates;
use super::opening::Opening;
use super::segment::{PassTimes, QUEUED_INPUT, Segment};
use super::{bits, tables};
use crate::{Fault, Footprint, Gpu};

/// The most words of input that one step may write, not counting data that is sent in pieces.
const STEP_INPUT: usize = 1 << 17;
/// Large transfers are cut into pieces of this many words. Larger pieces go no faster, and take longer to pin.
const PIECE: RangeInclusive<usize> = 1 << 17..=1 << 22;

/// A device's memory and kernels, held for one proof.
pub struct Workspace<'a> {
    segment: Mutex<Segment<'a>>,
}

impl<'a> Workspace<'a> {
    /// Whether the device has the memory and the kernels for a proof with segments of this size.
    pub fn fits(gpu: &Gpu, size: Size) -> bool {
        Self::footprint(gpu, size).is_some()
    }

    /// Takes the device for one proof. Returns `None` if the proof does not fit, or another proof has the device.
    pub fn acquire(gpu: &'a Gpu, size: Size) -> Result<Option<Self>, Fault> {
        let Some(footprint) = Self::footprint(gpu, size) else { return Ok(None) };
        let slot = gpu.lock_proof_slot(footprint)?;
        Ok(slot.map(|slot| Self { segment: Mutex::new(Segment::new(gpu, slot, footprint)) }))
    }

    /// The buffers that segments of this size need, if they are within the device's capacity.
    fn footprint(gpu: &Gpu, size: Size) -> Option<Footprint> {
        let capacity = gpu.proof_capacity();
        // Without the kernels for chips, those are proved on the CPU and take no scratch.
        let size = if gpu.features().chips { size } else { Size { chips: Default::default(), ..size } };
        let [rows, cells] = [size.rows, size.cells].map(|count| count.max(1).next_multiple_of(BLOCK_ROWS));
        let first = Codeword::words(2 * size.codeword);
        // The opening's tables and later codewords together are smaller than the first.
        let work =
            [bits::words(25, rows), bits::words(4, cells), tables::words(rows, cells), chips::words(size.chips), first];
        let scratch = first + 8 * cells + 50 * rows + work.into_iter().max().unwrap_or(0);
        let piece =
            capacity.input.saturating_sub(STEP_INPUT + QUEUED_INPUT).min(8 * cells).clamp(*PIECE.start(), *PIECE.end());
        let input = piece + STEP_INPUT + QUEUED_INPUT;
        let footprint = Footprint { input, scratch, output: piece, threads: capacity.threads };
        footprint.fits(capacity).then_some(footprint)
    }

    /// Returns and resets the time spent in each step. Fails if the device has faulted.
    pub fn take_times(&self) -> Result<PassTimes, Fault> {
        let mut segment = self.segment.lock();
        segment.fault.clone().map_or(Ok(std::mem::take(&mut segment.times)), Err)
    }

    /// Measures the peak rates. This overwrites all scratch, which should be larger than the device's caches.
    pub fn measure_peak_rates(&self) -> Result<PeakRates, Fault> {
        let rates = self.segment.lock().measure_peak_rates();
        self.take_times().map(|_| rates)
    }
}

impl ProvingDevice for Workspace<'_> {
    fn has_failed(&self) -> bool {
        self.segment.lock().fault.is_some()
    }

    fn load(&self, inputs: &Inputs<'_>, cells: &[Digest]) {
        self.segment.lock().load(inputs, cells);
    }

    fn opening(&self, word_variables: usize) -> Box<dyn OpeningPasses + '_> {
        Box::new(Opening::new(&self.segment, word_variables))
    }

    fn chips<'a>(
        &'a self,
        chips: &'a [ChipCells<'a>],
        variables: usize,
        bits: &[Gf192],
    ) -> Option<Box<dyn ChipPasses + 'a>> {
        let has_kernels = self.segment.lock().gpu.features().chips;
        has_kernels.then(|| Box::new(Chips::new(&self.segment, chips, variables, bits)) as _)
    }

    fn columns(&self, point: &[Gf192]) -> Vec<Gf192> {
        self.segment.lock().columns(false, point)
    }

    fn undo_chi(&self, constant: u64, weights: &[Gf192; 25], point: &[Gf192]) -> Vec<Gf192> {
        self.segment.lock().undo_chi(constant, weights, point)
    }

    fn row_rounds(&self, quadratic: &Quadratic, z: &[Gf192], point: &[Gf192], respond: Respond<'_>) {
        self.segment.lock().row_rounds(quadratic, z, point, respond);
    }

    fn undo_linear(&self, point: &[Gf192]) -> Vec<Gf192> {
        self.segment.lock().columns(true, point)
    }

    fn sums_by_bit(&self, readings: &[Reading<'_>]) -> Vec<Vec<Gf192>> {
        let readings = Vec::from_iter(readings.iter().map(|reading| (&*reading.links, &*reading.point)));
        self.segment.lock().sums_by_bit("cells", &readings)
    }

    fn set_up_outputs(&self, ports: &[Port], readings: &[Reading<'_>]) {
        self.segment.lock().set_up_outputs(ports, readings);
    }

    fn set_up_cells(&self, readings: &[Reading<'_>], factors: &[Gf192], bits: &[Gf192]) {
        self.segment.lock().set_up_cells(readings, factors, bits);
    }

    fn sum_products(&self) -> Gf192 {
        self.segment.lock().sum_products()
    }

    fn product_rounds(&self, variables: usize, respond: Respond<'_>) -> Vec<[Gf192; 2]> {
        self.segment.lock().product_rounds(variables, respond)
    }
}
