//! How a chip's committed bits follow from its records.

use std::borrow::Cow;
use std::sync::OnceLock;

use proofhouse_kernels::binary::{Netlist, Wire};
use proofhouse_kernels::keccak::{Chain, Walk};
use proofhouse_kernels::{Backend, Digest};

use crate::{Levels, Program};

/// The words of an element of a chain.
const ELEMENT_WORDS: usize = 4;

/// Gates from a record's bits to the committed ones. Each form of them is compiled on first use.
pub struct Advice {
    netlist: &'static Netlist,
    outputs: &'static [Wire],
    /// What the records leave out.
    pub walk: Option<ImpliedWalk>,
    program: OnceLock<Program>,
    levels: OnceLock<(Levels, Vec<u32>)>,
}

/// A record starts with an element of this chain, and ends with the next `steps` of them. Those are not stored.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the type's sentence defines them")]
pub struct ImpliedWalk {
    pub chain: Chain,
    pub steps: usize,
}

impl Advice {
    /// `outputs` has the wire of each committed bit.
    pub fn new(netlist: &'static Netlist, outputs: &'static [Wire], walk: Option<ImpliedWalk>) -> Self {
        Self { netlist, outputs, walk, program: OnceLock::new(), levels: OnceLock::new() }
    }

    /// The bits of a whole record.
    pub fn record_bits(&self) -> usize {
        self.netlist.inputs
    }

    /// The words of a whole record.
    pub fn record_words(&self) -> usize {
        self.netlist.record_words()
    }

    /// The words that are stored of a record.
    pub fn stored_words(&self) -> usize {
        self.record_words() - self.walk.map_or(0, |walk| ELEMENT_WORDS * walk.steps)
    }

    /// Its gates for a device, and the place of each committed bit.
    pub fn levels(&self) -> &(Levels, Vec<u32>) {
        self.levels.get_or_init(|| Levels::keeping(self.netlist, self.outputs))
    }

    pub(crate) fn program(&self) -> &Program {
        self.program.get_or_init(|| Program::new(self.netlist, &[self.outputs]))
    }

    /// Whole records, from what is stored of them.
    pub(crate) fn completed<'a>(&self, backend: Backend, stored: &'a [u64]) -> Cow<'a, [u64]> {
        let Some(ImpliedWalk { chain, steps }) = self.walk else { return stored.into() };
        let records = stored.chunks(self.stored_words());
        let mut elements = vec![Digest::default(); records.len() * steps];
        let first = |record: &[u64]| std::array::from_fn(|at| record[at / 8].to_le_bytes()[at % 8]);
        let walks = records.clone().zip(elements.chunks_mut(steps));
        chain.walk(backend, walks.map(|(record, ends)| Walk::new(first(record), 1, ends)).collect());

        let mut whole = Vec::with_capacity(records.len() * self.record_words());
        for (record, ends) in records.zip(elements.chunks(steps)) {
            whole.extend(record);
            whole.extend(ends.as_flattened().as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)));
        }
        whole.into()
    }
}
