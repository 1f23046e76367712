//! Which pieces of a job are done, and which can start.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::{Piece, Tree};

/// The state of one job's tree. It reads no clock and starts no work. `P` is a piece's proof.
pub struct Assembly<P> {
    tree: Tree,
    /// What can start and has not been taken. Nodes come first, as each frees its children's proofs.
    ready: BTreeSet<(Reverse<u32>, usize)>,
    /// The finished pieces whose parents are not.
    finished: BTreeMap<Piece, P>,
}

impl<P: Clone> Assembly<P> {
    /// A tree with nothing done.
    pub fn new(tree: Tree) -> Self {
        Self { tree, ready: (0..tree.0).map(|index| (Reverse(0), index)).collect(), finished: BTreeMap::new() }
    }

    /// The pieces that can start, the most urgent first.
    pub fn ready(&self) -> impl Iterator<Item = Piece> {
        self.ready.iter().map(|&(Reverse(level), index)| Piece { level, index })
    }

    /// Takes the most urgent piece that can start, with the proofs of its children.
    pub fn take(&mut self) -> Option<(Piece, Vec<P>)> {
        let (Reverse(level), index) = self.ready.pop_first()?;
        let piece = Piece { level, index };
        Some((piece, self.tree.children(piece).map(|child| self.finished[&child].clone()).collect()))
    }

    /// Returns a piece that was taken and not finished.
    pub fn put_back(&mut self, piece: Piece) {
        if !self.is_done(piece) {
            self.ready.insert((Reverse(piece.level), piece.index));
        }
    }

    /// Whether a piece, or one above it, is finished.
    pub fn is_done(&self, piece: Piece) -> bool {
        let above = std::iter::successors(Some(piece), |piece| Some(piece.parent()));
        above.take_while(|&piece| self.tree.has(piece)).any(|piece| self.finished.contains_key(&piece))
    }

    /// Records a piece, which need not have been taken. Nothing under it is needed any more.
    pub fn finish(&mut self, piece: Piece, proof: P) {
        if self.is_done(piece) {
            return;
        }
        let tree = self.tree;
        for level in 0..=piece.level {
            let Range { start, end } = tree.under(piece, level);
            self.ready.extract_if((Reverse(level), start)..(Reverse(level), end), |_| true).for_each(drop);
            self.finished
                .extract_if(Piece { level, index: start }..Piece { level, index: end }, |_, _| true)
                .for_each(drop);
        }
        self.finished.insert(piece, proof);
        let parent = piece.parent();
        if tree.has(parent) && tree.children(parent).all(|child| self.finished.contains_key(&child)) {
            self.put_back(parent);
        }
    }

    /// How many leaves are done.
    pub fn leaves_done(&self) -> usize {
        self.finished.keys().map(|&piece| self.tree.under(piece, 0).len()).sum()
    }
}
