//! A netlist as a straight line of instructions, which keeps a wire only until its last use.
//!
//! A sheet of all of a large chip's wires takes megabytes. The wires that are live at any one time fit the nearest caches.

use std::ops::Range;

use proofhouse_kernels::binary::{Netlist, Wire};
use proofhouse_kernels::simd::{Line, Simd};

/// The place of a line. Wires 0 and 1 and the inputs keep their own numbers, and a line of ones follows them.
pub(crate) type Register = u16;

/// The most wires of a list that are handed over at a time.
pub(crate) const RUN: usize = 64;

/// Computes some lists of wires, and only the gates that those need.
pub struct Program {
    /// `[to, a, b, c]` sets `to = a ^ (b & c)`, which is either gate without a branch.
    instructions: Vec<[Register; 4]>,
    runs: Vec<Run>,
    /// The registers of each run in turn.
    outputs: Vec<Register>,
    lengths: Vec<usize>,
    ones: usize,
    registers: usize,
}

/// A part of one list.
struct Run {
    list: usize,
    /// Its place in that list.
    first: usize,
    /// How many instructions come before it is complete.
    ready_at: usize,
    outputs: Range<usize>,
}

/// Each gate of a netlist: whether it is an AND, and its operands.
pub(crate) fn gates(netlist: &Netlist) -> impl Iterator<Item = (bool, [Wire; 2])> {
    netlist.stages.iter().flat_map(|stage| {
        stage.ands.iter().map(|&operands| (true, operands)).chain(stage.xors.iter().map(|&operands| (false, operands)))
    })
}

/// Each run's list, place and wires. They go by the last input that they read, which is about the order that the chip was
/// written in. Each list's stay in order.
fn ordered_runs<'a>(
    fixed: usize,
    gates: &[(bool, [Wire; 2])],
    lists: &[&'a [Wire]],
) -> Vec<(usize, usize, &'a [Wire])> {
    let mut last_inputs = Vec::from_iter(0..fixed as Wire);
    gates.iter().for_each(|&(_, [a, b])| last_inputs.push(last_inputs[a as usize].max(last_inputs[b as usize])));
    let mut runs = Vec::new();
    for (list, wires) in lists.iter().enumerate() {
        let mut last = 0;
        for (first, run) in (0..).step_by(RUN).zip(wires.chunks(RUN)) {
            last = run.iter().fold(last, |last, &wire| last.max(last_inputs[wire as usize]));
            runs.push((last, (list, first, run)));
        }
    }
    runs.sort_by_key(|&(last, _)| last);
    runs.into_iter().map(|(_, run)| run).collect()
}

impl Program {
    /// The program for these lists.
    pub fn new(netlist: &Netlist, lists: &[impl AsRef<[Wire]>]) -> Self {
        let lists = &Vec::from_iter(lists.iter().map(AsRef::as_ref));
        let (fixed, highest) =
            (Netlist::FIRST_INPUT + netlist.inputs, lists.iter().copied().flatten().fold(&0, Ord::max));
        let gates = Vec::from_iter(gates(netlist).take((*highest as usize + 1).saturating_sub(fixed)));
        let mut uses = vec![0_u32; fixed + gates.len()];
        lists.iter().copied().flatten().for_each(|&wire| uses[wire as usize] += 1);
        for (gate, (_, operands)) in gates.iter().enumerate().rev() {
            let is_needed = u32::from(uses[fixed + gate] > 0);
            operands.iter().for_each(|&operand| uses[operand as usize] += is_needed);
        }

        let (instructions, outputs, runs) = (Vec::new(), Vec::new(), Vec::new());
        let lengths = lists.iter().map(|list| list.len()).collect();
        let program = Self { instructions, runs, outputs, lengths, ones: fixed, registers: fixed + 1 };
        let places = (0..uses.len()).map(|wire| (wire < fixed).then_some(wire as Register)).collect();
        let mut compiler = Compiler { program, gates: &gates, uses, places, free: Vec::new() };
        for (list, first, wires) in ordered_runs(fixed, &gates, lists) {
            let start = compiler.program.outputs.len();
            for &wire in wires {
                let register = compiler.compute(wire);
                compiler.program.outputs.push(register);
            }
            let ready_at = compiler.program.instructions.len();
            compiler.program.runs.push(Run { list, first, ready_at, outputs: start..start + wires.len() });
            wires.iter().for_each(|&wire| compiler.release(wire));
        }
        compiler.program
    }

    /// The length of each list.
    pub(crate) fn lengths(&self) -> &[usize] {
        &self.lengths
    }

    /// The first register after the inputs.
    pub(crate) fn first_gate(&self) -> usize {
        self.ones
    }

    /// Registers to run it in. The caller sets wire 1 and the inputs.
    pub(crate) fn registers(&self) -> Vec<Line> {
        let mut registers = vec![Line::ZERO; self.registers];
        registers[self.ones] = Line([u64::MAX; 8]);
        registers
    }

    /// Each run's list and its place there, in the order for [`Self::compute`].
    pub(crate) fn runs(&self) -> impl ExactSizeIterator<Item = (usize, usize)> {
        self.runs.iter().map(|run| (run.list, run.first))
    }

    /// Computes the next run, and returns its registers.
    #[inline(always)]
    pub(crate) fn compute<S: Simd>(&self, simd: S, run: usize, registers: &mut [Line]) -> &[Register] {
        let start = run.checked_sub(1).map_or(0, |before| self.runs[before].ready_at);
        for &instruction in &self.instructions[start..self.runs[run].ready_at] {
            let [to, a, b, c] = instruction.map(usize::from);
            for at in simd.offsets() {
                let both = simd.and(simd.load(&registers[b], at), simd.load(&registers[c], at));
                let result = simd.xor(simd.load(&registers[a], at), both);
                simd.store(&mut registers[to], at, result);
            }
        }
        &self.outputs[self.runs[run].outputs.clone()]
    }
}

struct Compiler<'a> {
    program: Program,
    gates: &'a [(bool, [Wire; 2])],
    /// How often each wire is still to be read.
    uses: Vec<u32>,
    places: Vec<Option<Register>>,
    free: Vec<Register>,
}

impl Compiler<'_> {
    fn gate(&self, wire: Wire) -> (bool, [Wire; 2]) {
        self.gates[wire as usize - self.program.ones]
    }

    /// The wires `[a, b, c]` of a gate's instruction, where no `c` stands for ones. An XOR takes in an AND that only it reads.
    fn operands(&self, wire: Wire) -> ([Wire; 2], Option<Wire>) {
        let is_own_and =
            |wire: Wire| self.places[wire as usize].is_none() && self.uses[wire as usize] == 1 && self.gate(wire).0;
        match self.gate(wire) {
            (true, [b, c]) => ([0, b], Some(c)),
            (false, [and, a] | [a, and]) if is_own_and(and) => ([a, self.gate(and).1[0]], Some(self.gate(and).1[1])),
            (false, operands) => (operands, None),
        }
    }

    /// Depth first, with a stack of its own, since an adder's carries make long chains.
    fn compute(&mut self, root: Wire) -> Register {
        let mut stack = Vec::from_iter(self.places[root as usize].is_none().then_some(root));
        while let Some(&wire) = stack.last() {
            let ([a, b], c) = self.operands(wire);
            let operands = [a, b].into_iter().chain(c);
            if let Some(missing) = operands.clone().find(|&operand| self.places[operand as usize].is_none()) {
                stack.push(missing);
                continue;
            }
            let place = |wire: Wire| self.places[wire as usize].expect("it has been computed");
            let [a, b, c] = [place(a), place(b), c.map_or(self.program.ones as Register, place)];
            operands.for_each(|operand| self.release(operand));
            let to = self.free.pop().unwrap_or_else(|| {
                self.program.registers += 1;
                Register::try_from(self.program.registers - 1).expect("a chip has fewer live wires")
            });
            self.program.instructions.push([to, a, b, c]);
            self.places[wire as usize] = Some(to);
            stack.pop();
        }
        self.places[root as usize].expect("it has been computed")
    }

    fn release(&mut self, wire: Wire) {
        if wire as usize >= self.program.ones {
            self.uses[wire as usize] -= 1;
            self.free.extend(self.places[wire as usize].filter(|_| self.uses[wire as usize] == 0));
        }
    }
}
