//! The interface that each GPU backend implements.

use std::ops::Add;
use std::time::Duration;

use crate::{Fault, Program};

/// The size of a launch: the 32-bit words in each of its three buffers, and the threads in its widest pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct Footprint {
    pub input: usize,
    pub scratch: usize,
    pub output: usize,
    pub threads: usize,
}

/// Optional capabilities, which only CUDA devices have.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    /// Whether it has a carry-less multiply instruction, which makes a field product cheaper than table lookups.
    pub carryless_product: bool,
}

/// One run of one kernel.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// Its entry point.
    pub kernel: &'static str,
    /// The kernels' `Params`: threads, nonce, step and shape.
    pub params: [u32; 4],
}

/// The passes of one launch, and the buffers that they need.
#[derive(Clone, Debug)]
pub struct LaunchPlan {
    /// The size of its buffers.
    pub footprint: Footprint,
    /// The passes, which run one after another.
    pub passes: Vec<Pass>,
    /// Whether every copy of its data, on the device and on the host, is to be wiped afterwards.
    pub secret: bool,
    /// How long to busy-wait for it before sleeping.
    pub polling: Duration,
}

/// The words that a launch returns.
pub struct Output {
    /// The output buffer, cut to the length in the launch's footprint.
    pub words: Vec<u32>,
    /// Whether they are wiped when dropped.
    pub secret: bool,
}

impl Drop for Output {
    fn drop(&mut self) {
        if self.secret {
            wipe(&mut self.words);
        }
    }
}

/// Zeroes memory in a way that the compiler must keep, at the speed of `memset`.
pub(crate) fn wipe(words: &mut [u32]) {
    words.fill(0);
    zeroize::optimization_barrier(words);
}

/// An open device.
pub trait Device: Send + Sync {
    /// The largest footprint that one slot may have. It is zero if the device cannot run the program. All the slots
    /// for proofs together have no more scratch than this.
    fn capacity(&self, program: Program) -> Footprint;

    /// The optional capabilities that its [`Program::Proofs`] has.
    fn features(&self) -> Features;

    /// Creates a slot. Launches in different slots may overlap.
    fn slot(&self, program: Program) -> Result<Box<dyn Slot>, Fault>;
}

/// The buffers for one launch at a time. They are reused between launches, and grow as needed.
pub trait Slot: Send {
    /// Grows the buffers to at least this size. Scratch and output keep their contents until the next call.
    ///
    /// If this fails for lack of memory, the device is still usable.
    fn reserve(&mut self, needed: Footprint) -> Result<(), Fault>;

    /// The current size of the buffers. This makes no driver call.
    fn allocated(&self) -> Footprint;

    /// The host buffer for the next launch's input, with arbitrary contents. This makes no driver call.
    fn input(&mut self) -> &mut [u32];

    /// Runs the launch, and returns its output.
    fn run(&mut self, plan: &LaunchPlan) -> Result<Output, Fault>;
}

/// A device that a driver has listed, but that is not yet open.
pub struct DiscoveredDevice {
    /// How an operator names it: `cuda:0` or `wgpu:1`.
    pub id: String,
    /// The model name.
    pub name: String,
    /// Its driver's name and version.
    pub driver: String,
    /// The PCI vendor id.
    pub vendor: u32,
    /// Whether it is a software adapter, which runs on the CPU.
    pub software: bool,
    /// Opens the device. It is called again to recover from a fault.
    pub open: Box<dyn Fn() -> Result<Box<dyn Device>, Fault> + Send + Sync>,
}

impl Footprint {
    /// Whether every part is at most the other's.
    pub fn fits(self, capacity: Self) -> bool {
        self.input <= capacity.input
            && self.scratch <= capacity.scratch
            && self.output <= capacity.output
            && self.threads <= capacity.threads
    }

    /// The size to allocate for this footprint. Input and output are pinned, which is slow, so they are rounded up
    /// to powers of two and seldom grow.
    pub(crate) fn rounded(self, before: Self, capacity: Self) -> Self {
        let round = |words: usize, steps: usize, before: usize, most: usize| {
            let words = words.max(1024);
            words.next_multiple_of(words.next_power_of_two() / steps).min(most).max(before)
        };
        Self {
            input: round(self.input, 1, before.input, capacity.input),
            scratch: round(self.scratch, 16, before.scratch, capacity.scratch),
            output: round(self.output, 1, before.output, capacity.output),
            threads: capacity.threads,
        }
    }
}

impl Add for Footprint {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input + other.input,
            scratch: self.scratch + other.scratch,
            output: self.output + other.output,
            threads: self.threads + other.threads,
        }
    }
}
