//! Running a Boolean circuit on many instances at once.
//!
//! A committed word holds one wire of a **group** of 64 instances. In memory a wire is a line with eight groups, a **sheet**,
//! so a gate is one instruction. A circuit's committed wires are cut into **regions**, each of which goes group by group:
//!
//! ```text
//! region   │ group 0: wire a, a + 1, … │ group 1: wire a, a + 1, … │ …
//! ```

use std::ops::Range;

use proofhouse_kernels::binary::packed::Field;
use proofhouse_kernels::binary::{Gf192, Netlist, Stage, Wire};
use proofhouse_kernels::simd::{Line, Simd};
use proofhouse_kernels::{Backend, dispatch, dispatch_binary};

use crate::States;
use crate::gates::{Bank, Gates, SHEET};
use crate::instance_sums::{InstanceSums, byte_maps};
use crate::threads::share_out;
use crate::transpose::transpose_bits;

/// The committed bits of one circuit's instances. They are the wires from wire 1 on.
pub struct Instances<'a> {
    /// What runs the circuit.
    pub backend: Backend,
    /// How many groups there are: at least one.
    pub groups: usize,
    /// In the order of their wires.
    pub regions: Vec<&'a [u64]>,
}

/// Fills the regions with the `outputs` of each instance. `records` holds their inputs, each in whole words.
pub fn compute_words(backend: Backend, netlist: &Netlist, records: &[u64], outputs: &[Wire], regions: Vec<&mut [u64]>) {
    let words = netlist.record_words();
    let groups = (records.len() / words).div_ceil(64);
    let sheets = by_sheet(regions.into_iter().map(|region| region.chunks_mut(8 * (region.len() / groups))));
    share_out(sheets.into_iter().zip(records.chunks(SHEET * words)), |sheets| {
        let mut wires = vec![Line::ZERO; netlist.wires()];
        dispatch!(backend, |simd| for (parts, records) in sheets {
            load_records(simd, &mut wires[..Netlist::FIRST_INPUT + netlist.inputs], records, words);
            evaluate(simd, &netlist.stages, &mut wires);
            let (groups, mut outputs) = ((records.len() / words).div_ceil(64), outputs);
            for part in parts {
                let width = part.len() / groups;
                let own = outputs.split_off(..width.min(outputs.len())).unwrap_or_default();
                for (first, own) in (0..).step_by(64).zip(own.chunks(64)) {
                    let lines = gather::<64>(&wires, own.iter().copied());
                    for (group, words) in part.chunks_mut(width).enumerate() {
                        words[first..].iter_mut().zip(&lines).for_each(|(word, line)| *word = line.0[group]);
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

#[inline(always)]
fn evaluate<S: Simd>(simd: S, stages: &[Stage], wires: &mut [Line]) {
    for Stage { first, ands, xors } in stages {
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

impl Instances<'_> {
    /// Sets a sheet's committed wires.
    #[inline(always)]
    fn load(&self, sheet: usize, wires: &mut [Line]) {
        let mut wires = &mut wires[1..];
        for region in &self.regions {
            let width = region.len() / self.groups;
            let own = wires.split_off_mut(..width).expect("the netlist has an input for each committed bit");
            for (first, lines) in (0..).step_by(64).zip(own.chunks_mut(64)) {
                lines.fill(Line::ZERO);
                for (group, words) in region[8 * sheet * width..].chunks(width).take(8).enumerate() {
                    lines.iter_mut().zip(&words[first..]).for_each(|(line, &word)| line.0[group] = word);
                }
            }
        }
    }

    /// For each list of wires, each instance's `Σⱼ weights[j]·(wire j of the list)`.
    pub fn weigh(&self, netlist: &Netlist, lists: &[Vec<Wire>], weights: &[Gf192]) -> Vec<Vec<Gf192>> {
        let mut sums = Vec::from_iter(lists.iter().map(|_| vec![Gf192::ZERO; 64 * self.groups]));
        share_out(by_sheet(sums.iter_mut().map(|sums| sums.chunks_mut(SHEET))).into_iter().enumerate(), |sheets| {
            let mut wires = vec![Line::ZERO; netlist.wires()];
            dispatch_binary!(self.backend, |simd| {
                let maps = byte_maps(simd, weights);
                for (sheet, sums) in sheets {
                    self.load(sheet, &mut wires);
                    evaluate(simd, &netlist.stages, &mut wires);
                    for (list, sums) in lists.iter().zip(sums) {
                        weigh_wires(simd, &wires, list, &maps).add_to(simd, sums);
                    }
                }
            });
        });
        sums
    }

    /// Sets states from lists of 1,600 wires. From `first_row` on, each group takes 64 rows for each list.
    pub fn set_states(&self, netlist: &Netlist, lists: &[&[Wire]], states: &mut States, first_row: usize) {
        let octets = &mut states.octets[first_row / 8..][..8 * lists.len() * self.groups];
        share_out(octets.chunks_mut(64 * lists.len()).enumerate(), |sheets| {
            let mut wires = vec![Line::ZERO; netlist.wires()];
            dispatch!(self.backend, |simd| for (sheet, octets) in sheets {
                self.load(sheet, &mut wires);
                evaluate(simd, &netlist.stages, &mut wires);
                for (index, list) in lists.iter().enumerate() {
                    for (lane, bits) in list.chunks(64).enumerate() {
                        let mut square = gather::<64>(&wires, bits.iter().copied());
                        transpose_bits(simd, &mut square);
                        for (group, octets) in octets.chunks_mut(8 * lists.len()).enumerate() {
                            for instance in 0..64 {
                                octets[8 * index + instance / 8][lane].0[instance % 8] = square[instance].0[group];
                            }
                        }
                    }
                }
            });
        });
    }

    /// The operands of the ANDs of these stages.
    pub fn operands(&self, netlist: &Netlist, stages: Range<usize>) -> Vec<Gates> {
        let mut sheets = vec![Vec::new(); self.groups.div_ceil(8)];
        share_out(sheets.iter_mut().enumerate(), |sheets| {
            let mut wires = vec![Line::ZERO; netlist.stages[stages.end - 1].first];
            dispatch!(self.backend, |simd| for (sheet, banks) in sheets {
                self.load(sheet, &mut wires);
                evaluate(simd, &netlist.stages[..stages.end - 1], &mut wires);
                for stage in &netlist.stages[stages.clone()] {
                    banks.push(operands(&wires, &stage.ands));
                }
            });
        });
        let gates = |(at, stage): (usize, &Stage)| Gates {
            backend: self.backend,
            count: stage.ands.len(),
            instances: 64 * self.groups,
            sheets: sheets.iter_mut().map(|stages: &mut Vec<_>| std::mem::take(&mut stages[at])).collect(),
        };
        netlist.stages[stages].iter().enumerate().map(gates).collect()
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
