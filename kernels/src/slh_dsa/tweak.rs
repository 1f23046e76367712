//! The scheme's one hash, `SHA-256(seed block ‖ address ‖ nodes)` cut to 16 bytes, for many inputs at a time.

use crate::sha256::{self, Block, Sha256, State};

pub(super) type Node = [u8; 16];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    WotsHash = 0,
    WotsKey = 1,
    Tree = 2,
    ForsTree = 3,
    ForsRoots = 4,
}

/// Where in the structure a hash stands.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub layer: u8,
    pub tree: u64,
    pub kind: Kind,
    /// The key pair; then a chain and a step, or a height and an index.
    pub words: [u32; 3],
}

impl Address {
    /// Of the compressed form.
    pub const BYTES: usize = 22;

    pub fn at(self, second: u32, third: u32) -> Self {
        Self { words: [self.words[0], second, third], ..self }
    }

    #[inline(always)]
    pub fn write(self, bytes: &mut [u8; Self::BYTES]) {
        bytes[0] = self.layer;
        bytes[1..9].copy_from_slice(&self.tree.to_be_bytes());
        bytes[9] = self.kind as u8;
        bytes[10..].copy_from_slice(self.words.map(u32::to_be_bytes).as_flattened());
    }
}

/// Collects inputs of one length, and hashes them together.
pub(super) struct Tweaker {
    pub sha: Sha256,
    states: Vec<State>,
    blocks: Vec<Block>,
}

impl Tweaker {
    pub fn new(sha: Sha256) -> Self {
        Self { sha, states: Vec::new(), blocks: Vec::new() }
    }

    #[inline(always)]
    pub fn push(&mut self, seeded: State, address: Address, nodes: &[Node]) {
        let (first, length) = (self.blocks.len(), Address::BYTES + size_of_val(nodes));
        self.blocks.resize(first + sha256::blocks(length), [0; 64]);
        let (message, bit_length) =
            self.blocks[first..].as_flattened_mut().split_last_chunk_mut().expect("a block is there");
        address.write(message.first_chunk_mut().expect("a block is there"));
        message[Address::BYTES..length].copy_from_slice(nodes.as_flattened());
        message[length] = 0x80;
        *bit_length = (8 * (64 + length as u64)).to_be_bytes();
        self.states.push(seeded);
    }

    /// The hash of each input since the last call.
    pub fn finish(&mut self) -> Vec<Node> {
        self.sha.absorb(&mut self.states, &self.blocks);
        self.blocks.clear();
        self.states.drain(..).map(|[a, b, c, d, ..]| node([a, b, c, d])).collect()
    }
}

#[inline(always)]
fn node(words: [u32; 4]) -> Node {
    words.into_iter().fold(0, |number, word| number << 32 | u128::from(word)).to_be_bytes()
}
