//! Codewords and their Merkle trees, which stay on the device until a few rows are opened.

use proofhouse_kernels::Digest;
use proofhouse_kernels::binary::Message;

use super::Segment;
use super::layout::{LINE, Place, Planes};

const STEP: &str = "commitment";

pub(super) struct Codeword {
    /// Row after row.
    rows: Place,
    row_words: usize,
    height: usize,
    /// The rows' digests, and each level above them.
    levels: Vec<Place>,
}

impl Codeword {
    /// The most scratch for a codeword of this many words, in rows of at least 64, with its tree.
    pub fn words(codeword: usize) -> usize {
        codeword + codeword / 4 + 4 * LINE
    }
}

impl Segment<'_> {
    pub(super) fn commit(&mut self, message: &Message<'_>) -> (Digest, usize) {
        let Message { width, height, log_inv_rate, symbol, basis } = *message;
        let (symbols, tall, row_words) = (width * height, height << log_inv_rate, 2 * width);
        assert!(
            height.is_power_of_two() && tall <= 1 << basis.len() && row_words <= 256,
            "a row is one chunk of BLAKE3"
        );
        let (rows, piece) = (self.free.take(tall * row_words), self.piece(2));
        // The transform's first stages would only copy the message over its padding.
        for first in (0..symbols).step_by(piece) {
            self.launch(STEP, 0, |launch| {
                let count = piece.min(symbols - first);
                let words = launch.fill(count, |index| symbol(first + index));
                let copies = Planes { start: rows, stride: 2 * symbols, width: 1 << log_inv_rate };
                let pass = launch.pass("store_records", 2 * count * copies.width).planes(copies).word(2 * first);
                pass.word(1).word(2 * count).word(words);
            });
        }

        let levels: Vec<_> = (0..=tall.ilog2()).map(|level| self.free.take(8 * (tall >> level))).collect();
        let root = self.launch(STEP, 8, |launch| {
            for stage in (0..height.ilog2() as usize).rev() {
                let pass = launch.pass("butterfly", tall / 2 * width).place(rows).word(width).word(stage);
                pass.words(bytemuck::cast_slice(basis));
            }
            let mut below = (rows, row_words);
            for (level, &digests) in levels.iter().enumerate() {
                launch.pass("blake3", tall >> level).place(digests).place(below.0).word(below.1);
                below = (digests, 16);
            }
            launch.fetch(&Vec::from_iter(below.0.0..below.0.0 + 8));
        });
        self.codewords.push(Codeword { rows, row_words, height: tall, levels });
        (bytemuck::pod_read_unaligned(bytemuck::cast_slice(&root)), self.codewords.len() - 1)
    }

    pub(super) fn open(
        &mut self,
        codeword: usize,
        rows: &[usize],
        nodes: &[(usize, usize)],
    ) -> (Vec<u64>, Vec<Digest>) {
        let codeword = &self.codewords[codeword];
        let record = |Place(start): Place, count: usize, index: usize, words: usize| {
            assert!(index < count, "what is opened exists");
            start + index * words..start + (index + 1) * words
        };
        let row_words = rows.iter().flat_map(|&row| record(codeword.rows, codeword.height, row, codeword.row_words));
        let node_words =
            nodes.iter().flat_map(|&(level, at)| record(codeword.levels[level], codeword.height >> level, at, 8));
        let words = self.fetch(STEP, &row_words.chain(node_words).collect::<Vec<_>>());
        let (rows, nodes) = words.split_at(words.len() - 8 * nodes.len());
        (bytemuck::pod_collect_to_vec(rows), bytemuck::pod_collect_to_vec(nodes))
    }
}
