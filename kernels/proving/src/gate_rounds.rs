//! The rounds of a stage's sumcheck that bind the rows of instances, lowest bit first.
//!
//! With `z` bound, each operand is a table with a field element for each row. A bank's 64 gates lie side by side in the
//! vectors, so a table may have any length, and a fold needs no shuffle. The tables are three times as large as their
//! bits: the first two rounds share a pass that keeps none, and the third makes them afresh, already folded twice.

use rayon::prelude::*;

use crate::Respond;
use crate::gates::{Bank, Gates, bank_weights};
use crate::instance_sums::byte_maps;
use crate::prefetch::prefetch_part;
use crate::products::eq_weights;
use crate::threads::share_out;
use crate::transpose::transpose_bytes;
use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::packed::{Field, Packed, Wide, ZERO_SUMS, ZERO_TILE, elements, tile};
use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_kernels::simd::{Line, Tile};
use proofhouse_kernels::{dispatch_binary, unroll};

/// An entry of each table of a bank: the left operands, each times its gate's weight, and the right ones.
type Row = [[Tile; 8]; 2];

const ZERO_ROW: Row = [[ZERO_TILE; 8]; 2];

/// The sumcheck for `Σ_row eq(point, row) Σ_gate weight·left·right`. One value serves every stage, to reuse its memory.
///
/// A round's polynomial leaves out the `eq` factor of its own variable. It is given as its value at 1 and its leading
/// coefficient.
#[derive(Default)]
pub struct GateRounds {
    room: Vec<Row>,
}

/// One bank's tables. Entries past their end are zero.
struct Tables<'a> {
    gates: &'a Gates,
    bank: usize,
    weights: &'a [Gf192],
    rows: &'a mut [Row],
}

/// A round's two numbers, still spread over a vector's lanes.
struct Round([Tile; 2]);

impl GateRounds {
    /// Runs every round over some gates, each with their weights. Returns each gate's weighted left operand, and its right
    /// one, at the challenges. The point has at least three coordinates.
    pub fn run(
        &mut self,
        backend: Backend,
        stage: &[(&Gates, &[Gf192])],
        z: &[Gf192],
        point: &[Gf192],
        respond: Respond<'_>,
    ) -> [Vec<Gf192>; 2] {
        let mut banks = self.share_room(stage);
        let [first, second] = first_rounds(backend, &banks, &eq_table(z), point, respond);
        let mut challenge = second;
        for round in 2..=point.len() {
            let step =
                if round == 2 { Step::Make(eq_table(&[z, &[first, second]].concat())) } else { Step::Fold(challenge) };
            let sums = pass(backend, &mut banks, &step, &eq_table(point.get(round + 1..).unwrap_or_default()));
            if round < point.len() {
                challenge = respond(sums);
            }
        }
        [0, 1].map(|side| {
            let ends = banks.iter().map(|bank| bank.rows[0][side].iter().flat_map(elements).take(bank.weights.len()));
            ends.flatten().collect()
        })
    }

    fn share_room<'a>(&'a mut self, stage: &[(&'a Gates, &'a [Gf192])]) -> Vec<Tables<'a>> {
        let rows = |gates: &Gates| gates.instances.div_ceil(256);
        let needed = stage.iter().map(|(gates, weights)| rows(gates) * weights.len().div_ceil(64)).sum();
        if self.room.len() < needed {
            // Freed first, so that the old and the new never coexist; then touched by every thread.
            self.room = Vec::new();
            rayon::iter::repeat_n(ZERO_ROW, needed).collect_into_vec(&mut self.room);
        }
        let (mut room, mut banks) = (self.room.as_mut_slice(), Vec::new());
        for &(gates, weights) in stage {
            for (bank, weights) in weights.chunks(64).enumerate() {
                let rows = room.split_off_mut(..rows(gates)).expect("it was counted");
                banks.push(Tables { gates, bank, weights, rows });
            }
        }
        banks
    }
}

/// Runs the first two rounds from the sum's values on {0, 1, ∞}², and returns their challenges.
fn first_rounds(
    backend: Backend,
    banks: &[Tables<'_>],
    bits: &[Gf192],
    point: &[Gf192],
    respond: Respond<'_>,
) -> [Gf192; 2] {
    let quads = banks.iter().map(|bank| bank.rows.len()).fold(0, usize::max);
    let quad_weights = eq_weights(backend, &point[2..], quads);
    let shares = share_out(banks.iter(), |banks| {
        dispatch_binary!(backend, |simd| {
            // A left operand's maps carry its rows' weight, which saves a product for each entry.
            let (right_maps, mut left_maps) = (byte_maps(simd, bits), Vec::with_capacity(8 * quads));
            let bytes = Vec::from_iter(bits.chunks(8).map(tile));
            for &weight in &quad_weights {
                for byte in &bytes {
                    left_maps.push(simd.scaled_map(byte, weight));
                }
            }
            let mut sums = [simd.empty_sum(); 9];
            for tables in banks {
                tables.add_grid(simd, [&left_maps, &right_maps], &mut sums);
            }
            let mut grid = [Gf192::ZERO; 9];
            for at in 0..9 {
                grid[at] = simd.total(sums[at]);
            }
            grid
        })
    });
    let at = |first: usize, second: usize| shares.iter().map(|grid| grid[first + 3 * second]).sum();
    let first = respond([1, 2].map(|first| point[1].between(at(first, 0), at(first, 1))));
    let bound = |second| first.between(at(0, second), at(1, second)) + first * (first + Gf192::ONE) * at(2, second);
    [first, respond([1, 2].map(bound))]
}

/// How a pass comes by its round's tables.
enum Step {
    /// From four words of each operand, whose bits have these weights.
    Make(Vec<Gf192>),
    /// From the stored ones, at this challenge.
    Fold(Gf192),
}

fn pass(backend: Backend, banks: &mut [Tables<'_>], step: &Step, pair_weights: &[Gf192]) -> [Gf192; 2] {
    let rounds = share_out(banks.iter_mut(), |banks| {
        dispatch_binary!(backend, |simd| {
            let mut round = Round([ZERO_TILE; 2]);
            match step {
                Step::Make(bit_weights) => {
                    let maps = byte_maps(simd, bit_weights);
                    for tables in banks {
                        tables.make(simd, &maps, pair_weights, &mut round);
                    }
                }
                Step::Fold(challenge) => {
                    for tables in banks {
                        tables.fold(simd, simd.broadcast(*challenge), pair_weights, &mut round);
                    }
                }
            }
            round
        })
    });
    [0, 1].map(|part| rounds.iter().flat_map(|round| elements(&round.0[part])).sum())
}

impl Tables<'_> {
    /// Turns a sheet on its side, so that a line has one byte of a word for each gate. The sheet is two quads of rows.
    #[inline(always)]
    fn load<S: Field>(&self, simd: S, sheet: usize, planes: &mut Bank) {
        for (planes, lines) in planes.iter_mut().zip(self.gates.bank(sheet, self.bank)) {
            transpose_bytes(simd, lines, |byte, line| planes[byte] = line);
        }
    }

    /// Adds the bank's share of each point of {0, 1, ∞}² but the first, which no round needs.
    #[inline(always)]
    fn add_grid<S: Field>(&self, simd: S, [left_maps, right_maps]: [&[S::ByteMap]; 2], grid: &mut [Wide<S>; 9]) {
        let (mut planes, mut rows) = ([[Line::ZERO; 64]; 2], [ZERO_ROW; 4]);
        let mut by_gate = vec![[simd.empty_sum(); 9]; 64 / S::LANES];
        for (quad, left_maps) in left_maps.chunks(8).take(self.rows.len()).enumerate() {
            if quad % 2 == 0 {
                self.load(simd, quad / 2, &mut planes);
            }
            for (row, entries) in (4 * (quad % 2)..).zip(&mut rows) {
                prefetch_part(simd, self.gates.lines(quad / 2 + 1, self.bank), row, 8);
                for (side, maps) in [left_maps, right_maps].into_iter().enumerate() {
                    weigh_into(simd, maps, &planes[side][8 * row..], &mut entries[side]);
                }
            }
            for (vector, sums) in by_gate.iter_mut().enumerate() {
                let (tile, at) = (vector * S::LANES / 8, vector * S::LANES % 8);
                let mut sides = [[simd.broadcast(Gf192::ZERO); 9]; 2];
                for (side, values) in sides.iter_mut().enumerate() {
                    for row in 0..4 {
                        values[row % 2 + 3 * (row / 2)] = simd.read(&rows[row][side][tile], at);
                    }
                    for (to, apart) in [(2, 1), (5, 1), (6, 3), (7, 3), (8, 3)] {
                        values[to] = simd.add(values[to - apart], values[to - 2 * apart]);
                    }
                }
                unroll!(at in 8 => simd.add_product(&mut sums[at + 1], sides[0][at + 1], sides[1][at + 1]));
            }
        }
        let weights = bank_weights(self.weights);
        for (vector, sums) in by_gate.iter().enumerate() {
            let weight = simd.read(&weights[vector * S::LANES / 8], vector * S::LANES % 8);
            for at in 1..9 {
                simd.add_product(&mut grid[at], simd.reduce(sums[at]), weight);
            }
        }
    }

    /// Makes and stores an entry from each four words.
    #[inline(always)]
    fn make<S: Field>(&mut self, simd: S, maps: &[S::ByteMap], pair_weights: &[Gf192], round: &mut Round) {
        let (weights, mut planes) = (bank_weights(self.weights), [[Line::ZERO; 64]; 2]);
        for row in 0..self.rows.len() {
            if row % 2 == 0 {
                self.load(simd, row / 2, &mut planes);
            }
            for side in 0..2 {
                prefetch_part(simd, self.gates.lines(row / 2 + 1, self.bank), 2 * (row % 2) + side, 4);
                weigh_into(simd, maps, &planes[side][32 * (row % 2)..], &mut self.rows[row][side]);
            }
            for (left, weight) in self.rows[row][0].iter_mut().zip(&weights) {
                for at in simd.offsets() {
                    simd.write(left, at, simd.mul(simd.read(left, at), simd.read(weight, at)));
                }
            }
            if row % 2 == 1 || row + 1 == self.rows.len() {
                round.add(simd, &self.rows[row / 2 * 2..=row], pair_weights[row / 2]);
            }
        }
    }

    #[inline(always)]
    fn fold<S: Field>(&mut self, simd: S, challenge: Packed<S>, pair_weights: &[Gf192], round: &mut Round) {
        let rows = std::mem::take(&mut self.rows);
        let length = rows.len().div_ceil(2);
        for row in 0..length {
            for index in 0..16 {
                let (side, tile) = (index / 8, index % 8);
                for at in simd.offsets() {
                    let even = simd.read(&rows[2 * row][side][tile], at);
                    let odd = simd.read(&rows.get(2 * row + 1).unwrap_or(&ZERO_ROW)[side][tile], at);
                    simd.write(
                        &mut rows[row][side][tile],
                        at,
                        simd.add(even, simd.mul(simd.add(even, odd), challenge)),
                    );
                }
            }
            if row % 2 == 1 || row + 1 == length {
                round.add(simd, &rows[row / 2 * 2..=row], pair_weights[row / 2]);
            }
        }
        self.rows = &mut rows[..length];
    }
}

#[inline(always)]
fn weigh_into<S: Field>(simd: S, maps: &[S::ByteMap], planes: &[Line], to: &mut [Tile; 8]) {
    let mut sums = ZERO_SUMS;
    simd.weigh(&mut sums, maps, planes);
    for limb in 0..3 {
        let lines = simd.limbs(&sums, limb);
        unroll!(tile in 8 => to[tile][limb] = lines[tile]);
    }
}

impl Round {
    /// Adds the share of two rows, or of a last one and zeros.
    #[inline(always)]
    fn add<S: Field>(&mut self, simd: S, pair: &[Row], weight: Gf192) {
        let ([left_even, right_even], [left_odd, right_odd]) = (&pair[0], pair.get(1).unwrap_or(&ZERO_ROW));
        for at in simd.offsets() {
            let (mut at_one, mut leading) = (simd.empty_sum(), simd.empty_sum());
            for index in 0..8 {
                let (left, right) = (simd.read(&left_odd[index], at), simd.read(&right_odd[index], at));
                simd.add_product(&mut at_one, left, right);
                let (left_even, right_even) = (simd.read(&left_even[index], at), simd.read(&right_even[index], at));
                simd.add_product(&mut leading, simd.add(left, left_even), simd.add(right, right_even));
            }
            for (sum, share) in self.0.iter_mut().zip([at_one, leading]) {
                simd.write(sum, at, simd.add(simd.read(sum, at), simd.mul(simd.reduce(share), simd.broadcast(weight))));
            }
        }
    }
}
