//! The Fiat–Shamir transcript: a chain of hashes over everything that the prover sends.

use crate::dimensions::VERSION;
use crate::hash::{FRESH_WORDS, Hash, Hasher, TRANSCRIPT};

/// What a proof is. It fixes the length of every message, which is why padding with zeros is unambiguous.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A job's only leaf, with the set of chips that it uses.
    LoneLeaf(u64),
    /// A leaf under a node.
    Leaf,
    /// A node under another.
    Node,
    /// The node at the top.
    Seal,
}

/// The state of a transcript.
#[derive(Clone)]
pub struct Transcript<W> {
    state: Hash<W>,
    /// What has been absorbed since the last hash.
    pending: Vec<W>,
}

impl<W: Copy + From<u64>> Transcript<W> {
    /// The transcript before any message.
    pub fn new(role: Role) -> Self {
        let [role, chips] = match role {
            Role::LoneLeaf(chips) => [1, chips],
            Role::Leaf => [2, 0],
            Role::Node => [3, 0],
            Role::Seal => [4, 0],
        };
        Self { state: [VERSION.into(), role, chips, 0].map(W::from), pending: Vec::new() }
    }

    /// Takes in one word.
    pub fn absorb(&mut self, hasher: &mut impl Hasher<Word = W>, word: W) {
        if self.pending.len() == FRESH_WORDS {
            self.squeeze(hasher);
        }
        self.pending.push(word);
    }

    /// Four words that depend on all that came before.
    pub fn squeeze(&mut self, hasher: &mut impl Hasher<Word = W>) -> Hash<W> {
        self.state = hasher.chain(TRANSCRIPT, self.state, &self.pending);
        self.pending.clear();
        self.state
    }
}

/// One side of a transcript, as far as drawing from it goes.
pub trait Challenger<F> {
    /// Draws an element.
    fn challenge(&mut self) -> F;

    /// Draws a point.
    fn point(&mut self, variables: usize) -> Vec<F> {
        (0..variables).map(|_| self.challenge()).collect()
    }
}
