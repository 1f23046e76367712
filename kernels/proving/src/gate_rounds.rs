//! The rounds of a stage's sumcheck that bind the rows of instances, lowest bit first.
//!
//! With `z` bound, each operand is a table with a field element for each row. A bank's 64 gates lie side by side in the
//! vectors, so a table may have any length, and a fold needs no shuffle. The tables are three times as large as their
//! bits: the first round makes them a sheet at a time and keeps none, and the second makes them afresh, already folded.

use rayon::prelude::*;

use crate::Respond;
use crate::gates::{Gates, bank_weights};
use crate::instance_sums::byte_maps;
use crate::threads::share_out;
use crate::transpose::transpose_bytes;
use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::packed::{Field, Packed, ZERO_SUMS, ZERO_TILE, elements};
use proofhouse_kernels::binary::{Gf192, eq_table};
use proofhouse_kernels::dispatch_binary;
use proofhouse_kernels::simd::{Line, Tile};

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
        let pair_weights = eq_table(&point[1..]);
        let mut challenge = respond(pass(backend, &mut banks, &Step::Peek(eq_table(z)), &pair_weights));
        for round in 1..=point.len() {
            let step =
                if round == 1 { Step::Make(eq_table(&[z, &[challenge]].concat())) } else { Step::Fold(challenge) };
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
        let rows = |gates: &Gates| gates.instances.div_ceil(128);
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

/// How a pass comes by its round's tables.
enum Step {
    /// From one word of each operand, whose bits have these weights. Nothing is stored.
    Peek(Vec<Gf192>),
    /// From two words.
    Make(Vec<Gf192>),
    /// From the stored ones, at this challenge.
    Fold(Gf192),
}

fn pass(backend: Backend, banks: &mut [Tables<'_>], step: &Step, pair_weights: &[Gf192]) -> [Gf192; 2] {
    let rounds = share_out(banks.iter_mut(), |banks| {
        dispatch_binary!(backend, |simd| {
            let mut round = Round([ZERO_TILE; 2]);
            match step {
                Step::Peek(bit_weights) | Step::Make(bit_weights) => {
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
    /// Makes an entry from as many bytes as there are maps, and stores the entries if that is two words.
    #[inline(always)]
    fn make<S: Field>(&mut self, simd: S, maps: &[S::ByteMap], pair_weights: &[Gf192], round: &mut Round) {
        let (weights, per_sheet) = (bank_weights(self.weights), 64 / maps.len());
        let (mut planes, mut unstored) = ([[Line::ZERO; 64]; 2], [ZERO_ROW; 2]);
        let length = self.gates.instances.div_ceil(8 * maps.len());
        for row in 0..length {
            if row % per_sheet == 0 {
                for (planes, lines) in planes.iter_mut().zip(&self.gates.sheets[row / per_sheet][self.bank]) {
                    transpose_bytes(simd, lines, |byte, line| planes[byte] = line);
                }
            }
            let pair = if per_sheet == 8 { &mut unstored[..] } else { &mut self.rows[row / 2 * 2..] };
            for side in 0..2 {
                let mut sums = ZERO_SUMS;
                simd.weigh(&mut sums, maps, &planes[side][row % per_sheet * maps.len()..]);
                pair[row % 2][side] = simd.tiles(&sums);
            }
            for (left, weight) in pair[row % 2][0].iter_mut().zip(&weights) {
                for at in simd.offsets() {
                    simd.write(left, at, simd.mul(simd.read(left, at), simd.read(weight, at)));
                }
            }
            if row % 2 == 1 || row + 1 == length {
                round.add(simd, &pair[..=row % 2], pair_weights[row / 2]);
            }
        }
    }

    #[inline(always)]
    fn fold<S: Field>(&mut self, simd: S, challenge: Packed<S>, pair_weights: &[Gf192], round: &mut Round) {
        let (rows, mut folded) = (std::mem::take(&mut self.rows), ZERO_ROW);
        let length = rows.len().div_ceil(2);
        for row in 0..length {
            let (even, odd) = (rows[2 * row].as_flattened(), rows.get(2 * row + 1).unwrap_or(&ZERO_ROW).as_flattened());
            for ((to, even), odd) in folded.as_flattened_mut().iter_mut().zip(even).zip(odd) {
                for at in simd.offsets() {
                    let (even, odd) = (simd.read(even, at), simd.read(odd, at));
                    simd.write(to, at, simd.add(even, simd.mul(simd.add(even, odd), challenge)));
                }
            }
            rows[row] = folded;
            if row % 2 == 1 || row + 1 == length {
                round.add(simd, &rows[row / 2 * 2..=row], pair_weights[row / 2]);
            }
        }
        self.rows = &mut rows[..length];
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
