//! The netlists that a slot for proofs keeps from one piece to the next.

use proofhouse_kernels::binary::Netlist;

/// The chips whose netlists lie end to end at the start of a slot's scratch, each known by its constraints.
#[derive(Clone, Default)]
pub(crate) struct Resident {
    starts: Vec<(&'static Netlist, usize)>,
    end: usize,
}

impl Resident {
    /// The first word of a chip's netlists.
    pub fn find(&self, chip: &'static Netlist) -> Option<usize> {
        self.starts.iter().find(|&&(kept, _)| std::ptr::eq(kept, chip)).map(|&(_, start)| start)
    }

    /// The first word after them all.
    pub fn end(&self) -> usize {
        self.end
    }

    pub fn add(&mut self, chip: &'static Netlist, words: usize) {
        self.starts.push((chip, self.end));
        self.end += words;
    }
}
