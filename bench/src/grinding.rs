//! SLH-DSA-SHA2-128f signatures from a signer who wants them to be slow to verify.
//!
//! A verifier walks each WOTS⁺ chain from a digit of the signed node up to 15. The key fixes only the top tree, so a signer can
//! make up each lower one, and try siblings until its root has small digits.

use proofhouse_kernels::Signed;
use proofhouse_kernels::slh_dsa::SlhDsa;
use proofhouse_ledger::rules::signature::{SignatureCheck, SignatureClaim};
use proofhouse_ledger::{Check, Scheme};
use rand::prelude::*;
use sha2::{Digest, Sha256};

use crate::Workload;

type Node = [u8; 16];

const LAYERS: u8 = 22;
const CHAINS: u32 = 35;
const FORS_TREES: u32 = 33;

/// The kinds of address, numbered as in FIPS 205.
#[derive(Clone, Copy)]
enum Address {
    WotsHash,
    WotsPk,
    Tree,
    ForsTree,
    ForsRoots,
}

/// One tree of the hypertree. Every secret in it is zero, and so is every sibling that is not ground.
struct Tree {
    seeded: Sha256,
    layer: u8,
    index: u64,
}

fn digits(node: &Node) -> impl Iterator<Item = u32> {
    node.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(u32::from)
}

impl Tree {
    fn hash(&self, address: Address, words: [u32; 3], nodes: &[Node]) -> Node {
        let mut hasher = self.seeded.clone().chain_update([self.layer]).chain_update(self.index.to_be_bytes());
        hasher.update([address as u8]);
        hasher.update(words.map(u32::to_be_bytes).as_flattened());
        hasher.chain_update(nodes.as_flattened()).finalize().as_chunks().0[0]
    }

    /// The root above the leaf at `index`.
    fn climb(&self, address: Address, [key_pair, index]: [u32; 2], leaf: Node, path: &[Node]) -> Node {
        (0..).zip(path).fold(leaf, |node, (level, &sibling)| {
            let children = if index >> level & 1 == 0 { [node, sibling] } else { [sibling, node] };
            self.hash(address, [key_pair, level + 1, index >> (level + 1)], &children)
        })
    }

    fn chain(&self, leaf: u32, chain: u32, steps: u32) -> Node {
        (0..steps).fold(Node::default(), |value, step| self.hash(Address::WotsHash, [leaf, chain, step], &[value]))
    }

    /// The node at this height and index, where the whole tree is made by the rules.
    fn node(&self, height: u32, index: u32) -> Node {
        if height == 0 {
            let ends = Vec::from_iter((0..CHAINS).map(|chain| self.chain(index, chain, 15)));
            return self.hash(Address::WotsPk, [index, 0, 0], &ends);
        }
        self.hash(Address::Tree, [0, height, index], &[0, 1].map(|side| self.node(height - 1, 2 * index + side)))
    }

    fn sign(&self, leaf: u32, node: &Node) -> impl Iterator<Item = Node> {
        let checksum = 32 * 15 - digits(node).sum::<u32>();
        let digits = digits(node).chain([8, 4, 0].map(|shift| checksum >> shift & 15));
        (0..).zip(digits).map(move |(chain, digit)| self.chain(leaf, chain, digit))
    }

    /// The FORS public key for the digest's indices, of six bits each.
    fn fors_key(&self, leaf: u32, digest: &[u8]) -> Node {
        let root = |number: u32| {
            let bit = |at: u32| u32::from(digest[at as usize / 8] >> (7 - at % 8) & 1);
            let index = (6 * number..6 * number + 6).fold(number, |index, at| 2 * index + bit(at));
            let bottom = self.hash(Address::ForsTree, [leaf, 0, index], &[Node::default()]);
            self.climb(Address::ForsTree, [leaf, index], bottom, &[Node::default(); 6])
        };
        self.hash(Address::ForsRoots, [leaf, 0, 0], &Vec::from_iter((0..FORS_TREES).map(root)))
    }
}

impl Workload {
    /// A valid signature in which each layer has the most steps that this many tries could find.
    pub fn ground_signature(&mut self, tries: u128) -> Check {
        let message: [u8; 32] = self.0.random();
        Check::Signature(self.one_time_signature(tries, &[], &message))
    }

    /// The same for a given message, under a key that is made to fit it. With one try it is far quicker than signing.
    pub fn one_time_signature(&mut self, tries: u128, context: &[u8], message: &[u8]) -> SignatureCheck {
        let (seed, randomizer): (Node, Node) = self.0.random();
        let seeded = Sha256::new().chain_update(seed).chain_update([0; 48]);
        let top = Tree { seeded, layer: LAYERS - 1, index: 0 };
        let public_key = [seed, top.node(3, 0)].concat();

        let digest = SlhDsa::message_digest(&Signed { key: &public_key, context, message, signature: &randomizer });
        let index = u64::from_be_bytes(digest[25..].as_chunks().0[0]) % (1 << 63);
        let (mut tree, mut leaf) = (Tree { seeded: top.seeded.clone(), layer: 0, index }, u32::from(digest[33] % 8));

        let mut signature = vec![randomizer];
        signature.resize(1 + 7 * FORS_TREES as usize, Node::default());
        let mut signed = tree.fors_key(leaf, &digest);
        while tree.layer < top.layer {
            signature.extend(tree.sign(leaf, &signed));
            let (bottom, path) = (tree.node(0, leaf), |last: u128| [0, 0, last].map(u128::to_le_bytes));
            let root = |last: u128| tree.climb(Address::Tree, [0, leaf], bottom, &path(last));
            let best = (0..tries).min_by_key(|&last| digits(&root(last)).sum::<u32>()).unwrap_or_default();
            signature.extend(path(best));
            signed = root(best);
            (tree.layer, tree.index, leaf) = (tree.layer + 1, tree.index / 8, (tree.index % 8) as u32);
        }
        signature.extend(top.sign(leaf, &signed).chain((0..3).map(|height| top.node(height, leaf >> height ^ 1))));

        let (scheme, context) = (Scheme::SlhDsa128f, context.into());
        let claim = SignatureClaim { scheme, public_key, context, message: message.into() };
        SignatureCheck { claim, signature: signature.concat() }
    }
}
