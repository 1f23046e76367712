//! A device that computes nothing. It counts what it is asked, and may sleep for as long as an H100 would take.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use proofhouse_gpu::{Device, Fault, Features, Footprint, LaunchPlan, Output, Program, Slot};

use crate::h100;

#[derive(Debug, Default)]
pub struct Trace {
    pub launches: usize,
    pub waits: usize,
    pub bytes_sent: usize,
    pub threads: Vec<std::thread::ThreadId>,
    /// The modelled time of all its kernels.
    pub busy: Duration,
    /// When the last of them ends. They run one at a time.
    idle_from: Option<Instant>,
}

#[derive(Default)]
pub struct StandIn {
    pub trace: Arc<Mutex<Trace>>,
    sleeps: bool,
    allocated: Footprint,
    input: Vec<u32>,
}

impl StandIn {
    pub fn sleeping() -> Self {
        Self { sleeps: true, ..Self::default() }
    }
}

impl Device for StandIn {
    /// The capacity of an H100.
    fn capacity(&self, _: Program) -> Footprint {
        Footprint { input: 1 << 23, scratch: 12 << 30, output: 1 << 22, threads: 1 << 31 }
    }

    fn features(&self) -> Features {
        Features { carryless_product: true }
    }

    fn slot(&self, _: Program) -> Result<Box<dyn Slot>, Fault> {
        Ok(Box::new(Self { trace: self.trace.clone(), sleeps: self.sleeps, ..Self::default() }))
    }
}

impl Slot for StandIn {
    fn reserve(&mut self, needed: Footprint) -> Result<(), Fault> {
        self.allocated = needed;
        self.input.resize(needed.input, 0);
        Ok(())
    }

    fn allocated(&self) -> Footprint {
        self.allocated
    }

    fn input(&mut self) -> &mut [u32] {
        &mut self.input
    }

    fn run(&mut self, plan: &LaunchPlan) -> Result<Output, Fault> {
        let Footprint { input, output, .. } = plan.footprint;
        let mut trace = self.trace.lock();
        trace.launches += plan.passes.len();
        trace.waits += 1;
        trace.bytes_sent += 4 * input;
        trace.threads.push(std::thread::current().id());
        trace.threads.dedup();

        let (busy, sent) = (h100::kernels(&plan.passes, &self.input), Instant::now() + h100::transfer(input));
        let done = sent.max(trace.idle_from.unwrap_or(sent)) + busy;
        (trace.busy, trace.idle_from) = (trace.busy + busy, Some(done));
        drop(trace);
        if self.sleeps {
            std::thread::sleep((done + h100::transfer(output)).saturating_duration_since(Instant::now()));
        }
        Ok(Output { words: vec![1; output], secret: false })
    }
}
