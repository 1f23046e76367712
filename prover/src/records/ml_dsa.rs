//! The records of an ML-DSA-44 signature.

use std::ops::Range;

use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::Sponge;
use proofhouse_kernels::ml_dsa::{self, ZETAS};
use proofhouse_protocol::chips::ml_dsa::{BETA, C, GAMMA1, GAMMA2, OMEGA, T, TAU, W, Z, representatives};
use proofhouse_protocol::chips::{ChipKind, Output};
use proofhouse_protocol::statement::ENTRY_NUMBER;

use super::record::{Record, Records};
use crate::sponge::{State, permuted};
use crate::tasks::Verification;

const Q: usize = ml_dsa::Q as usize;

/// Canonical residues.
type Poly = [usize; 256];

/// A signature's place among those that share an expansion of its key.
#[derive(Clone, Copy, Default)]
pub(super) struct Turn {
    /// The number of the signature that has turn 0.
    pub first: u32,
    pub turn: usize,
    /// Whether there is a next turn.
    pub hands_on: bool,
}

/// A verification under way.
struct Recorder<'a> {
    id: usize,
    shares_key: bool,
    records: &'a mut Records,
}

pub(super) fn record(
    backend: Backend,
    Verification { goal, signature, fails }: Verification<'_, '_>,
    turn: Turn,
    records: &mut Records,
) {
    let (id, number) = ((turn.first as usize) << 8 | turn.turn, goal.number as usize);
    let mut recorder = Recorder { id, shares_key: turn.turn > 0, records };
    let (seed, rest) = signature.split_at(32);
    let (packed_z, hints) = rest.split_at(rest.len() - OMEGA - 4);
    if turn.turn == 0 {
        let record = Record::new(ChipKind::LatticeKey).number("number", number).bytes("key", goal.key);
        recorder.records.add(record.absorb(Sponge::SHAKE256, goal.key, Output::Digest).0);
    }

    let squeezed = permuted(&Sponge::SHAKE256.pad(seed), &[]);
    let ball = recorder.sample_ball(&squeezed);
    let c = recorder.transform(C, ball.challenge);
    let encoded: [Poly; 4] = std::array::from_fn(|at| std::array::from_fn(|i| unpack(packed_z, 18, 256 * at + i)));
    let is_bounded =
        |at: usize, x: usize| column(&encoded[at], x).all(|encoded| GAMMA1.abs_diff(encoded) < GAMMA1 - BETA);
    let are_bounded: [[usize; 16]; 4] = std::array::from_fn(|at| std::array::from_fn(|x| is_bounded(at, x).into()));
    let is_entry = goal.number & ENTRY_NUMBER != 0;
    for (polynomial, packed) in packed_z.chunks(packed_z.len() / 4).enumerate().filter(|_| is_entry) {
        let record = recorder.start(ChipKind::Unpack).number("number", number).number("polynomial", polynomial);
        recorder.records.add(record.bytes("packed", packed));
    }
    let z: [_; 4] = std::array::from_fn(|at| {
        let z = recorder.response(at, is_entry, encoded[at]);
        recorder.transform(Z + at, z)
    });
    let t: [_; 4] = std::array::from_fn(|row| {
        let t = std::array::from_fn(|at| unpack(&goal.key[32..], 10, 256 * row + at) << 13);
        recorder.with_key(|recorder| recorder.transform(T + row, t))
    });
    let a: [_; 16] = std::array::from_fn(|entry| recorder.with_key(|recorder| recorder.sample_entry(goal.key, entry)));

    let (mut high_parts, hinted) = (Vec::new(), hinted(hints).unwrap_or([[0; 256]; 4]));
    let w: [_; 4] = std::array::from_fn(|row| {
        let products =
            |n: usize| (0..4).map(|at| a[4 * row + at][n] * z[at][n]).sum::<usize>() + c[n] * (Q - t[row][n]);
        let w = inverse(std::array::from_fn(|n| products(n) % Q));
        high_parts.extend(recorder.commitment(row, &w, &hinted[row], are_bounded[row]));
        recorder.transform(W + row, w)
    });
    for n in 0..256 {
        let values = z.iter().chain(&w).chain(&t).chain([&c]).chain(&a).map(|polynomial| polynomial[n]);
        let record = recorder.start(ChipKind::Product).number("frequency", n).number("hands_on", turn.hands_on.into());
        recorder.records.add(record.numbers("value", values));
    }

    let ((key_hash, representative), high_parts) =
        (representatives(backend, &[(goal.key, &goal.message)])[0], pack(6, high_parts));
    let record = recorder
        .start(ChipKind::LatticeSignature)
        .number("number", number)
        .bytes("key_hash", &key_hash)
        .bytes("representative", &representative);
    let record = record.number("fails", fails.into()).number("hands_on", turn.hands_on.into());
    let record = record.bytes("high_parts", &high_parts).bytes("are_bounded", &pack(1, are_bounded.concat()));
    let (record, _) = record.absorb(Sponge::SHAKE256, &[&representative[..], &high_parts].concat(), Output::Digest);
    let record = record.bytes("seed", seed).bytes("image", &squeezed).number("read", ball.read);
    recorder.records.add(ball.rest(record, &squeezed).bytes("hints", hints));
}

/// Algorithm 29, part of the way.
struct Ball {
    placed: usize,
    read: usize,
    challenge: Poly,
}

impl Ball {
    /// The unread bytes and the challenge so far.
    fn rest(&self, record: Record, squeezed: &State) -> Record {
        let [nonzero, negative] = [1, Q - 1].map(|least| pack(1, self.challenge.map(|value| (value >= least).into())));
        record
            .bytes("stream", &squeezed[8 + self.read..Sponge::SHAKE256.rate])
            .bytes("nonzero", &nonzero)
            .bytes("negative", &negative)
    }
}

impl Recorder<'_> {
    fn start(&self, kind: ChipKind) -> Record {
        Record::new(kind).number("id", self.id)
    }

    /// Work on the key, which only its first signature records.
    fn with_key(&mut self, work: impl FnOnce(&mut Recorder<'_>) -> Poly) -> Poly {
        if self.shares_key { work(&mut Recorder { records: &mut Records::default(), ..*self }) } else { work(self) }
    }

    fn sample_ball(&mut self, squeezed: &State) -> Ball {
        let (signs, mut ball) = (unpack(squeezed, TAU, 0), Ball { placed: 0, read: 0, challenge: [0; 256] });
        while ball.placed < TAU && 8 + ball.read < Sponge::SHAKE256.rate {
            let record = self
                .start(ChipKind::BallStep)
                .number("placed", 1 << ball.placed)
                .number("read", ball.read)
                .number("signs", signs >> ball.placed);
            self.records.add(ball.rest(record, squeezed));
            let (i, j) = (256 - TAU + ball.placed, usize::from(squeezed[8 + ball.read]));
            if j <= i {
                ball.challenge[i] = ball.challenge[j];
                ball.challenge[j] = [1, Q - 1][signs >> ball.placed & 1];
                ball.placed += 1;
            }
            ball.read += 1;
        }
        ball
    }

    fn sample_entry(&mut self, key: &[u8], entry: usize) -> Poly {
        let (mut state, mut found) =
            (Sponge::SHAKE128.pad(&[&key[..32], &[entry as u8 % 4, entry as u8 / 4]].concat()), Vec::new());
        while found.len() < 256 {
            let after = permuted(&state, &[]);
            let record = self.start(ChipKind::MatrixBlock).number("entry", entry).number("found", found.len());
            self.records.add(record.bytes("before", &state).bytes("image", &after));
            let candidates = (0..Sponge::SHAKE128.rate / 3).map(|at| unpack(&after, 24, at) % (1 << 23));
            found.extend(candidates.filter(|&candidate| candidate < Q));
            state = after;
        }
        std::array::from_fn(|at| found[at])
    }

    fn response(&mut self, number: usize, is_entry: bool, encoded: Poly) -> Poly {
        for x in 0..16 {
            let record = self.start(ChipKind::Response).number("polynomial", number).number("x", x);
            self.records.add(record.number("is_entry", is_entry.into()).numbers("encoded", column(&encoded, x)));
        }
        encoded.map(|encoded| (Q + GAMMA1 - encoded) % Q)
    }

    /// Returns the high parts.
    fn commitment(&mut self, row: usize, w: &Poly, hinted: &Poly, are_bounded: [usize; 16]) -> Poly {
        for (x, is_bounded) in are_bounded.into_iter().enumerate() {
            let record = self.start(ChipKind::Commitment).number("row", row).number("x", x).numbers("w", column(w, x));
            self.records.add(record.bytes("hinted", &pack(1, column(hinted, x))).number("is_bounded", is_bounded));
        }
        std::array::from_fn(|at| {
            let (high, low) = ((w[at] + GAMMA2 - 1) / (2 * GAMMA2), (w[at] + GAMMA2 - 1) % (2 * GAMMA2));
            (high + hinted[at] * if low < GAMMA2 { 43 } else { 1 }) % 44
        })
    }

    fn transform(&mut self, number: usize, mut values: Poly) -> Poly {
        for x in 0..16 {
            let record = self.start(ChipKind::EarlyTransform).number("polynomial", number).number("x", x);
            self.records.add(record.numbers("value", column(&values, x)));
        }
        butterflies(&mut values, 0..4);
        for (j, block) in values.chunks(16).enumerate() {
            let record = self.start(ChipKind::LateTransform).number("polynomial", number).number("j", j);
            self.records.add(record.numbers("value", block.iter().copied()));
        }
        butterflies(&mut values, 4..8);
        values
    }
}

fn column(values: &Poly, x: usize) -> impl Iterator<Item = usize> {
    values[x..].iter().step_by(16).copied()
}

/// Some layers of algorithm 41.
fn butterflies(values: &mut Poly, layers: Range<usize>) {
    for layer in layers {
        for (block, &zeta) in values.chunks_mut(256 >> layer).zip(&ZETAS[1 << layer..]) {
            let (low, high) = block.split_at_mut(128 >> layer);
            for (a, b) in low.iter_mut().zip(high) {
                let product = zeta as usize * *b % Q;
                (*a, *b) = ((*a + product) % Q, (*a + Q - product) % Q);
            }
        }
    }
}

/// Algorithm 42.
fn inverse(mut values: Poly) -> Poly {
    const ONE_256TH: usize = 8_347_681;
    for layer in (0..8).rev() {
        for (block, &zeta) in values.chunks_mut(256 >> layer).zip(ZETAS[..2 << layer].iter().rev()) {
            let (low, high) = block.split_at_mut(128 >> layer);
            for (a, b) in low.iter_mut().zip(high) {
                (*a, *b) = ((*a + *b) % Q, zeta as usize * (*b + Q - *a) % Q);
            }
        }
    }
    values.map(|value| value * ONE_256TH % Q)
}

/// Algorithm 21: for each row, ones where it has hints. There are none if they are malformed.
fn hinted(hints: &[u8]) -> Option<[Poly; 4]> {
    let ((positions, ends), mut hinted, mut start) = (hints.split_at(OMEGA), [[0; 256]; 4], 0);
    for (row, end) in hinted.iter_mut().zip(ends.iter().copied().map(usize::from)) {
        let own =
            positions.get(std::mem::replace(&mut start, end)..end).filter(|own| own.is_sorted_by(|a, b| a < b))?;
        own.iter().for_each(|&position| row[usize::from(position)] = 1);
    }
    positions[start..].iter().all(|&unused| unused == 0).then_some(hinted)
}

fn unpack(bytes: &[u8], width: usize, index: usize) -> usize {
    let window =
        bytes[width * index / 8..].iter().take(8).rev().fold(0, |window, &byte| window << 8 | usize::from(byte));
    (window >> (width * index % 8)) % (1 << width)
}

fn pack(width: usize, numbers: impl IntoIterator<Item = usize>) -> Vec<u8> {
    let bits: Vec<_> =
        numbers.into_iter().flat_map(|number| (0..width).map(move |bit| (number >> bit & 1) as u8)).collect();
    bits.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, bit| 2 * byte + bit)).collect()
}
