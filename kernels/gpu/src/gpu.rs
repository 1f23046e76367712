//! Launching kernels on an open device: chunking, packing, a watchdog, and reading results.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::kernels::{Kernel, Seals, layout};
use crate::{Device, Fault, Footprint, Plan, Slot};

/// Launches that may be under way on one device: one copying in, one computing, and one being packed or read.
pub const SLOTS: usize = 3;

/// An open device.
pub struct Gpu {
    device: Box<dyn Device>,
    /// One entry for each slot that is not in use; `None` where it has yet to be made.
    free: Mutex<Vec<Option<Box<dyn Slot>>>>,
    freed: Condvar,
    /// How long a launch may take before it counts as hung.
    pub patience: Duration,
}

impl Gpu {
    /// Takes the device.
    pub fn new(device: Box<dyn Device>, patience: Duration) -> Self {
        Self { device, free: Mutex::new((0..SLOTS).map(|_| None).collect()), freed: Condvar::new(), patience }
    }

    /// Cuts items, all of which the kernel takes, into launches of at most `most` that each have room for `extra` too.
    pub fn chunks<'a, I: Copy>(
        &self,
        kernel: &impl Kernel<I>,
        mut items: &'a [I],
        extra: &[I],
        most: usize,
    ) -> Vec<&'a [I]> {
        let (mut chunks, base, capacity) = (Vec::new(), footprint(kernel, extra), self.device.capacity());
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
        if !footprint.fits(self.device.capacity()) {
            return Err(Fault(format!("one launch needs {footprint:?}, which is more than the device has")));
        }
        let mut turn = self.turn();
        let mut slot = turn.slot.take().map_or_else(|| self.device.slot(), Ok)?;
        let input = slot.input(footprint.input)?;
        input[..layout::TABLES.len()].copy_from_slice(&layout::TABLES);
        let plan = Plan { passes: kernel.pack(items, seals, input), footprint, secret: K::SECRET };

        // A driver call cannot be interrupted. If it hangs, its thread and slot are left behind.
        let (sender, receiver) = mpsc::channel();
        let watched = std::thread::Builder::new().name("gpu-launch".into()).spawn(move || {
            let output = slot.run(&plan);
            sender.send(output.map(|output| (slot, output))).ok();
        });
        watched.map_err(|error| Fault(format!("cannot start a thread: {error}")))?;
        let (slot, output) = receiver.recv_timeout(self.patience).map_err(|error| match error {
            RecvTimeoutError::Timeout => Fault(format!("a launch hung for {:?}", self.patience)),
            RecvTimeoutError::Disconnected => Fault("the driver panicked".into()),
        })??;
        turn.slot = Some(slot);
        drop(turn);
        kernel.unpack(items, seals, &output)
    }

    fn turn(&self) -> Turn<'_> {
        let mut free = self.free.lock();
        self.freed.wait_while(&mut free, |free| free.is_empty());
        Turn { gpu: self, slot: free.pop().flatten() }
    }
}

/// The right to use one slot, given back however the launch ends.
struct Turn<'a> {
    gpu: &'a Gpu,
    slot: Option<Box<dyn Slot>>,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.gpu.free.lock().push(self.slot.take());
        self.gpu.freed.notify_one();
    }
}

fn footprint<I: Copy>(kernel: &impl Kernel<I>, items: &[I]) -> Footprint {
    let tables = Footprint { input: layout::RECORDS + layout::SLACK, ..Footprint::default() };
    items.iter().filter_map(|&item| kernel.footprint(item)).fold(tables, |total, item| total + item)
}
