//! Launching kernels on an open device: chunking, packing, a watchdog, and reading results.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use proofhouse_kernels::Backend;

use crate::kernels::packer::CHECKSUM_THREADS;
use crate::kernels::{Kernel, Nonce, Packer, Results, layout};
use crate::proof_slots::{LentSlot, ProofSlots};
use crate::resident::Resident;
use crate::watchdog::{Watchdog, call_with_timeout};
use crate::{Device, Fault, FaultKind, Features, Footprint, LaunchPlan, Output, Program, Slot};

/// The most concurrent launches on one device. A device verifies signatures faster than several cores can hash and
/// copy them, so at any time most of these launches are being packed or unpacked, each on its own core.
pub const SLOTS: usize = 16;

/// A driver call that compiles kernels gets this many times the timeout of a launch.
pub const COMPILE_TIMEOUT_FACTOR: u32 = 10;

/// An open device. Every call into its driver has a timeout, including those that close it.
pub struct Gpu {
    device: Option<Arc<dyn Device>>,
    capacity: Footprint,
    slots: Mutex<Slots>,
    freed: Condvar,
    proof_slots: ProofSlots,
    watchdog: Watchdog,
    timeout: Duration,
}

struct Slots {
    /// One entry for each idle slot; `None` for one that has not been created yet.
    free: Vec<Option<Box<dyn Slot>>>,
    /// The fault that took the device out of use.
    retired: Option<Fault>,
}

impl Gpu {
    /// Wraps a device. A driver call that takes longer than `timeout` counts as hung.
    pub fn new(device: Box<dyn Device>, timeout: Duration) -> Self {
        Self {
            capacity: device.capacity(Program::Verdicts),
            device: Some(device.into()),
            slots: Mutex::new(Slots { free: (0..SLOTS).map(|_| None).collect(), retired: None }),
            freed: Condvar::new(),
            proof_slots: ProofSlots::default(),
            watchdog: Watchdog::default(),
            timeout,
        }
    }

    /// Creates every verdict slot in advance, because creating one stalls the others for tens of milliseconds.
    pub fn make_slots(&self) -> Result<(), Fault> {
        let mut guards = (0..SLOTS).map(|_| self.acquire_slot()).collect::<Result<Vec<_>, _>>()?;
        let least = Footprint { input: layout::RECORDS, ..Footprint::default() };
        for guard in &mut guards {
            guard.slot = Some(self.slot_with_size(guard.slot.take(), Program::Verdicts, least)?);
        }
        Ok(())
    }

    /// Fails every launch that has not started, now and from now on.
    pub fn retire(&self, fault: Fault) {
        self.slots.lock().retired.get_or_insert(fault);
        self.freed.notify_all();
    }

    /// Splits items into launches of at most `most` items, leaving space in each for the `extra` ones.
    ///
    /// A large batch gets at least one launch for each slot, so that packing, copying and computing overlap.
    pub fn chunks<'a, I: Copy>(
        &self,
        kernel: &impl Kernel<I>,
        mut items: &'a [I],
        extra: &[I],
        most: usize,
    ) -> Vec<&'a [I]> {
        /// Packing fewer words than this takes less time than starting another launch.
        const MIN_CHUNK_WORDS: usize = 1 << 18;
        let mut chunks = Vec::new();
        let base = footprint(kernel, extra);
        let share = base.input + (footprint(kernel, items).input / SLOTS).max(MIN_CHUNK_WORDS);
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

    /// Runs one launch, packing and unpacking on `cpu`. Only the checksum and the seals of the results are checked.
    pub fn launch<I: Copy, K: Kernel<I>>(
        &self,
        cpu: Backend,
        kernel: &K,
        items: &[I],
    ) -> Result<Vec<K::Output>, Fault> {
        assert!(items.iter().all(|&item| kernel.footprint(item).is_some()), "the kernel takes every item");
        let needed = footprint(kernel, items);
        let nonce = Nonce(rand::random());
        if !needed.fits(self.capacity) {
            let cause = format!("one launch needs {needed:?}, which is more than the device has");
            return Err(Fault { cause, kind: FaultKind::OutOfMemory });
        }
        let mut guard = self.acquire_slot()?;
        let mut slot = self.slot_with_size(guard.slot.take(), Program::Verdicts, needed)?;
        let mut packer = Packer::new(cpu, &mut slot.input()[..needed.input], nonce);
        let host_state = kernel.pack(cpu, items, &mut packer);
        let results = needed.output - CHECKSUM_THREADS;
        let (passes, checksum) = packer.finish(results);
        let plan = LaunchPlan {
            passes,
            footprint: Footprint { output: results + checksum.words, ..needed },
            secret: K::SECRET,
            polling: Duration::ZERO,
        };
        let (output, slot) = self.run(slot, plan)?;
        guard.slot = Some(slot);
        drop(guard);
        kernel.unpack(cpu, items, host_state, Results::new(checksum.verify(&output.words)?, nonce))
    }

    pub(crate) fn features(&self) -> Features {
        self.device().features()
    }

    pub(crate) fn proof_capacity(&self) -> Footprint {
        self.device().capacity(Program::Proofs)
    }

    /// Lends a slot for proofs that has at least this size. Returns `None` if others leave no room within `patience`.
    pub(crate) fn lend_proof_slot(&self, needed: Footprint, patience: Duration) -> Result<Option<LentSlot<'_>>, Fault> {
        let capacity = self.proof_capacity().scratch;
        let Some((mut lent, surplus)) = self.proof_slots.lend(needed.scratch, capacity, patience) else {
            return Ok(None);
        };
        if !surplus.is_empty() {
            close(surplus, self.timeout);
        }
        // Buffers that grow start empty.
        if lent.slot.as_ref().is_some_and(|slot| !needed.fits(slot.allocated())) {
            lent.resident = Resident::default();
        }
        lent.slot = Some(self.slot_with_size(lent.slot.take(), Program::Proofs, needed)?);
        Ok(Some(lent))
    }

    fn device(&self) -> &Arc<dyn Device> {
        self.device.as_ref().expect("it is taken only when dropped")
    }

    fn slot_with_size(
        &self,
        slot: Option<Box<dyn Slot>>,
        program: Program,
        needed: Footprint,
    ) -> Result<Box<dyn Slot>, Fault> {
        let device = self.device().clone();
        let mut slot = match slot {
            Some(slot) => slot,
            None => self.call(COMPILE_TIMEOUT_FACTOR * self.timeout, Duration::ZERO, move || device.slot(program))?,
        };
        if needed.fits(slot.allocated()) {
            return Ok(slot);
        }
        self.call(self.timeout, Duration::ZERO, move || slot.reserve(needed).map(|()| slot))
    }

    /// Runs a launch and returns the slot with the output. On failure the slot is lost.
    pub(crate) fn run(&self, mut slot: Box<dyn Slot>, plan: LaunchPlan) -> Result<(Output, Box<dyn Slot>), Fault> {
        self.call(self.timeout, plan.polling, move || Ok((slot.run(&plan)?, slot)))
    }

    fn call<T: Send + 'static>(
        &self,
        timeout: Duration,
        polling: Duration,
        call: impl FnOnce() -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let retired = self.slots.lock().retired.clone();
        if let Some(fault) = retired {
            // The closure may own a slot, and dropping a slot can block on the device.
            close(call, Duration::ZERO);
            return Err(fault);
        }
        self.watchdog.call(timeout, polling, call).inspect_err(|fault| {
            if fault.kind != FaultKind::OutOfMemory {
                self.retire(fault.clone());
            }
        })
    }

    fn acquire_slot(&self) -> Result<SlotGuard<'_>, Fault> {
        let mut slots = self.slots.lock();
        self.freed.wait_while(&mut slots, |slots| slots.free.is_empty() && slots.retired.is_none());
        match &slots.retired {
            Some(fault) => Err(fault.clone()),
            None => Ok(SlotGuard { gpu: self, slot: slots.free.pop().flatten() }),
        }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let verdict_slots = std::mem::take(&mut self.slots.get_mut().free);
        let proof_slots = self.proof_slots.take_idle();
        let device = self.device.take();
        // Wait for a healthy device, so that the process does not exit while it closes. A faulty one may never close.
        let timeout = if self.slots.get_mut().retired.is_some() { Duration::ZERO } else { self.timeout };
        close((verdict_slots, proof_slots, device), timeout);
    }
}

/// Drops a driver's objects on another thread, and waits at most `timeout` for that.
fn close(owned: impl Send + 'static, timeout: Duration) {
    _ = call_with_timeout(timeout, move || {
        drop(owned);
        Ok(())
    });
}

/// Exclusive use of one slot, which is returned to the pool on drop.
struct SlotGuard<'a> {
    gpu: &'a Gpu,
    slot: Option<Box<dyn Slot>>,
}

impl Drop for SlotGuard<'_> {
    fn drop(&mut self) {
        self.gpu.slots.lock().free.push(self.slot.take());
        self.gpu.freed.notify_one();
    }
}

fn footprint<I: Copy>(kernel: &impl Kernel<I>, items: &[I]) -> Footprint {
    let shared = Footprint { input: layout::RECORDS + layout::SLACK, output: CHECKSUM_THREADS, ..Footprint::default() };
    items.iter().filter_map(|&item| kernel.footprint(item)).fold(shared, |total, item| total + item)
}
