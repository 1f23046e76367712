//! What each instance of a chip starts from: a signature's verification, run plainly and written down step by step.
//!
//! Nothing here checks anything. An invalid signature gives records too, which the chips then reject.

mod ml_dsa;
mod slh_dsa;

use std::collections::BTreeMap;
use std::num::NonZero;

use proofhouse_kernels::Family;
use proofhouse_verifier::proof::chips::Kind;
use proofhouse_verifier::proof::circuit::Circuit;
use proofhouse_verifier::proof::segments::Task;
use proofhouse_verifier::proof::signatures::{Effort, HiddenSignature};
use proofhouse_verifier::{Backend, Digest};
use rayon::prelude::*;

/// The fields that one instance reads, packed in the order that its chip reads them.
#[derive(Clone)]
pub(crate) struct Record {
    kind: Kind,
    words: Vec<u64>,
    fields: usize,
    bits: usize,
}

/// Each chip's records, one after another.
#[derive(Clone, Default)]
pub(crate) struct Records(pub BTreeMap<Kind, Vec<u64>>);

/// A signature's place among its segment's.
#[derive(Clone, Copy, Default)]
struct Turn {
    id: usize,
    shares_key: bool,
    hands_key_on: bool,
}

impl Record {
    fn new(kind: Kind) -> Self {
        Self { kind, words: vec![0; kind.advice().netlist.record_words()], fields: 0, bits: 0 }
    }

    /// Writes the next field from little-endian bytes, which must fit it.
    fn bytes(mut self, bytes: &[u8]) -> Self {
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

    fn numbers(self, numbers: impl IntoIterator<Item = usize>) -> Self {
        numbers.into_iter().fold(self, |record, number| record.bytes(&number.to_le_bytes()))
    }
}

impl Records {
    /// The records of a segment's signatures. `signatures` has those of the whole proof.
    pub fn of_segment(backend: Backend, tasks: &[Task], signatures: &[HiddenSignature<'_>]) -> Self {
        let tasks: Vec<_> = tasks.iter().filter_map(Task::signature).collect();
        let each = tasks.par_iter().enumerate().map(|(id, task)| {
            let hands_key_on = tasks.get(id + 1).is_some_and(|next| next.shares_key);
            Self::of(backend, &signatures[task.ordinal], Turn { id, shares_key: task.shares_key, hands_key_on })
        });
        each.reduce(Self::default, |mut all, Self(more)| {
            more.into_iter().for_each(|(kind, words)| all.0.entry(kind).or_default().extend(words));
            all
        })
    }

    fn of(backend: Backend, signature: &HiddenSignature<'_>, turn: Turn) -> Self {
        let mut records = Self::default();
        match signature.scheme.family() {
            Family::Hash(set) => slh_dsa::record(set, signature, turn.id, &mut records),
            Family::Lattice(_) => ml_dsa::record(backend, signature, turn, &mut records),
        }
        records
    }

    fn add(&mut self, record: Record) {
        debug_assert_eq!(record.fields, record.kind.advice().fields.len(), "{:?}", record.kind);
        self.0.entry(record.kind).or_default().extend(record.words);
    }

    /// The effort of the one signature that these are of.
    pub fn effort(&self) -> Effort {
        Effort(match self.count(Kind::LatticeSignature) {
            0 => (self.count(Kind::ChainStep) as u16).to_le_bytes(),
            _ => [Kind::BallStep, Kind::MatrixBlock].map(|kind| self.count(kind) as u8),
        })
    }

    fn count(&self, kind: Kind) -> usize {
        self.0.get(&kind).map_or(0, |words| words.len() / kind.advice().netlist.record_words())
    }

    /// Fills the cells of the circuit's chips.
    pub fn fill(&self, backend: Backend, circuit: &Circuit, cells: &mut [Digest]) {
        for instances in &circuit.chips {
            let (advice, records) = (instances.kind.advice(), &self.0[&instances.kind]);
            assert_eq!(self.count(instances.kind), instances.count, "{:?}", instances.kind);
            advice.netlist.compute(backend, records, &advice.outputs, &mut cells[instances.cells()]);
        }
    }
}

/// The hint for a signature.
pub(crate) fn effort(backend: Backend, signature: &HiddenSignature<'_>) -> Effort {
    Records::of(backend, signature, Turn::default()).effort()
}
