//! The host's half of the proving kernels: one segment after another, in one slot's scratch.
//!
//! ```text
//! scratch  │ cells │ states │ first codeword, its tree │ the chips; each step's sliced bits or tables; at last, the opening │
//! ```
//!
//! Only the witness, challenges and small tables go in, and only a round's few elements or an opening come out.

mod bits;
mod chips;
mod codewords;
mod forms;
mod launch;
pub(crate) mod layout;
mod limits;
mod matrices;
mod opening;
mod rounds;
mod states;
mod tables;
mod wires;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use proofhouse_kernels::Digest;
use proofhouse_kernels::binary::{
    BLOCK_ROWS, ChipCells, ChipPasses, Gf192, Inputs, Links, OpeningPasses, Port, ProvingDevice, Quadratic, Reading,
    Respond, Size,
};

use self::chips::Chips;
use self::codewords::Codeword;
use self::launch::{Launch, Queue};
use self::layout::{Free, Planes};
pub use self::limits::Limits;
use self::opening::Opening;
use self::tables::Tables;
use crate::{Fault, Footprint, Gpu, Plan, Program, Slot};

/// The words of input that one step may write, besides what is sent in pieces.
const STEP_INPUT: usize = 1 << 17;
/// Passes that return nothing are run with the next that does, unless their input passes this many words.
const QUEUED_INPUT: usize = 1 << 17;
/// The words in a piece of what is sent or fetched. A larger piece would go no faster, and would take longer to pin.
const PIECE: RangeInclusive<usize> = 1 << 17..=1 << 22;

/// A device's memory and kernels, held for one proof.
pub struct Workspace<'a> {
    segment: Mutex<Segment<'a>>,
}

/// The wall time of each kind of step, with its transfers and the host's part.
pub type PassTimes = BTreeMap<&'static str, Duration>;

struct Segment<'a> {
    gpu: &'a Gpu,
    /// Empty after a fault.
    slot: MutexGuard<'a, Option<Box<dyn Slot>>>,
    room: Footprint,
    /// What waits in the slot's input, and the step that it belongs to.
    queue: (Queue, &'static str),
    fault: Option<Fault>,
    times: PassTimes,
    free: Free,
    /// Padded to whole blocks, with anything.
    cells: Planes,
    cell_count: usize,
    states: Planes,
    /// The sum of products that was set up last.
    products: Tables,
}

impl<'a> Workspace<'a> {
    /// What a proof with segments of this size needs, if that is within the capacity.
    pub(crate) fn footprint(size: Size, capacity: Footprint) -> Option<Footprint> {
        let [rows, cells] = [size.rows, size.cells].map(|count| count.max(1).next_multiple_of(BLOCK_ROWS));
        let first = Codeword::words(2 * size.codeword);
        // The opening's tables and later codewords together are smaller than the first.
        let work =
            [bits::words(25, rows), bits::words(4, cells), tables::words(rows, cells), chips::words(size.chips), first];
        let scratch = first + 8 * cells + 50 * rows + work.into_iter().max().unwrap_or(0);
        let piece =
            capacity.input.saturating_sub(STEP_INPUT + QUEUED_INPUT).min(8 * cells).clamp(*PIECE.start(), *PIECE.end());
        let input = piece + STEP_INPUT + QUEUED_INPUT;
        Some(Footprint { input, scratch, output: piece, threads: capacity.threads }).filter(|room| room.fits(capacity))
    }

    pub(crate) fn new(gpu: &'a Gpu, slot: MutexGuard<'a, Option<Box<dyn Slot>>>, room: Footprint) -> Self {
        let (queue, times, cells, states, products) = Default::default();
        let free = Free::new(room.scratch);
        let segment =
            Segment { gpu, slot, room, queue, fault: None, times, free, cells, cell_count: 0, states, products };
        Self { segment: segment.into() }
    }

    /// Where the time has gone since the last call, or the first fault.
    pub fn take_times(&self) -> Result<PassTimes, Fault> {
        let mut segment = self.segment.lock();
        segment.fault.clone().map_or(Ok(std::mem::take(&mut segment.times)), Err)
    }
}

impl Segment<'_> {
    /// Runs what `write` asks for, and returns this many words of output: zeros, once there has been a fault. With no output,
    /// the passes may only be queued.
    fn launch(&mut self, step: &'static str, output: usize, write: impl FnOnce(&mut Launch<'_>)) -> Vec<u32> {
        assert!(output <= self.room.output, "{step} has too much output");
        // Each step is charged its own passes.
        let queued_step = std::mem::replace(&mut self.queue.1, step);
        if queued_step != step && !self.queue.0.passes.is_empty() {
            self.timed(queued_step, |segment| segment.run_queue(0));
        }
        let words = self.timed(step, |segment| {
            write(&mut Launch::new(&mut segment.slot.as_mut()?.input()[..segment.room.input], &mut segment.queue.0));
            (output > 0 || segment.queue.0.length > QUEUED_INPUT).then(|| segment.run_queue(output))?
        });
        words.unwrap_or_else(|| vec![0; output])
    }

    fn timed<T>(&mut self, step: &'static str, work: impl FnOnce(&mut Self) -> T) -> T {
        let (started, result) = (Instant::now(), work(self));
        *self.times.entry(step).or_default() += started.elapsed();
        result
    }

    fn run_queue(&mut self, output: usize) -> Option<Vec<u32>> {
        let Queue { length, passes, .. } = std::mem::take(&mut self.queue.0);
        // No device copies nothing.
        let footprint = Footprint { input: length, output: output.max(2), ..self.room };
        let ran = self.gpu.run(Program::Proofs, self.slot.take()?, Plan { footprint, passes, secret: false });
        let (mut found, slot) = ran.map_err(|fault| self.fault = Some(fault)).ok()?;
        *self.slot = Some(slot);
        found.words.truncate(output);
        Some(std::mem::take(&mut found.words))
    }

    /// How many things of this many words to send or fetch in one launch.
    fn piece(&self, words: usize) -> usize {
        self.room.output / words
    }

    /// Copies records of `width` words to scratch.
    fn send(&mut self, step: &'static str, words: &[u32], width: usize, free: &mut Free) -> Planes {
        let (planes, piece) = (free.planes(width, words.len() / width), self.piece(width));
        for (index, words) in words.chunks(piece * width).enumerate() {
            self.launch(step, 0, |launch| {
                let pass = launch.pass("store_records", words.len()).planes(planes).word(index * piece);
                pass.word(width).word(words.len() / width).words(words);
            });
        }
        planes
    }

    /// These words of scratch.
    fn fetch(&mut self, step: &'static str, places: &[usize]) -> Vec<u32> {
        let pieces = places.chunks(self.piece(2));
        pieces.flat_map(|places| self.launch(step, places.len(), |launch| launch.fetch(places))).collect()
    }

    /// Kernels follow links unchecked.
    fn check_links(runs: &[Links], rows: usize, cells: usize) {
        let fits = |run: &Links| run.count > 0 && run.row + run.count <= rows && run.cell + run.count <= cells;
        assert!(runs.iter().all(fits), "links join rows and cells that exist");
    }

    /// Launches once for each piece of these runs, telling `write` how many links it has.
    fn for_links(&mut self, step: &'static str, runs: &[Links], write: impl Fn(&mut Launch<'_>, &[Links], usize)) {
        for runs in runs.chunks(self.piece(3)) {
            self.launch(step, 0, |launch| write(launch, runs, runs.iter().map(|run| run.count).sum()));
        }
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
