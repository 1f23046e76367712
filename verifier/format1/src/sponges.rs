//! Rows and cells for messages of one length, which may take several blocks.
//!
//! ```text
//! rows    │ block 0 of every message │ block 1 of every message │ …
//! cells   │ slot 0 of every message  │ slot 1 of every message  │ …
//! ```
//!
//! So all links between them are runs as long as the count of messages. A message's slots are:
//!
//! ```text
//! │ 7 pieces of the state that each later block starts from │ … │ digest │ hidden bytes of the first block │ of the last │
//! ```
//!
//! A block that is all hidden bytes may turn the rate into anything. It has no cells for those bytes: the prover adds
//! them to the rate's pieces, and only the capacity is tied to the row before.

use std::ops::Range;

use proofhouse_kernels::keccak::Sponge;
use proofhouse_ledger::hash::Domain;

use crate::circuit::Circuit;
use crate::state_pieces::{PIECES, RATE};

/// Messages of one domain and length.
#[derive(Clone, Copy, Debug)]
pub struct Sponges {
    /// Their domain.
    pub domain: Domain,
    /// The bytes of each after that.
    pub length: usize,
    /// Whether those are the prover's to choose. If not, cells are linked to them one message at a time.
    pub hidden: bool,
    /// How many there are.
    pub count: usize,
    /// Where their rows start.
    pub first_row: usize,
    /// Where their cells start.
    pub first_cell: usize,
}

impl Sponges {
    /// One message, not yet placed.
    pub fn one(domain: Domain, length: usize, hidden: bool) -> Self {
        Self { domain, length, hidden, count: 1, first_row: 0, first_cell: 0 }
    }

    /// The rows for one message.
    pub fn blocks(&self) -> usize {
        self.domain.hashes(self.length) as usize
    }

    /// The cells for one message.
    pub fn slots(&self) -> usize {
        self.digest_slot() + 1 + self.hidden_pieces().count()
    }

    /// The slot for a piece of the state that a block after the first starts from.
    pub fn state_slot(block: usize, piece: usize) -> usize {
        PIECES.len() * (block - 1) + piece
    }

    /// The slot for the digest.
    pub fn digest_slot(&self) -> usize {
        Self::state_slot(self.blocks(), 0)
    }

    /// The cell of a slot of a message.
    pub fn cell(&self, slot: usize, message: usize) -> usize {
        self.first_cell + slot * self.count + message
    }

    /// The row of a block of a message.
    pub fn row(&self, block: usize, message: usize) -> usize {
        self.first_row + block * self.count + message
    }

    /// Whether a block's bytes go straight into the pieces of the state that it starts from.
    pub fn is_free(&self, block: usize) -> bool {
        self.hidden && (1..self.blocks() - 1).contains(&block)
    }

    /// The block and window of each slot after the digest's.
    pub fn hidden_pieces(&self) -> impl Iterator<Item = (usize, Range<usize>)> + use<> {
        let (start, last) = (self.domain.prefix_bytes(), self.blocks() - 1);
        let end = start + self.length;
        let spans = [Some((0, start..end.min(RATE))), (last > 0).then_some((last, 0..end % RATE))];
        let pieces = |(block, span): (usize, Range<usize>)| {
            span.clone().step_by(32).map(move |at| (block, at..span.end.min(at + 32)))
        };
        spans.into_iter().flatten().take(if self.hidden { 2 } else { 0 }).flat_map(pieces)
    }

    /// Adds their constants and the links among their own rows and cells.
    pub(crate) fn wire(&self, circuit: &mut Circuit) {
        let (count, last, prefix) = (self.count, self.blocks() - 1, self.domain.message(&[]));
        let mut opening = [0; 200];
        opening[..prefix.len()].copy_from_slice(&prefix);
        let closing = Sponge::SHA3_256.pad(&vec![0; (prefix.len() + self.length) % RATE]);
        circuit.constants.extend(
            [(0, opening), (last, closing)].map(|(block, state)| (self.row(block, 0)..self.row(block + 1, 0), state)),
        );

        for (block, (piece, window)) in
            (1..=last).flat_map(|block| PIECES.into_iter().enumerate().map(move |piece| (block, piece)))
        {
            let cell = self.cell(Self::state_slot(block, piece), 0);
            if window.start >= RATE || !self.is_free(block) {
                circuit.output(window.clone()).link(self.row(block - 1, 0), cell, count);
            }
            circuit.input(window).link(self.row(block, 0), cell, count);
        }
        circuit.output(PIECES[0].clone()).link(self.row(last, 0), self.cell(self.digest_slot(), 0), count);
        for (slot, (block, window)) in (self.digest_slot() + 1..).zip(self.hidden_pieces()) {
            circuit.input(window).link(self.row(block, 0), self.cell(slot, 0), count);
        }
    }
}
