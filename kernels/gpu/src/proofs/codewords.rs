//! A codeword and its Merkle tree, which both stay on the device until they are opened.

use proofhouse_proving_kernels::{BLOCK_FACTORS, Code, Hash, Opened, Oracle};

use super::arguments::Offset;
use super::launch::{Launch, Queued};
use super::layout::LINE;
use super::passes::{Butterflies, FetchWords, HashRows, HashTop, Planes};
use super::session::Session;
use crate::Program;

pub(super) const STEP: &str = "commitment";
/// The words of a hash.
const HASH: usize = 8;
/// The stages of the transform that one pass does.
const PASS_STAGES: usize = 3;

/// The planes for a message of this many columns. The transform takes three columns at a time.
pub(super) fn planes_for(columns: usize) -> usize {
    2 * columns.next_multiple_of(3)
}

/// The scratch words for a codeword of this many planes, and its tree.
pub(super) fn words(code: Code, planes: usize) -> usize {
    (planes + 2 * HASH) * (code.height << code.log_inv_rate) + 2 * LINE
}

pub(super) struct TreeOnDevice<'a, 'b> {
    session: &'a Session<'b>,
    code: Code,
    codeword: Planes,
    /// The rows' hashes, and then each level above them.
    hashes: Offset,
}

impl<'a, 'b> TreeOnDevice<'a, 'b> {
    /// Encodes a message that has a lane for each column, and grows the tree.
    pub fn new(session: &'a Session<'b>, message: Planes, code: Code) -> Self {
        let rows = code.height << code.log_inv_rate;
        assert!(
            rows <= 1 << 24 && code.height <= message.stride,
            "three bytes number a block, and the message is whole"
        );
        let (codeword, hashes) = session.reserve(|free| (free.planes(message.width, rows), free.take(2 * HASH * rows)));
        let tree = Self { session, code, codeword, hashes };
        session.launch(STEP, 0, |launch| {
            tree.encode(launch, message);
            tree.hash(launch);
        });
        tree
    }

    fn rows(&self) -> usize {
        self.code.height << self.code.log_inv_rate
    }

    /// Where a node is, with the rows' hashes at level 0.
    fn node(&self, level: usize, index: usize) -> Offset {
        self.hashes.after(HASH * (2 * (self.rows() - (self.rows() >> level)) + index))
    }

    /// Each block of the codeword starts as the message, so the first pass reads that.
    fn encode(&self, launch: &mut Launch<'_>, message: Planes) {
        let (codeword, factors) =
            (self.codeword, launch.words(bytemuck::cast_slice(BLOCK_FACTORS[..3].as_flattened())));
        let (mut source, mut source_mask, mut lowest) =
            (message, self.code.height - 1, self.code.height.ilog2() as usize);
        while lowest > 0 {
            let stages = lowest.min(PASS_STAGES);
            let sets = self.rows() >> stages;
            lowest -= stages;
            Butterflies { source, source_mask, codeword, sets, lowest, stages, factors }
                .queue(codeword.width / 6 * sets, launch);
            (source, source_mask) = (codeword, self.rows() - 1);
        }
    }

    fn hash(&self, launch: &mut Launch<'_>) {
        let [row, node] =
            [self.code.tags.row, self.code.tags.node].map(|tag| launch.words(&bytemuck::cast::<_, [u32; 2]>(tag)));
        HashRows { rows: self.codeword, row_stride: 1, width: 2 * self.code.width, tag: row, hashes: self.hashes }
            .queue(self.rows(), launch);
        let (depth, workgroup) = (self.rows().ilog2() as usize, Program::Proofs.workgroup() as usize);
        let phases = depth.min(workgroup.ilog2() as usize + 1);
        for level in 1..=depth - phases {
            let (rows, hashes) =
                (Planes { start: self.node(level - 1, 0), stride: 1, width: 2 * HASH }, self.node(level, 0));
            HashRows { rows, row_stride: rows.width, width: rows.width, tag: node, hashes }
                .queue(self.rows() >> level, launch);
        }
        HashTop { nodes: self.node(depth - phases, 0), tag: node, phases }.queue(workgroup, launch);
    }
}

fn joined(halves: &[u32]) -> Vec<u64> {
    bytemuck::pod_collect_to_vec(halves)
}

impl Oracle for TreeOnDevice<'_, '_> {
    fn root(&self) -> Hash {
        let root = self.node(self.rows().ilog2() as usize, 0);
        joined(&self.session.launch(STEP, HASH, |launch| launch.fetch(root, HASH, 0))).try_into().expect("it is a hash")
    }

    fn open(&self, rows: &[usize]) -> Vec<Opened> {
        let (Planes { start, stride, width }, depth) = (self.codeword, self.rows().ilog2() as usize);
        let stored = width.min(2 * self.code.width);
        let mut offsets = Vec::new();
        for &row in rows {
            offsets.extend((0..stored).map(|plane| start.after(plane * stride + row).0 as u32));
            let siblings = (0..depth).map(|level| self.node(level, (row >> level) ^ 1).0 as u32);
            offsets.extend(siblings.flat_map(|first| (first..).take(HASH)));
        }
        let fetch =
            |launch: &mut Launch<'_>| FetchWords { offsets: launch.words(&offsets) }.queue(offsets.len(), launch);
        let opened = |fetched: &[u32]| {
            let (mut words, siblings) = (joined(&fetched[..stored]), joined(&fetched[stored..]));
            words.resize(self.code.width, 0);
            Opened { words, siblings: siblings.as_chunks().0.to_vec() }
        };
        self.session.launch(STEP, offsets.len(), fetch).chunks(stored + HASH * depth).map(opened).collect()
    }
}
