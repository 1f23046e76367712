//! The records of a hidden string's blocks.

use std::ops::Range;

use proofhouse_kernels::keccak::Sponge;
use proofhouse_protocol::chips::sponges::RATE;
use proofhouse_protocol::chips::{ChipKind, Output};
use proofhouse_protocol::statement::Label;

use super::record::{Record, Records};
use crate::sponge::{State, permuted};

/// Absorbs all of a string, and returns the last state.
pub(super) fn string(label: Label, string: &[u8], records: &mut Records) -> State {
    blocks(label, string, 0..string.len() / RATE + 1, [0; 200], records)
}

/// Absorbs the blocks of a string that have these indices.
pub(super) fn blocks(label: Label, string: &[u8], blocks: Range<usize>, state: State, records: &mut Records) -> State {
    let sponge = if label.pulls { Sponge::SHAKE256 } else { Sponge::SHA3_256 };
    let labelled = Record::new(ChipKind::SpongeBlock)
        .number("number", label.number as usize)
        .number("address", label.address)
        .number("pushes", label.pushes.into())
        .number("pulls", label.pulls.into())
        .number("is_framed", label.context_length.is_some().into())
        .number("context_length", label.context_length.unwrap_or(0).into());
    blocks.fold(state, |before, block| {
        let data = &string[RATE * block..string.len().min(RATE * (block + 1))];
        let after = if data.len() == RATE { permuted(&before, data) } else { permuted(&before, &sponge.pad(data)) };
        let record = labelled.clone().number("offset", RATE * block).number("count", data.len());
        records.add(record.bytes("before", &before).bytes("data", data).image(&after, Output::Whole));
        after
    })
}
