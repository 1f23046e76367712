//! The records of a leaf of hidden data.

use proofhouse_kernels::keccak::Sponge;
use proofhouse_ledger::Digest;
use proofhouse_ledger::tree::LEAF;
use proofhouse_protocol::chips::data_leaves::STRIDE;
use proofhouse_protocol::chips::{ChipKind, Output};

use super::record::{Record, Records};
use crate::sponge::{State, permuted};

const RATE: usize = Sponge::SHA3_256.rate;

/// The rate that a block is permuted from.
fn rate(state: &State, block: &[u8]) -> [u8; RATE] {
    std::array::from_fn(|at| state[at] ^ block[at])
}

/// Returns the leaf's hash.
pub(super) fn record(data: &[u8], records: &mut Records) -> Digest {
    let message = LEAF.message(&[data]);
    let (blocks, tail) = message.as_chunks::<RATE>();
    // A padded block that is alone stands in for the whole block before it too.
    let last = Sponge::SHA3_256.pad(tail);
    let (last_whole, blocks) = blocks.split_last().unwrap_or((&last.as_chunks().0[0], &[]));
    let is_alone = message.len() < RATE;

    let (mut before, mut state) = (0, [0; 200]);
    let resume = |kind, before, state: &State, block| {
        Record::new(kind).number("blocks", before).bytes("rate", &rate(state, block)).bytes("capacity", &state[RATE..])
    };
    let strides = blocks.chunks_exact(STRIDE);
    let singles = strides.remainder().chunks(1).map(|block| (ChipKind::DataBlock, block));
    for (kind, blocks) in strides.map(|stride| (ChipKind::DataStride, stride)).chain(singles) {
        let mut record = resume(kind, before, &state, &blocks[0][..]);
        for (index, block) in blocks.iter().enumerate() {
            if index > 0 {
                record = record.bytes("rate", &rate(&state, block));
            }
            state = permuted(&state, block);
            record = record.image(&state, Output::Capacity);
        }
        records.add(record);
        before += blocks.len();
    }

    let record = resume(ChipKind::DataEnd, before, &state, &last_whole[..]);
    let state = permuted(&state, last_whole);
    let is_data: [u8; RATE / 8] =
        std::array::from_fn(|byte| ((1_u16 << tail.len().saturating_sub(8 * byte).min(8)) - 1) as u8);
    let record = record
        .image(&state, Output::Whole)
        .number("is_alone", is_alone.into())
        .bytes("is_data", &is_data)
        .bytes("data", tail);
    let state = if is_alone { state } else { permuted(&state, &last) };
    records.add(record.image(&state, Output::Digest));
    state.as_chunks().0[0]
}
