//! The fields that instances of chips start from.

use std::collections::BTreeMap;
use std::num::NonZero;

use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::{Sponge, permute_many};
use proofhouse_ledger::Digest;
use proofhouse_protocol::chips::{ChipKind, Output};

/// A state of Keccak-f.
pub(super) type State = [u8; 200];

/// `Keccak-f(state + block)`.
pub(super) fn permuted(state: &State, block: &[u8]) -> State {
    let mut lanes = [std::array::from_fn(|lane| u64::from_le_bytes(state.as_chunks().0[lane]))];
    lanes[0].iter_mut().zip(block.as_chunks().0).for_each(|(lane, &bytes)| *lane ^= u64::from_le_bytes(bytes));
    permute_many(Backend::PORTABLE, &mut lanes);
    lanes[0].map(u64::to_le_bytes).as_flattened().as_chunks().0[0]
}

/// The fields that one instance reads, packed in the order that its chip reads them.
#[derive(Clone)]
pub(crate) struct Record {
    kind: ChipKind,
    words: Vec<u64>,
    fields: usize,
    bits: usize,
}

/// Each chip's records, one after another.
#[derive(Clone, Default)]
pub(crate) struct Records(pub BTreeMap<ChipKind, Vec<u64>>);

impl Record {
    pub(super) fn new(kind: ChipKind) -> Self {
        Self { kind, words: vec![0; kind.advice().netlist.record_words()], fields: 0, bits: 0 }
    }

    /// Writes the next field from little-endian bytes, which must fit it.
    pub(super) fn bytes(mut self, bytes: &[u8]) -> Self {
        let width = self.kind.advice().fields[self.fields];
        for (at, chunk) in (0..).step_by(64).zip(bytes.chunks(8)) {
            let mut padded = [0; 8];
            padded[..chunk.len()].copy_from_slice(chunk);
            let Some(value) = NonZero::new(u64::from_le_bytes(padded)) else { continue };
            debug_assert!(at + (value.ilog2() as usize) < width, "field {} of {:?} overflows", self.fields, self.kind);
            let (word, shifted) = ((self.bits + at) / 64, u128::from(value.get()) << ((self.bits + at) % 64));
            self.words[word] |= shifted as u64;
            if shifted >> 64 != 0 {
                self.words[word + 1] |= (shifted >> 64) as u64;
            }
        }
        (self.fields, self.bits) = (self.fields + 1, self.bits + width);
        self
    }

    pub(super) fn numbers(self, numbers: impl IntoIterator<Item = usize>) -> Self {
        numbers.into_iter().fold(self, |record, number| record.bytes(&number.to_le_bytes()))
    }

    /// Writes part of a permutation's output.
    pub(super) fn output(self, state: &State, output: Output) -> Self {
        self.bytes(&state[8 * output.lanes().start..8 * output.lanes().end])
    }

    /// Writes each state that a sponge passes through on a message, and then part of the last, which it returns.
    pub(super) fn absorb(self, sponge: Sponge, message: &[u8], output: Output) -> (Self, State) {
        let blocks = message.chunks_exact(sponge.rate);
        let last = sponge.pad(blocks.remainder());
        let (record, state) = blocks.fold((self, [0; 200]), |(record, state), block| {
            let state = permuted(&state, block);
            (record.bytes(&state), state)
        });
        let state = permuted(&state, &last);
        (record.output(&state, output), state)
    }

    /// The same for SHA3-256, returning the digest.
    pub(super) fn hash(self, message: &[u8]) -> (Self, Digest) {
        let (record, state) = self.absorb(Sponge::SHA3_256, message, Output::Digest);
        (record, state.as_chunks().0[0])
    }
}

impl Records {
    pub(super) fn add(&mut self, record: Record) {
        debug_assert_eq!(record.fields, record.kind.advice().fields.len(), "{:?}", record.kind);
        self.0.entry(record.kind).or_default().extend(record.words);
    }

    /// Adds a record that ends with the hash of a message, and returns that.
    pub(super) fn add_hashed(&mut self, record: Record, message: &[u8]) -> Digest {
        let (record, digest) = record.hash(message);
        self.add(record);
        digest
    }

    /// These records, and then the others.
    pub(super) fn joined(mut self, Self(others): Self) -> Self {
        others.into_iter().for_each(|(kind, words)| self.0.entry(kind).or_default().extend(words));
        self
    }

    pub fn of(&self, kind: ChipKind) -> &[u64] {
        self.0.get(&kind).map_or(&[], Vec::as_slice)
    }

    pub fn count(&self, kind: ChipKind) -> usize {
        self.0.get(&kind).map_or(0, |words| words.len() / kind.advice().netlist.record_words())
    }
}
