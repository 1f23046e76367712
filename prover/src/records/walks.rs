//! The records of walks down chains.

use proofhouse_kernels::keccak::Chain;
use proofhouse_ledger::Digest;
use proofhouse_ledger::rules::chain::STEP;
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::chips::walks::STRIDE;
use proofhouse_protocol::statement::WalkGoal;

use super::record::{Record, Records};

pub(crate) const CHAIN: Chain = Chain { prefix: STEP.prefix() };

/// Takes a walk through these elements, and ends it if they are all its steps.
pub(super) fn record(WalkGoal { mut value, head, mut steps }: WalkGoal, elements: &[Digest], records: &mut Records) {
    let strides = elements.chunks_exact(STRIDE);
    let singles = strides.remainder().chunks(1).map(|step| (ChipKind::WalkStep, step));
    for (kind, elements) in strides.map(|stride| (ChipKind::WalkStride, stride)).chain(singles) {
        steps -= elements.len() as u64;
        let record =
            Record::new(kind).bytes("value", &value).bytes("head", &head).bytes("steps_after", &steps.to_le_bytes());
        records.add(elements.iter().fold(record, |record, element| record.bytes("image", element)));
        value = elements[elements.len() - 1];
    }
    if steps == 0 {
        records.add(Record::new(ChipKind::WalkEnd).bytes("head", &value));
    }
}
