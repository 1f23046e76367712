//! How far the verification of one signature has come.

use super::tweak::{Address, Kind, Node};
use crate::sha256::State;

/// Signatures verified together: as many as one vector can pick a signer from.
pub(super) const GROUP: usize = 16;

/// One signature, part of the way up its hypertree.
pub(super) struct Cursor<'a> {
    /// SHA-256 after the block that holds the public seed.
    pub seeded: State,
    /// What is left of the signature.
    pub unread: &'a [Node],
    /// The tree and the leaf that it has reached.
    pub tree: u64,
    pub leaf: u32,
}

impl<'a> Cursor<'a> {
    pub fn read(&mut self, nodes: usize) -> &'a [Node] {
        self.unread.split_off(..nodes).expect("the signature's length was checked")
    }

    pub fn address(&self, layer: usize, kind: Kind) -> Address {
        let key_pair = if kind == Kind::Tree { 0 } else { self.leaf };
        Address { layer: layer as u8, tree: self.tree, kind, words: [key_pair, 0, 0] }
    }
}
