//! The records of walks down chains.

use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::Walk;
use proofhouse_ledger::Digest;
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::chips::walks::STRIDE;
use proofhouse_protocol::statement::WalkGoal;

use super::advice::CHAIN;
use super::record::{Record, Records};

/// Where some steps of a walk lead: the element after each whole stride, and after each step that is left.
#[cfg_attr(test, derive(Default))]
pub(super) struct Walked {
    strides: Vec<Digest>,
    singles: Vec<Digest>,
}

impl Walked {
    /// Takes so many steps from each value.
    pub fn all(backend: Backend, walks: &[(Digest, usize)]) -> Vec<Self> {
        let blank = |count: usize| vec![Digest::default(); count];
        let each =
            |&(_, steps): &(Digest, usize)| Self { strides: blank(steps / STRIDE), singles: blank(steps % STRIDE) };
        let mut all = Vec::from_iter(walks.iter().map(each));
        let strides =
            walks.iter().zip(&mut all).map(|(&(value, _), own)| Walk::new(value, STRIDE as u64, &mut own.strides));
        CHAIN.walk(backend, strides.collect());
        let singles = walks
            .iter()
            .zip(&mut all)
            .map(|((value, _), Self { strides, singles })| Walk::new(*strides.last().unwrap_or(value), 1, singles));
        CHAIN.walk(backend, singles.collect());
        all
    }

    pub fn steps(&self) -> u64 {
        (STRIDE * self.strides.len() + self.singles.len()) as u64
    }

    pub fn last(&self) -> Option<Digest> {
        self.singles.last().or(self.strides.last()).copied()
    }
}

/// Takes a walk through these steps, and ends it if they are all of them.
pub(super) fn record(WalkGoal { mut value, head, mut steps }: WalkGoal, walked: &Walked, records: &mut Records) {
    let mut step = |kind: ChipKind, count: usize, next: Digest| {
        steps -= count as u64;
        let record = Record::new(kind).bytes("value", &std::mem::replace(&mut value, next));
        record.bytes("head", &head).bytes("steps_after", &steps.to_le_bytes())
    };
    walked.strides.iter().for_each(|&next| records.add(step(ChipKind::WalkStride, STRIDE, next)));
    walked.singles.iter().for_each(|next| records.add(step(ChipKind::WalkStep, 1, *next).bytes("image", next)));
    if steps == 0 {
        records.add(Record::new(ChipKind::WalkEnd).bytes("head", &value));
    }
}
