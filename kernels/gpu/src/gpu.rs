//! Launching kernels on an open device: chunking, packing, a watchdog, and reading results.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::Size;

use crate::kernels::packer::CHECKSUM_THREADS;
use crate::kernels::{Kernel, Nonce, Packer, Results, layout};
use crate::proofs::Workspace;
use crate::watchdog::{Watchdog, watched};
use crate::{Device, Fault, FaultKind, Features, Footprint, Output, Plan, Program, Slot};

/// Launches that may be under way on one device. Most are being packed or read, each on a core of its own, since a device
/// takes signatures faster than several cores can hash and copy them.
pub const SLOTS: usize = 16;

/// How many times as long as a launch a call may take if it compiles kernels.
pub const COMPILING: u32 = 10;

/// An open device. Every call into its driver is watched, even those that close it.
pub struct Gpu {
    device: Option<Arc<dyn Device>>,
    capacity: Footprint,
    slots: Mutex<Slots>,
    freed: Condvar,
    /// The one slot for proofs, once it has been made. It is locked for as long as a proof is using it.
    proof_slot: Mutex<Option<Box<dyn Slot>>>,
    watchdog: Watchdog,
    patience: Duration,
}

struct Slots {
    /// One entry for each that is not in use; `None` where it has yet to be made.
    free: Vec<Option<Box<dyn Slot>>>,
    /// Why there will be no more launches.
    retired: Option<Fault>,
}

impl Gpu {
    /// Takes the device. A call that takes longer than `patience` has hung.
    pub fn new(device: Box<dyn Device>, patience: Duration) -> Self {
        let slots = Mutex::new(Slots { free: (0..SLOTS).map(|_| None).collect(), retired: None });
        let (capacity, device) = (device.capacity(Program::Verdicts), Some(device.into()));
        let (freed, proof_slot, watchdog) = Default::default();
        Self { device, capacity, slots, freed, proof_slot, watchdog, patience }
    }

    /// Makes every slot for verdicts now. Making one stalls the others for tens of milliseconds, which no caller should meet.
    pub fn make_slots(&self) -> Result<(), Fault> {
        let mut turns = (0..SLOTS).map(|_| self.turn()).collect::<Result<Vec<_>, _>>()?;
        let least = Footprint { input: layout::RECORDS, ..Footprint::default() };
        for turn in &mut turns {
            turn.slot = Some(self.reserved(turn.slot.take(), Program::Verdicts, least)?);
        }
        Ok(())
    }

    /// Fails every launch that has not started, now and from now on.
    pub fn retire(&self, fault: Fault) {
        self.slots.lock().retired.get_or_insert(fault);
        self.freed.notify_all();
    }

    /// Cuts items, all of which the kernel takes, into launches of at most `most` that each have room for `extra` too.
    /// A large batch is cut at least once for each slot, so that packing, copying and computing overlap.
    pub fn chunks<'a, I: Copy>(
        &self,
        kernel: &impl Kernel<I>,
        mut items: &'a [I],
        extra: &[I],
        most: usize,
    ) -> Vec<&'a [I]> {
        /// Less input than this is packed in less time than a launch takes to start.
        const WORTH_A_SLOT: usize = 1 << 18;
        let (mut chunks, base) = (Vec::new(), footprint(kernel, extra));
        let share = base.input + (footprint(kernel, items).input / SLOTS).max(WORTH_A_SLOT);
        let capacity = Footprint { input: self.capacity.input.min(share), ..self.capacity };
        while !items.is_empty() {
            let totals = items.iter().take(most).scan(base, |total, &item| {
                *total = *total + kernel.footprint(item).unwrap_or_default();
                Some(*total)
            });
            let count = totals.take_while(|total| total.fits(capacity)).count().max(1);
            chunks.extend(items.split_off(..count));
        }
        chunks
    }

    /// One launch, whose host's part runs on `cpu`. Its results are of these items, and are not checked further.
    pub fn launch<I: Copy, K: Kernel<I>>(
        &self,
        cpu: Backend,
        kernel: &K,
        items: &[I],
    ) -> Result<Vec<K::Output>, Fault> {
        assert!(items.iter().all(|&item| kernel.footprint(item).is_some()), "the kernel takes every item");
        let (room, nonce) = (footprint(kernel, items), Nonce(rand::random()));
        if !room.fits(self.capacity) {
            let cause = format!("one launch needs {room:?}, which is more than the device has");
            return Err(Fault { cause, kind: FaultKind::OutOfMemory });
        }
        let mut turn = self.turn()?;
        let mut slot = self.reserved(turn.slot.take(), Program::Verdicts, room)?;
        let mut packer = Packer::new(cpu, &mut slot.input()[..room.input], nonce);
        let (withheld, results) = (kernel.pack(cpu, items, &mut packer), room.output - CHECKSUM_THREADS);
        let (passes, checksum) = packer.finish(results);
        let plan =
            Plan { passes, footprint: Footprint { output: results + checksum.words, ..room }, secret: K::SECRET };
        let (output, slot) = self.run(Program::Verdicts, slot, plan)?;
        turn.slot = Some(slot);
        drop(turn);
        kernel.unpack(cpu, items, withheld, Results::new(checksum.verify(&output.words)?, nonce))
    }

    /// Whether the device can make a proof of this size.
    pub fn has_room_for(&self, size: Size) -> bool {
        self.room_for(size).is_some()
    }

    fn room_for(&self, size: Size) -> Option<Footprint> {
        let chips = if self.features().chips { size.chips } else { Default::default() };
        Workspace::footprint(Size { chips, ..size }, self.device().capacity(Program::Proofs))
    }

    pub(crate) fn features(&self) -> Features {
        self.device().features()
    }

    /// The device's memory and kernels for one proof, unless another proof has them or there is no room.
    pub fn workspace(&self, size: Size) -> Result<Option<Workspace<'_>>, Fault> {
        let (Some(room), Some(mut slot)) = (self.room_for(size), self.proof_slot.try_lock()) else { return Ok(None) };
        *slot = Some(self.reserved(slot.take(), Program::Proofs, room)?);
        Ok(Some(Workspace::new(self, slot, room)))
    }

    fn device(&self) -> &Arc<dyn Device> {
        self.device.as_ref().expect("it is taken only when dropped")
    }

    fn reserved(&self, slot: Option<Box<dyn Slot>>, program: Program, room: Footprint) -> Result<Box<dyn Slot>, Fault> {
        let device = self.device().clone();
        let mut slot = match slot {
            Some(slot) => slot,
            None => self.call(program, COMPILING * self.patience, move || device.slot(program))?,
        };
        if room.fits(slot.room()) {
            return Ok(slot);
        }
        self.call(program, self.patience, move || slot.reserve(room).map(|()| slot))
    }

    /// Gives the slot back with its output, unless it fails.
    pub(crate) fn run(
        &self,
        program: Program,
        mut slot: Box<dyn Slot>,
        plan: Plan,
    ) -> Result<(Output, Box<dyn Slot>), Fault> {
        self.call(program, self.patience, move || Ok((slot.run(&plan)?, slot)))
    }

    fn call<T: Send + 'static>(
        &self,
        program: Program,
        patience: Duration,
        call: impl FnOnce() -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let retired = self.slots.lock().retired.clone();
        if let Some(fault) = retired {
            // The call may own a slot, and freeing that waits for the device.
            close(call, Duration::ZERO);
            return Err(fault);
        }
        self.watchdog.call(patience, program.polling(), call).inspect_err(|fault| {
            if fault.kind != FaultKind::OutOfMemory {
                self.retire(fault.clone());
            }
        })
    }

    fn turn(&self) -> Result<Turn<'_>, Fault> {
        let mut slots = self.slots.lock();
        self.freed.wait_while(&mut slots, |slots| slots.free.is_empty() && slots.retired.is_none());
        slots.retired.clone().map_or_else(|| Ok(Turn { gpu: self, slot: slots.free.pop().flatten() }), Err)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let slots = (std::mem::take(&mut self.slots.get_mut().free), self.proof_slot.get_mut().take());
        let closing = (slots, self.device.take());
        // A sound device closes at once, and is waited for, so that a process does not exit in the middle of it.
        let patience = if self.slots.get_mut().retired.is_some() { Duration::ZERO } else { self.patience };
        close(closing, patience);
    }
}

/// Drops what belongs to a driver, and waits no longer than `patience` for that.
fn close(owned: impl Send + 'static, patience: Duration) {
    _ = watched(patience, move || {
        drop(owned);
        Ok(())
    });
}

/// The right to use one slot, given back however the launch ends.
struct Turn<'a> {
    gpu: &'a Gpu,
    slot: Option<Box<dyn Slot>>,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.gpu.slots.lock().free.push(self.slot.take());
        self.gpu.freed.notify_one();
    }
}

fn footprint<I: Copy>(kernel: &impl Kernel<I>, items: &[I]) -> Footprint {
    let shared = Footprint { input: layout::RECORDS + layout::SLACK, output: CHECKSUM_THREADS, ..Footprint::default() };
    items.iter().filter_map(|&item| kernel.footprint(item)).fold(shared, |total, item| total + item)
}
