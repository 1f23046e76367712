//! The fields that instances of chips start from.

use std::collections::BTreeMap;
use std::num::NonZero;

use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::circuit::Circuit;
use proofhouse_protocol::signatures::LoopCounts;
use proofhouse_proving_kernels::compute_cells;
use proofhouse_verifier::{Backend, Digest};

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

/// A signature's place among its segment's.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub(super) id: usize,
    pub(super) shares_key: bool,
    pub(super) hands_key_on: bool,
}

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
}

impl Records {
    pub(super) fn add(&mut self, record: Record) {
        debug_assert_eq!(record.fields, record.kind.advice().fields.len(), "{:?}", record.kind);
        self.0.entry(record.kind).or_default().extend(record.words);
    }

    /// The loop counts of the one signature that these are of.
    pub fn loop_counts(&self) -> LoopCounts {
        LoopCounts(match self.count(ChipKind::LatticeSignature) {
            0 => (self.count(ChipKind::ChainStep) as u16).to_le_bytes(),
            _ => [ChipKind::BallStep, ChipKind::MatrixBlock].map(|kind| self.count(kind) as u8),
        })
    }

    pub(super) fn count(&self, kind: ChipKind) -> usize {
        self.0.get(&kind).map_or(0, |words| words.len() / kind.advice().netlist.record_words())
    }

    /// Fills the cells of the circuit's chips.
    pub fn fill(&self, backend: Backend, circuit: &Circuit, cells: &mut [Digest]) {
        for instances in &circuit.chips {
            let (advice, records) = (instances.kind.advice(), &self.0[&instances.kind]);
            assert_eq!(self.count(instances.kind), instances.count, "{:?}", instances.kind);
            compute_cells(backend, &advice.netlist, records, &advice.outputs, &mut cells[instances.cells()]);
        }
    }
}
