//! The records of an SLH-DSA signature.

use proofhouse_kernels::sha256::compress_once;
use proofhouse_kernels::slh_dsa::SlhDsa;
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::chips::sha256::{initial_state, padding};
use proofhouse_protocol::chips::slh_dsa::{AddressType, after_randomizer, digest_parts};
use proofhouse_protocol::scheme::SlhDsaSet;

use super::record::{Record, Records};
use super::sha256::{State, shared_variables};
use crate::tasks::Verification;

type Node = [u8; 16];

/// A compressed address, which ends with the step of a chain.
const ADDRESS_BYTES: usize = 22;

/// A verification under way.
struct Walker<'a> {
    set: SlhDsa,
    /// For the signature, a FORS tree and a layer.
    chips: [ChipKind; 3],
    id: usize,
    seeded: State,
    /// What is unread of the signature.
    nodes: std::slice::Iter<'a, Node>,
    layer: usize,
    tree: usize,
    leaf: usize,
    records: &'a mut Records,
}

pub(super) fn record(
    set: SlhDsaSet,
    Verification { goal, signature, fails }: Verification<'_, '_>,
    records: &mut Records,
) {
    let (id, seeded, nodes) = (goal.number as usize, State::default(), signature.as_chunks().0.iter());
    let (chips, set) = (ChipKind::of_set(set), set.parameters());
    let mut walker = Walker { set, chips, id, seeded, nodes, layer: 0, tree: 0, leaf: 0, records };
    let (record, fors_key) = walker.signature(&after_randomizer(goal.key, &goal.message), fails);
    let reached = (0..set.d).fold(fors_key, |signed, _| walker.layer(signed));
    records.add(record.bytes("reached", &reached));
}

fn big_endian(bytes: &[u8], bits: std::ops::Range<usize>) -> usize {
    bits.fold(0, |number, bit| 2 * number + usize::from(bytes[bit / 8] >> (7 - bit % 8) & 1))
}

fn truncated(state: State) -> Node {
    state.as_chunks().0[0]
}

impl Walker<'_> {
    fn next_node(&mut self) -> Node {
        *self.nodes.next().expect("the signature has the right length")
    }

    /// Adds a compression, and its result to the record that asks for it.
    fn delegate(&mut self, record: Record, state: &State, block: &[u8]) -> (Record, State) {
        self.records.add(Record::new(ChipKind::Compression).bytes("state", state).bytes("block", block));
        let next = compress_once(state, block);
        (record.bytes("next_state", &next), next)
    }

    fn blocks(&self, kind: AddressType, words: [usize; 3], data: &[u8]) -> Vec<u8> {
        let (tree, words) = ((self.tree as u64).to_be_bytes(), words.map(|word| (word as u32).to_be_bytes()));
        let padding = padding(64 + ADDRESS_BYTES + data.len());
        [&[self.layer as u8][..], &tree, &[kind as u8], words.as_flattened(), data, &padding].concat()
    }

    fn hash(&mut self, record: Record, kind: AddressType, words: [usize; 3], data: &[u8]) -> (Record, Node) {
        let (blocks, start) = (self.blocks(kind, words, data), (record, self.seeded));
        let (record, state) =
            blocks.chunks(64).fold(start, |(record, state), block| self.delegate(record, &state, block));
        (record, truncated(state))
    }

    /// Ends a record with the path from a leaf, and returns the root.
    fn climb(&mut self, leaf: (Record, Node), kind: AddressType, [key_pair, index, height]: [usize; 3]) -> Node {
        let (record, root) = (0..height).fold(leaf, |(record, node), level| {
            let sibling = self.next_node();
            let children = if index >> level & 1 == 0 { [node, sibling] } else { [sibling, node] };
            let record = record.bytes("sibling", &sibling);
            self.hash(record, kind, [key_pair, level + 1, index >> (level + 1)], children.as_flattened())
        });
        self.records.add(record);
        root
    }

    /// Returns the signature's record but for the root that is reached, and the FORS key.
    fn signature(&mut self, hashed: &[u8], fails: bool) -> (Record, Node) {
        let (set, randomizer, (opening, blocks)) = (self.set, self.next_node(), hashed.split_at(48));
        let record = Record::new(self.chips[0]).number("id", self.id).bytes("opening", opening);
        let mut record =
            record.number("blocks", blocks.len() / 64).number("fails", fails.into()).bytes("randomizer", &randomizer);
        (record, self.seeded) = self.delegate(record, &initial_state(), &[&opening[..16], &[0; 48]].concat());

        let (record, mut inner) = self.delegate(record, &initial_state(), &[&randomizer, opening].concat());
        for (block, after) in blocks.chunks(64).zip((0..blocks.len() / 64).rev()) {
            let own = Record::new(ChipKind::MessageBlock)
                .number("id", self.id)
                .number("left", after + 1)
                .number("after", after)
                .bytes("block", block)
                .bytes("state", &inner);
            let (own, next) = self.delegate(own, &inner, block);
            self.records.add(own);
            inner = next;
        }
        let seed = [&randomizer, &opening[..16], &inner].concat();
        let (mut record, seeded) = self.delegate(record.bytes("inner", &inner), &initial_state(), &seed);
        let ([indices, tree, leaf], mut digest) = (digest_parts(set), Vec::new());
        while digest.len() < indices + tree + leaf {
            let counter = (digest.len() as u32 / 32).to_be_bytes();
            let mask;
            (record, mask) = self.delegate(record, &seeded, &[&counter[..], &padding(68)].concat());
            digest.extend(mask);
        }
        let last_bits = |end: usize, bits: usize| big_endian(&digest, 8 * end - bits..8 * end);
        self.tree = last_bits(indices + tree, (set.d - 1) * set.h_prime);
        self.leaf = last_bits(indices + tree + leaf, set.h_prime);

        let index = |number: usize| big_endian(&digest, set.a * number..set.a * (number + 1));
        let roots: Vec<_> = (0..set.k).map(|number| self.fors_tree(number, index(number))).collect();
        let record = roots.iter().fold(record, |record, root| record.bytes("root", root));
        self.hash(record, AddressType::ForsRoots, [self.leaf, 0, 0], roots.as_flattened())
    }

    fn fors_tree(&mut self, number: usize, index: usize) -> Node {
        let (secret, among_all) = (self.next_node(), number << self.set.a | index);
        let record = Record::new(self.chips[1])
            .number("id", self.id)
            .bytes("seeded", &self.seeded)
            .number("tree", self.tree)
            .number("key_pair", self.leaf)
            .number("number", number)
            .number("index", index)
            .bytes("secret", &secret);
        let leaf = self.hash(record, AddressType::ForsTree, [self.leaf, 0, among_all], &secret);
        self.climb(leaf, AddressType::ForsTree, [self.leaf, among_all, self.set.a])
    }

    fn layer(&mut self, signed: Node) -> Node {
        let height = self.set.h_prime;
        let position = (self.tree as u128) << height | self.leaf as u128;
        let mut record = Record::new(self.chips[2])
            .number("id", self.id)
            .bytes("seeded", &self.seeded)
            .number("layer", self.layer)
            .bytes("position", &position.to_le_bytes())
            .bytes("signed", &signed);
        let variables = shared_variables(&self.seeded, &self.blocks(AddressType::WotsHash, [self.leaf, 0, 0], &[]));
        let step_start = Record::new(ChipKind::ChainStep)
            .number("id", self.id)
            .bytes("seeded", &truncated(self.seeded))
            .bytes("variables", &variables)
            .number("layer", self.layer)
            .number("tree", self.tree)
            .number("key_pair", self.leaf);

        let mut digits: Vec<_> = (0..32).map(|digit| big_endian(&signed, 4 * digit..4 * digit + 4)).collect();
        let checksum = 32 * 15 - digits.iter().sum::<usize>();
        digits.extend([8, 4, 0].map(|shift| checksum >> shift & 15));
        let mut ends = Vec::new();
        for (chain, digit) in digits.into_iter().enumerate() {
            let start = self.next_node();
            let end = self.chain(&step_start, chain, digit, start);
            record = record.bytes("start", &start).bytes("end", &end);
            ends.extend(end);
        }
        let key = self.hash(record, AddressType::WotsPk, [self.leaf, 0, 0], &ends);
        let root = self.climb(key, AddressType::Tree, [0, self.leaf, height]);
        (self.layer, self.tree, self.leaf) = (self.layer + 1, self.tree >> height, self.tree % (1 << height));
        root
    }

    /// Walks from step `digit` to the chain's end. `shared` has the fields that all of the layer's steps share.
    fn chain(&mut self, shared: &Record, chain: usize, digit: usize, start: Node) -> Node {
        let mut block = self.blocks(AddressType::WotsHash, [self.leaf, chain, digit], &start);
        (digit..15).fold(start, |value, step| {
            block[ADDRESS_BYTES - 1] = step as u8;
            block[ADDRESS_BYTES..][..value.len()].copy_from_slice(&value);
            self.records.add(shared.clone().number("chain", chain).number("step", step).bytes("value", &value));
            truncated(compress_once(&self.seeded, &block))
        })
    }
}
