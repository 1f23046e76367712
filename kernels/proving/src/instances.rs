//! Running a Boolean circuit on many instances at once.
//!
//! A committed word holds one wire of a **group** of 64 instances. In memory a wire is a line with eight groups, a **sheet**,
//! so a gate is one instruction. A circuit's committed wires are cut into **regions**, each of which goes group by group:
//!
//! ```text
//! region   │ group 0: wire a, a + 1, … │ group 1: wire a, a + 1, … │ …
//! ```

use proofhouse_kernels::binary::packed::Field;
use proofhouse_kernels::binary::{Gf192, Netlist};
use proofhouse_kernels::simd::{Line, Simd};
use proofhouse_kernels::{Backend, dispatch, dispatch_binary};

use crate::gates::{Gates, SHEET};
use crate::instance_sums::{InstanceSums, byte_maps};
use crate::program::{Program, RUN, Register};
use crate::threads::share_out;
use crate::transpose::{transpose_bits, transpose_words};
use crate::{Advice, ChipWords, States};

/// The committed bits of one circuit's instances. They are the wires from wire 1 on.
pub struct Instances<'a> {
    backend: Backend,
    /// How many groups there are: at least one.
    pub(crate) groups: usize,
    /// In the order of their wires.
    regions: Vec<&'a [u64]>,
}

/// Fills the regions with each instance's committed bits, from what is stored of their records.
pub(crate) fn compute_words(backend: Backend, advice: &Advice, records: &[u64], regions: Vec<&mut [u64]>) {
    let (program, words) = (advice.program(), advice.stored_words());
    let groups = (records.len() / words).div_ceil(64);
    let sheets = by_sheet(regions.into_iter().map(|region| region.chunks_mut(8 * (region.len() / groups))));
    share_out(sheets.into_iter().zip(records.chunks(SHEET * words)), |sheets| {
        let mut registers = program.registers();
        dispatch!(backend, |simd| for (parts, records) in sheets {
            let whole = advice.completed(backend, records);
            load_records(simd, &mut registers[..program.first_gate()], &whole, advice.record_words());
            let (groups, mut runs) = ((records.len() / words).div_ceil(64), 0..program.runs().len());
            for part in parts {
                let width = part.len() / groups;
                for (first, run) in (0..width).step_by(RUN).zip(runs.by_ref()) {
                    let lines = gather(program.compute(simd, run, &mut registers), &registers);
                    for (first, lines) in (first..).step_by(8).zip(lines.as_chunks().0) {
                        for (words, line) in part.chunks_mut(width).zip(transpose_words(simd, lines)) {
                            words[first..][..8].copy_from_slice(&line.0);
                        }
                    }
                }
            }
        });
    });
}

/// For each sheet, its part of every list.
fn by_sheet<T>(lists: impl Iterator<Item = impl ExactSizeIterator<Item = T>>) -> Vec<Vec<T>> {
    lists.fold(Vec::new(), |mut sheets, parts| {
        sheets.resize_with(parts.len(), Vec::new);
        sheets.iter_mut().zip(parts).for_each(|(sheet, part)| sheet.push(part));
        sheets
    })
}

/// Sets wire 1 in the instances that have a record, and the inputs from those records.
#[inline(always)]
fn load_records<S: Simd>(simd: S, wires: &mut [Line], records: &[u64], words: usize) {
    let count = records.len() / words;
    wires[1] = Line(std::array::from_fn(|group| ((1_u128 << count.saturating_sub(64 * group).min(64)) - 1) as u64));
    for (word, inputs) in wires[Netlist::FIRST_INPUT..].chunks_mut(64).enumerate() {
        let mut square = [Line::ZERO; 64];
        for at in 0..count {
            square[at % 64].0[at / 64] = records[at * words + word];
        }
        transpose_bits(simd, &mut square);
        inputs.copy_from_slice(&square[..inputs.len()]);
    }
}

impl<'a> Instances<'a> {
    /// A chip's instances, among a leaf's words.
    pub fn new(backend: Backend, words: &'a [u64], chip: &ChipWords<'_>) -> Self {
        Self { backend, groups: chip.groups, regions: chip.regions.iter().map(|range| &words[range.clone()]).collect() }
    }

    /// Sets a sheet's committed wires.
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, sheet: usize, registers: &mut [Line]) {
        let mut wires = &mut registers[1..];
        for region in &self.regions {
            let width = region.len() / self.groups;
            let own = wires.split_off_mut(..width).expect("the netlist has an input for each committed bit");
            let groups = &region[8 * sheet * width..region.len().min(8 * (sheet + 1) * width)];
            for (index, lines) in own.as_chunks_mut().0.iter_mut().enumerate() {
                let mut square = [Line::ZERO; 8];
                for (line, words) in square.iter_mut().zip(groups.chunks_exact(width)) {
                    *line = Line(words.as_chunks().0[index]);
                }
                *lines = transpose_words(simd, &square);
            }
        }
    }

    /// For each of the program's lists, each instance's `Σⱼ weights[j]·(wire j of the list)`.
    pub fn weigh(&self, program: &Program, weights: &[Gf192]) -> Vec<Vec<Gf192>> {
        let mut sums = Vec::from_iter(program.lengths().iter().map(|_| vec![Gf192::ZERO; 64 * self.groups]));
        share_out(by_sheet(sums.iter_mut().map(|sums| sums.chunks_mut(SHEET))).into_iter().enumerate(), |sheets| {
            let (mut registers, mut lists) = (program.registers(), vec![Vec::new(); program.lengths().len()]);
            dispatch_binary!(self.backend, |simd| {
                let maps = byte_maps(simd, weights);
                for (sheet, mut sums) in sheets {
                    self.load(simd, sheet, &mut registers);
                    for (run, (list, first)) in program.runs().enumerate() {
                        let wires = gather(program.compute(simd, run, &mut registers), &registers);
                        lists[list].push(wires);
                        let length = program.lengths()[list];
                        if first + RUN >= length {
                            weigh_wires(simd, &lists[list], &maps[..length.div_ceil(8)]).add_to(simd, sums[list]);
                            lists[list].clear();
                        }
                    }
                }
            });
        });
        sums
    }

    /// Sets states from the program's lists, of 1,600 wires each. From `first_row` on, a group takes 64 rows for each list.
    pub fn set_states(&self, program: &Program, states: &mut States, first_row: usize) {
        let lists = program.lengths().len();
        let octets = &mut states.octets[first_row / 8..][..8 * lists * self.groups];
        share_out(octets.chunks_mut(64 * lists).enumerate(), |sheets| {
            let mut registers = program.registers();
            dispatch!(self.backend, |simd| for (sheet, octets) in sheets {
                self.load(simd, sheet, &mut registers);
                for (run, (list, first)) in program.runs().enumerate() {
                    let mut square = gather(program.compute(simd, run, &mut registers), &registers);
                    transpose_bits(simd, &mut square);
                    for (octet, instances) in (8 * list..).zip(square.as_chunks().0) {
                        for (octets, line) in octets.chunks_mut(8 * lists).zip(transpose_words(simd, instances)) {
                            octets[octet][first / 64] = line;
                        }
                    }
                }
            });
        });
    }

    /// For each of the program's lists, which [`Gates::list`] has made, the operands of its ANDs.
    pub fn operands(&self, program: &Program) -> Vec<Gates> {
        let mut sheets = vec![Vec::new(); self.groups.div_ceil(8)];
        share_out(sheets.iter_mut().enumerate(), |sheets| {
            let mut registers = program.registers();
            dispatch!(self.backend, |simd| for (sheet, lists) in sheets {
                self.load(simd, sheet, &mut registers);
                *lists = program.lengths().iter().map(|&length| Vec::with_capacity(length)).collect();
                for (run, (list, _)) in program.runs().enumerate() {
                    for &register in program.compute(simd, run, &mut registers) {
                        lists[list].push(registers[usize::from(register)]);
                    }
                }
            });
        });
        let gates = |list: usize| Gates {
            backend: self.backend,
            instances: 64 * self.groups,
            sheets: sheets.iter_mut().map(|lists: &mut Vec<_>| std::mem::take(&mut lists[list])).collect(),
        };
        (0..program.lengths().len()).map(gates).collect()
    }
}

/// These registers, and then zeros.
#[inline(always)]
fn gather(chosen: &[Register], registers: &[Line]) -> [Line; RUN] {
    let mut lines = [Line::ZERO; RUN];
    for (line, &register) in lines.iter_mut().zip(chosen) {
        *line = registers[usize::from(register)];
    }
    lines
}

#[inline(always)]
fn weigh_wires<S: Field>(simd: S, runs: &[[Line; RUN]], maps: &[S::ByteMap]) -> InstanceSums {
    let mut sums = InstanceSums::ZERO;
    for (wires, maps) in runs.iter().zip(maps.chunks(8)) {
        sums.weigh(simd, maps, wires, &[]);
    }
    sums
}
