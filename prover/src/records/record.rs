//! The fields that instances of chips start from.

use std::collections::BTreeMap;
use std::num::NonZero;

use proofhouse_kernels::keccak::Sponge;
use proofhouse_ledger::Digest;
use proofhouse_protocol::chips::{ChipKind, Field, Output};

use super::advice::advice_of;
use crate::sponge::{State, permuted};

/// The fields that one instance reads, packed in the order that its chip reads them.
#[derive(Clone)]
pub(crate) struct Record {
    kind: ChipKind,
    words: Vec<u64>,
    unwritten: &'static [Field],
}

/// Each chip's records, one after another.
#[derive(Clone, Default)]
pub(crate) struct Records(pub BTreeMap<ChipKind, Vec<u64>>);

impl Record {
    pub(super) fn new(kind: ChipKind) -> Self {
        let (words, fields) = (advice_of(kind).stored_words(), &kind.advice().fields);
        let stored = fields.partition_point(|field| field.bits.start < 64 * words);
        Self { kind, words: vec![0; words], unwritten: &fields[..stored] }
    }

    /// Writes the next field from little-endian bytes, which must fit it. The name must be the chip's for that field.
    pub(super) fn bytes(mut self, name: &str, bytes: &[u8]) -> Self {
        let field = self.unwritten.split_off_first().expect("the chip reads another field");
        debug_assert_eq!(name, field.name, "the next field of {:?}", self.kind);
        for (at, chunk) in (field.bits.start..).step_by(64).zip(bytes.chunks(8)) {
            let mut padded = [0; 8];
            padded[..chunk.len()].copy_from_slice(chunk);
            let Some(value) = NonZero::new(u64::from_le_bytes(padded)) else { continue };
            debug_assert!(at + (value.ilog2() as usize) < field.bits.end, "{name} of {:?} overflows", self.kind);
            let (word, shifted) = (at / 64, u128::from(value.get()) << (at % 64));
            self.words[word] |= shifted as u64;
            if shifted >> 64 != 0 {
                self.words[word + 1] |= (shifted >> 64) as u64;
            }
        }
        self
    }

    pub(super) fn number(self, name: &str, number: usize) -> Self {
        self.bytes(name, &number.to_le_bytes())
    }

    /// Writes several fields that have one name.
    pub(super) fn numbers(self, name: &str, numbers: impl IntoIterator<Item = usize>) -> Self {
        numbers.into_iter().fold(self, |record, number| record.number(name, number))
    }

    /// Writes part of a permutation's output.
    pub(super) fn image(self, state: &State, output: Output) -> Self {
        self.bytes("image", &state[8 * output.lanes().start..8 * output.lanes().end])
    }

    /// Writes each state that a sponge passes through on a message, and then part of the last, which it returns.
    pub(super) fn absorb(self, sponge: Sponge, message: &[u8], output: Output) -> (Self, State) {
        let blocks = message.chunks_exact(sponge.rate);
        let last = sponge.pad(blocks.remainder());
        let (record, state) = blocks.fold((self, [0; 200]), |(record, state), block| {
            let state = permuted(&state, block);
            (record.image(&state, Output::Whole), state)
        });
        let state = permuted(&state, &last);
        (record.image(&state, output), state)
    }

    /// The same for SHA3-256, returning the digest.
    pub(super) fn hash(self, message: &[u8]) -> (Self, Digest) {
        let (record, state) = self.absorb(Sponge::SHA3_256, message, Output::Digest);
        (record, state.as_chunks().0[0])
    }
}

impl Records {
    pub(super) fn add(&mut self, record: Record) {
        debug_assert!(record.unwritten.is_empty(), "{:?} lacks {:?}", record.kind, record.unwritten);
        self.0.entry(record.kind).or_default().extend(record.words);
    }

    /// Adds a record that ends with the hash of a message, and returns that.
    pub(super) fn add_hashed(&mut self, record: Record, message: &[u8]) -> Digest {
        let (record, digest) = record.hash(message);
        self.add(record);
        digest
    }

    /// These records, and then the others.
    pub fn joined(mut self, Self(others): Self) -> Self {
        others.into_iter().for_each(|(kind, words)| self.0.entry(kind).or_default().extend(words));
        self
    }

    pub fn count(&self, kind: ChipKind) -> usize {
        self.0.get(&kind).map_or(0, |words| words.len() / advice_of(kind).stored_words())
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "the next field of WalkStep"]
    fn fields_out_of_order_are_refused() {
        Record::new(ChipKind::WalkStep).bytes("head", &[1; 32]).bytes("value", &[2; 32]);
    }

    #[test]
    #[should_panic = "WalkStep lacks"]
    fn an_unfinished_record_is_refused() {
        Records::default().add(Record::new(ChipKind::WalkStep).bytes("value", &[2; 32]));
    }
}
