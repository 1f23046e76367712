//! Running a Boolean circuit on many instances at once.
//!
//! A wire is a line with a bit for each of 512 instances, a **sheet**, so a gate is one instruction. The cells that hold
//! the instances' bits go slot by slot: bits `256·s..` of instance `i` of `n` are cell `s·n + i`.

use rayon::prelude::*;

use crate::ChipCells;
use crate::gates::{Bank, Gates, SHEET};
use crate::instance_sums::{InstanceSums, byte_maps};
use crate::packed::Field;
use crate::states::share_out;
use crate::transpose::transpose_bits;
use proofhouse_kernels::binary::{Gf192, Netlist, Stage, Wire};
use proofhouse_kernels::simd::{Line, Simd};
use proofhouse_kernels::{Backend, Digest};
use proofhouse_kernels::{dispatch, dispatch_binary};

/// What a proof needs of a netlist's run.
pub struct Run {
    /// The operands of each stage's ANDs.
    pub stages: Vec<Gates>,
    /// For each flow, each instance's weighted sum of its wires.
    pub sums: Vec<Vec<Gf192>>,
}

/// Fills `cells` with the `outputs` of each instance. `records` holds their inputs, each in whole words.
pub fn compute_cells(backend: Backend, netlist: &Netlist, records: &[u64], outputs: &[Wire], cells: &mut [Digest]) {
    let words = netlist.record_words();
    let instances = records.len() / words;
    let mut sheets: Vec<Vec<&mut [Digest]>> = (0..instances.div_ceil(SHEET)).map(|_| Vec::new()).collect();
    for slot in cells.chunks_mut(instances) {
        sheets.iter_mut().zip(slot.chunks_mut(SHEET)).for_each(|(slots, part)| slots.push(part));
    }
    share_out(sheets.into_iter().zip(records.chunks(SHEET * words)), |sheets| {
        let mut wires = vec![Line::ZERO; netlist.wires()];
        dispatch!(backend, |simd| for (mut slots, records) in sheets {
            evaluate(simd, netlist, &mut wires, records.len() / words, |at, word| records[at * words + word]);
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
fn evaluate<S: Simd>(
    simd: S,
    netlist: &Netlist,
    wires: &mut [Line],
    count: usize,
    input: impl Fn(usize, usize) -> u64,
) {
    wires[1] = Line(std::array::from_fn(|word| ((1_u128 << count.saturating_sub(64 * word).min(64)) - 1) as u64));
    for (word, inputs) in wires[Netlist::FIRST_INPUT..][..netlist.inputs].chunks_mut(64).enumerate() {
        let mut square = [Line::ZERO; 64];
        for at in 0..count {
            square[at % 64].0[at / 64] = input(at, word);
        }
        transpose_bits(simd, &mut square);
        inputs.copy_from_slice(&square[..inputs.len()]);
    }
    for Stage { first, ands, xors } in &netlist.stages {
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
                    evaluate(simd, netlist, &mut wires, count, |at, word| {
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
