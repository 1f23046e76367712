//! Launching kernels on an open device: chunking, packing, a watchdog, and reading results.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::kernels::{Kernel, Seals, layout};
use crate::{Device, Fault, Footprint, Plan, Slot};

/// Launches that may be under way on one device: one copying in, one computing, and one being packed or read.
pub const SLOTS: usize = 3;

/// An open device.
///
/// A call into a driver can hang, and cannot be interrupted. So each is made on a thread of its own, which is left behind
/// if it takes too long. That includes the calls that close the device.
pub struct Gpu {
    device: Option<Arc<dyn Device>>,
    capacity: Footprint,
    slots: Mutex<Slots>,
    freed: Condvar,
    patience: Duration,
}

struct Slots {
    /// One entry for each that is not in use; `None` where it has yet to be made.
    free: Vec<Option<Box<dyn Slot>>>,
    /// Why there will be no more launches.
    retired: Option<Fault>,
}

/// Runs `call` on a new thread, and waits no longer than `patience` for it.
pub fn watched<T: Send + 'static>(
    patience: Duration,
    call: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    let (sender, receiver) = mpsc::channel();
    let spawned = std::thread::Builder::new().name("gpu-driver".into()).spawn(move || sender.send(call()).is_ok());
    spawned.map_err(|error| Fault(format!("cannot start a thread: {error}")))?;
    receiver.recv_timeout(patience).map_err(|error| match error {
        RecvTimeoutError::Timeout => Fault(format!("the driver hung for {patience:?}")),
        RecvTimeoutError::Disconnected => Fault("the driver panicked".into()),
    })?
}

impl Gpu {
    /// Takes the device. A call that takes longer than `patience` has hung.
    pub fn new(device: Box<dyn Device>, patience: Duration) -> Self {
        let slots = Mutex::new(Slots { free: (0..SLOTS).map(|_| None).collect(), retired: None });
        Self { capacity: device.capacity(), device: Some(device.into()), slots, freed: Condvar::new(), patience }
    }

    /// Fails every launch that has not started, now and from now on.
    pub fn retire(&self, fault: Fault) {
        self.slots.lock().retired.get_or_insert(fault);
        self.freed.notify_all();
    }

    /// Cuts items, all of which the kernel takes, into launches of at most `most` that each have room for `extra` too.
    pub fn chunks<'a, I: Copy>(
        &self,
        kernel: &impl Kernel<I>,
        mut items: &'a [I],
        extra: &[I],
        most: usize,
    ) -> Vec<&'a [I]> {
        let (mut chunks, base, capacity) = (Vec::new(), footprint(kernel, extra), self.capacity);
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

    /// One launch. Every result was written by the device for this launch, and is not checked further.
    pub fn launch<I: Copy, K: Kernel<I>>(&self, kernel: &K, items: &[I]) -> Result<Vec<K::Output>, Fault> {
        assert!(items.iter().all(|&item| kernel.footprint(item).is_some()), "the kernel takes every item");
        let (footprint, seals) = (footprint(kernel, items), Seals { nonce: rand::random() });
        if !footprint.fits(self.capacity) {
            return Err(Fault(format!("one launch needs {footprint:?}, which is more than the device has")));
        }
        let mut turn = self.turn()?;
        let (slot, device) = (turn.slot.take(), self.device.clone().expect("it is taken only when dropped"));
        let mut slot = self.on_driver(move || {
            let mut slot = slot.map_or_else(|| device.slot(), Ok)?;
            slot.reserve(footprint.input).map(|()| slot)
        })?;
        let input = &mut slot.input()[..footprint.input];
        input[..layout::TABLES.len()].copy_from_slice(&layout::TABLES);
        let plan = Plan { passes: kernel.pack(items, seals, input), footprint, secret: K::SECRET };
        let (output, slot) = self.on_driver(move || Ok((slot.run(&plan)?, slot)))?;
        turn.slot = Some(slot);
        drop(turn);
        kernel.unpack(items, seals, &output)
    }

    fn on_driver<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        watched(self.patience, call).inspect_err(|fault| self.retire(fault.clone()))
    }

    fn turn(&self) -> Result<Turn<'_>, Fault> {
        let mut slots = self.slots.lock();
        self.freed.wait_while(&mut slots, |slots| slots.free.is_empty() && slots.retired.is_none());
        slots.retired.clone().map_or_else(|| Ok(Turn { gpu: self, slot: slots.free.pop().flatten() }), Err)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let closing = (std::mem::take(&mut self.slots.get_mut().free), self.device.take());
        // A sound device closes at once, and is waited for, so that a process does not exit in the middle of it.
        let patience = if self.slots.get_mut().retired.is_some() { Duration::ZERO } else { self.patience };
        _ = watched(patience, move || {
            drop(closing);
            Ok(())
        });
    }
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
    let tables = Footprint { input: layout::RECORDS + layout::SLACK, ..Footprint::default() };
    items.iter().filter_map(|&item| kernel.footprint(item)).fold(tables, |total, item| total + item)
}
