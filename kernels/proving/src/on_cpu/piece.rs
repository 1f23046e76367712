//! Where the CPU's passes start.

use proofhouse_kernels::Backend;

use super::oracle::{Message, TreeOnCpu};
use super::states::{Permute, permute};
use super::words::WordsOnCpu;
use crate::{Code, Passes, StatePasses, States, Witness, WordPasses};

/// The CPU, with the threads of the current pool.
#[derive(Clone, Copy)]
pub struct OnCpu<'a> {
    /// Its instructions.
    pub backend: Backend,
    /// What stands behind [`Passes::permute`]. A test can put a plain oracle here.
    pub permute: Permute<'a>,
}

impl OnCpu<'_> {
    /// The tuned passes.
    pub fn new(backend: Backend) -> Self {
        Self { backend, permute: &permute }
    }
}

impl Passes for OnCpu<'_> {
    fn has_failed(&self) -> bool {
        false
    }

    fn release(&self) {}

    fn commit_words<'a>(&'a self, witness: &'a Witness, code: Code) -> Box<dyn WordPasses<'a> + 'a> {
        let words = witness.words(self.backend);
        let tree = TreeOnCpu::new(self.backend, Message::Words(words), code);
        Box::new(WordsOnCpu { backend: self.backend, permute: self.permute, words, height: code.height, tree })
    }

    fn permute(&self, inputs: States, rounds: usize) -> Box<dyn StatePasses + '_> {
        (self.permute)(inputs, rounds)
    }
}
