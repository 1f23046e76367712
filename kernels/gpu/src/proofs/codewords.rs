//! Codewords and their Merkle trees, which stay on the device until a few rows are opened.

use std::collections::BTreeSet;

use proofhouse_kernels::Digest;

use super::layout::{LINE, Offset, PASS_STAGES, Planes, ScratchAllocator};
use super::segment::Segment;

const STEP: &str = "commitment";

/// A message to encode: `count` records, padded with zeros and cut into rows.
#[derive(Clone, Copy)]
pub(super) struct Message {
    pub records: Planes,
    pub count: usize,
    pub row_words: usize,
    pub height: usize,
}

pub(super) struct Codeword {
    /// Row after row.
    rows: Offset,
    row_words: usize,
    height: usize,
    /// The rows' digests, and each level above them.
    levels: Vec<Offset>,
}

impl Codeword {
    /// The most scratch words for a codeword of this many words and its Merkle tree. A row has at least 64 words.
    pub fn words(codeword: usize) -> usize {
        codeword + codeword / 4 + 4 * LINE
    }

    /// Allocates scratch for a message's codeword and its tree.
    pub fn new(Message { row_words, height, .. }: Message, log_inv_rate: usize, free: &mut ScratchAllocator) -> Self {
        assert!(height.is_power_of_two() && row_words <= 256, "a row is one chunk of BLAKE3");
        let height = height << log_inv_rate;
        let rows = free.take(height * row_words);
        Self {
            rows,
            row_words,
            height,
            levels: (0..=height.ilog2()).map(|level| free.take(8 * (height >> level))).collect(),
        }
    }
}

impl Segment<'_> {
    /// Fills in the codeword and its tree, and returns the root.
    pub(super) fn commit(&mut self, message: Message, basis: &[u64], codeword: &Codeword) -> Digest {
        let Codeword { rows, row_words, height, ref levels } = *codeword;
        assert!(height.ilog2() as usize <= basis.len(), "the basis spans every row's point");
        let root = self.launch(STEP, 8, |launch| {
            // The transform's first stages would only copy the message over its padding.
            let pass = launch.pass("repeat_message", height * row_words).offset(rows).planes(message.records);
            pass.word(message.records.width).word(message.count).word(message.height * row_words);
            let all = message.height.ilog2() as usize;
            for lowest in (0..all).step_by(PASS_STAGES).rev() {
                let stages = PASS_STAGES.min(all - lowest);
                let pass =
                    launch.pass("butterflies", (height * row_words / 2) >> stages).offset(rows).word(row_words / 2);
                pass.word(lowest).word(stages).words(bytemuck::cast_slice(basis));
            }
            let mut below = (rows, row_words);
            for (level, &digests) in levels.iter().enumerate() {
                launch.pass("blake3", height >> level).offset(digests).offset(below.0).word(below.1);
                below = (digests, 16);
            }
            launch.fetch(&Vec::from_iter(below.0.0..below.0.0 + 8));
        });
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&root))
    }

    pub(super) fn open(&mut self, codeword: &Codeword, rows: &[usize]) -> (Vec<u64>, Vec<Digest>) {
        assert!(rows.iter().all(|&row| row < codeword.height), "every opened row exists");
        let record =
            |Offset(start): Offset, index: usize, words: usize| start + index * words..start + (index + 1) * words;
        let mut offsets = Vec::from_iter(rows.iter().flat_map(|&row| record(codeword.rows, row, codeword.row_words)));
        let in_rows = offsets.len();
        for (level, &digests) in codeword.levels[..codeword.levels.len() - 1].iter().enumerate() {
            let known: BTreeSet<_> = rows.iter().map(|row| row >> level).collect();
            let siblings = known.iter().map(|node| node ^ 1).filter(|sibling| !known.contains(sibling));
            offsets.extend(siblings.flat_map(|sibling| record(digests, sibling, 8)));
        }
        let words = self.fetch(STEP, &offsets);
        (bytemuck::pod_collect_to_vec(&words[..in_rows]), bytemuck::pod_collect_to_vec(&words[in_rows..]))
    }
}
