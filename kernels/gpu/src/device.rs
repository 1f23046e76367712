//! What a GPU must be able to do.

use std::ops::Add;

use crate::Fault;

/// The words of each buffer, and the threads of the widest pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct Footprint {
    pub input: usize,
    pub scratch: usize,
    pub output: usize,
    pub threads: usize,
}

/// Kernels that are compiled together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    /// Hashing and signatures.
    Verdicts,
    /// The prover's passes. They take seconds to compile, so that waits until they are wanted.
    Proofs,
}

/// What only CUDA can have.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    /// The kernels for chips.
    pub chips: bool,
    /// An instruction for carry-less products, with which a product in the field costs less than a few lookups.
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

/// One launch.
#[derive(Clone, Debug)]
pub struct Plan {
    /// What it needs.
    pub footprint: Footprint,
    /// Each starts when the one before has ended.
    pub passes: Vec<Pass>,
    /// Whether every copy of its data, on the device and on the host, is to be wiped afterwards.
    pub secret: bool,
}

/// The words that a launch returns.
pub struct Output {
    /// As many as its footprint has.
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
    /// The most that one slot may hold: nothing, if the device cannot run the program.
    fn capacity(&self, program: Program) -> Footprint;

    /// What its [`Program::Proofs`] has that not every device's does.
    fn features(&self) -> Features;

    /// Buffers for one launch at a time. Launches in different slots overlap.
    fn slot(&self, program: Program) -> Result<Box<dyn Slot>, Fault>;
}

/// Buffers that are kept from launch to launch, and grow as needed.
pub trait Slot: Send {
    /// Makes room for launches of up to this size, and of the size before. Scratch keeps its words from then until the next call. A lack of memory
    /// leaves the device sound.
    fn reserve(&mut self, room: Footprint) -> Result<(), Fault>;

    /// What it has room for now. This calls no driver.
    fn room(&self) -> Footprint;

    /// Host memory for the next launch's input, with anything in it. This calls no driver.
    fn input(&mut self) -> &mut [u32];

    /// Runs the launch, and returns its output.
    fn run(&mut self, plan: &Plan) -> Result<Output, Fault>;
}

/// A device that has been seen, and not yet opened.
pub struct Found {
    /// How an operator names it: `cuda:0` or `wgpu:1`.
    pub id: String,
    /// Its maker's name for it.
    pub name: String,
    /// Its driver's name and version.
    pub driver: String,
    /// Its maker's PCI number.
    pub vendor: u32,
    /// Whether it is really the CPU.
    pub software: bool,
    /// Opens it afresh, as it may be after a fault.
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

    /// Buffers to allocate for this. Those that the host must pin are powers of two, so that they seldom grow.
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
