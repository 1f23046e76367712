//! A Boolean circuit, run on many instances at once.
//!
//! A wire is a line with a bit for each of 512 instances, a **sheet**, so a gate is one instruction. The cells that hold
//! the instances' bits go slot by slot: bits `256·s..` of instance `i` of `n` are cell `s·n + i`.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::gates::{Bank, Gates};
use super::instance_sums::{InstanceSums, byte_maps};
use super::packed::Field;
use super::states::share_out;
use super::transpose::transpose_bits;
use super::{ChipCells, Gf192};
use crate::backend::{dispatch, dispatch_binary};
use crate::simd::{Line, Simd};
use crate::{Backend, Digest};

/// The instances that one line holds.
pub(super) const SHEET: usize = 512;

/// Wire 0 is zero and wire 1 is one. The inputs follow, and then each gate's output in order.
pub type Wire = u32;

/// The gates that lie behind one count of ANDs. An AND reads only earlier stages.
#[derive(Clone, Debug, Default)]
pub struct Stage {
    /// The wire of its first gate.
    pub first: usize,
    /// The operands of each AND. The first stage has none.
    pub ands: Vec<[Wire; 2]>,
    /// The operands of each XOR, which come after the ANDs.
    pub xors: Vec<[Wire; 2]>,
}

/// Gates on a number of input bits. Past the last instance every wire is zero, even wire 1.
#[derive(Clone, Debug)]
pub struct Netlist {
    /// The count of input bits.
    pub inputs: usize,
    /// At least one.
    pub stages: Vec<Stage>,
    levels: OnceLock<Levels>,
}

/// A netlist's gates, in an order for running many at once.
#[derive(Clone, Debug)]
pub struct Levels {
    /// Each gate's wire, its operands, and whether it is an AND.
    pub gates: Vec<[u32; 4]>,
    /// Runs of those, in which none reads another of its own run or of a later one.
    pub runs: Vec<Range<usize>>,
}

/// What a proof needs of a netlist's run.
pub struct Run {
    /// The operands of each stage's ANDs.
    pub stages: Vec<Gates>,
    /// For each flow, each instance's weighted sum of its wires.
    pub sums: Vec<Vec<Gf192>>,
}

impl Netlist {
    /// The wire of the first input.
    pub const FIRST_INPUT: usize = 2;

    /// Gates in these stages, on this many input bits.
    pub fn new(inputs: usize, stages: Vec<Stage>) -> Self {
        Self { inputs, stages, levels: OnceLock::new() }
    }

    /// Its gates by their distance from the inputs. They are sorted at the first call.
    pub fn levels(&self) -> &Levels {
        self.levels.get_or_init(|| {
            let (mut depths, mut levels) = (vec![0; Self::FIRST_INPUT + self.inputs], Vec::<Vec<_>>::new());
            for Stage { ands, xors, .. } in &self.stages {
                for (is_and, &[a, b]) in ands.iter().map(|and| (1, and)).chain(xors.iter().map(|xor| (0, xor))) {
                    // This also holds each operand to a wire that exists.
                    let level = usize::max(depths[a as usize], depths[b as usize]);
                    levels.resize(levels.len().max(level + 1), Vec::new());
                    levels[level].push([depths.len() as u32, a, b, is_and]);
                    depths.push(level + 1);
                }
            }
            let runs = levels.iter().scan(0, |end, level| Some(std::mem::replace(end, *end + level.len())..*end));
            Levels { runs: runs.collect(), gates: levels.concat() }
        })
    }

    /// How many wires there are.
    pub fn wires(&self) -> usize {
        self.stages.last().map_or(0, |last| last.first + last.ands.len() + last.xors.len())
    }

    /// The words of one instance's inputs.
    pub fn record_words(&self) -> usize {
        self.inputs.div_ceil(64)
    }

    /// Fills `cells` with the `outputs` of each instance. `records` holds their inputs, each in whole words.
    pub fn compute(&self, backend: Backend, records: &[u64], outputs: &[Wire], cells: &mut [Digest]) {
        let words = self.record_words();
        let instances = records.len() / words;
        let mut sheets: Vec<Vec<&mut [Digest]>> = (0..instances.div_ceil(SHEET)).map(|_| Vec::new()).collect();
        for slot in cells.chunks_mut(instances) {
            sheets.iter_mut().zip(slot.chunks_mut(SHEET)).for_each(|(slots, part)| slots.push(part));
        }
        share_out(sheets.into_iter().zip(records.chunks(SHEET * words)), |sheets| {
            let mut wires = vec![Line::ZERO; self.wires()];
            dispatch!(backend, |simd| for (mut slots, records) in sheets {
                self.evaluate(simd, &mut wires, records.len() / words, |at, word| records[at * words + word]);
                for (word, outputs) in outputs.chunks(64).enumerate() {
                    let mut square = gather::<64>(&wires, outputs.iter().copied());
                    transpose_bits(simd, &mut square);
                    for (at, cell) in slots[word / 4].iter_mut().enumerate() {
                        cell.as_chunks_mut().0[word % 4] = square[at % 64].0[at / 64].to_le_bytes();
                    }
                }
            });
        });
    }

    /// Sets every wire of a sheet of `count` instances. `input` gives a word of an instance's inputs.
    #[inline(always)]
    fn evaluate<S: Simd>(&self, simd: S, wires: &mut [Line], count: usize, input: impl Fn(usize, usize) -> u64) {
        wires[1] = Line(std::array::from_fn(|word| ((1_u128 << count.saturating_sub(64 * word).min(64)) - 1) as u64));
        for (word, inputs) in wires[Self::FIRST_INPUT..][..self.inputs].chunks_mut(64).enumerate() {
            let mut square = [Line::ZERO; 64];
            for at in 0..count {
                square[at % 64].0[at / 64] = input(at, word);
            }
            transpose_bits(simd, &mut square);
            inputs.copy_from_slice(&square[..inputs.len()]);
        }
        for Stage { first, ands, xors } in &self.stages {
            for (gates, first, is_and) in [(ands, *first, true), (xors, first + ands.len(), false)] {
                for (wire, &[a, b]) in (first..).zip(gates) {
                    for at in simd.offsets() {
                        let (a, b) = (simd.load(&wires[a as usize], at), simd.load(&wires[b as usize], at));
                        simd.store(&mut wires[wire], at, if is_and { simd.and(a, b) } else { simd.xor(a, b) });
                    }
                }
            }
        }
    }
}

impl ChipCells<'_> {
    /// Runs the chip on its part of these cells. Wire `j` of a message weighs `weights[j]`.
    pub fn run(&self, backend: Backend, cells: &[Digest], weights: &[Gf192]) -> Run {
        let &Self { netlist, ref flows, first_cell, instances } = self;
        let mut sums: Vec<_> = flows.par_iter().map(|_| vec![Gf192::ZERO; instances]).collect();
        let mut sheets: Vec<Vec<&mut [Gf192]>> = (0..instances.div_ceil(SHEET)).map(|_| Vec::new()).collect();
        for list in &mut sums {
            sheets.iter_mut().zip(list.chunks_mut(SHEET)).for_each(|(lists, part)| lists.push(part));
        }
        let mut banks = vec![Vec::new(); sheets.len()];
        share_out(sheets.into_iter().zip(&mut banks).enumerate(), |sheets| {
            let mut wires = vec![Line::ZERO; netlist.wires()];
            dispatch_binary!(backend, |simd| {
                let maps = byte_maps(simd, weights);
                for (sheet, (sums, banks)) in sheets {
                    let (first, count) = (SHEET * sheet, SHEET.min(instances - SHEET * sheet));
                    netlist.evaluate(simd, &mut wires, count, |at, word| {
                        u64::from_le_bytes(
                            cells[first_cell + word / 4 * instances + first + at].as_chunks().0[word % 4],
                        )
                    });
                    for stage in &netlist.stages {
                        banks.push(operands(&wires, &stage.ands));
                    }
                    for (list, sums) in flows.iter().zip(sums) {
                        weigh_wires(simd, &wires, list, &maps).add_to(simd, sums);
                    }
                }
            });
        });
        let stages = (0..netlist.stages.len()).map(|stage| {
            let sheets = banks.iter_mut().map(|stages: &mut Vec<_>| std::mem::take(&mut stages[stage])).collect();
            Gates { backend, count: netlist.stages[stage].ands.len(), instances, sheets }
        });
        Run { stages: stages.collect(), sums }
    }
}

/// These wires, and then zeros.
#[inline(always)]
fn gather<const N: usize>(wires: &[Line], chosen: impl Iterator<Item = Wire>) -> [Line; N] {
    let mut lines = [Line::ZERO; N];
    for (line, wire) in lines.iter_mut().zip(chosen) {
        *line = wires[wire as usize];
    }
    lines
}

#[inline(always)]
fn operands(wires: &[Line], ands: &[[Wire; 2]]) -> Vec<Bank> {
    let mut banks = Vec::with_capacity(ands.len().div_ceil(64));
    for ands in ands.chunks(64) {
        banks.push([gather(wires, ands.iter().map(|and| and[0])), gather(wires, ands.iter().map(|and| and[1]))]);
    }
    banks
}

#[inline(always)]
fn weigh_wires<S: Field>(simd: S, wires: &[Line], list: &[Wire], maps: &[S::ByteMap]) -> InstanceSums {
    let mut sums = InstanceSums::ZERO;
    for (list, maps) in list.chunks(64).zip(maps.chunks(8)) {
        sums.weigh(simd, &maps[..list.len().div_ceil(8)], &gather(wires, list.iter().copied()));
    }
    sums
}
