//! SLH-DSA-SHA2-128 verification (FIPS 205).
//!
//! ```text
//! posts ─► signature ─► layer 0 ─► … ─► layer d − 1 ─► signature: is it the key's root?
//!     │     ↕     ▲        ↕
//!     └► message  FORS   chain steps, from each digit up to 15
//!        blocks   trees
//! ```
//!
//! `seeded` is SHA-256's state after the block that holds the key's seed. A `position` is a layer's tree and, in its low
//! bits, that tree's leaf.

use proofhouse_kernels::slh_dsa::SlhDsa;

use super::builder::{Builder, Message, inputs};
use super::lanes::{self, is_entry};
use super::logic::{constant, constant_bytes, from_big_endian, one_hot, same, select, to_big_endian, widen, xor};
use super::sha256::{ROUNDS, after_one_block, delegate, feed_forward, initial_state, padding, rounds};
use super::sum::Sum;
use super::wires::{Bit, Bits};
use super::{Channel, NUMBER_BITS};

/// The chains of a WOTS⁺ key.
pub const CHAINS: usize = 35;

/// What an address is of.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the standard's own names")]
pub enum AddressType {
    WotsHash,
    WotsPk,
    Tree,
    ForsTree,
    ForsRoots,
}

/// The first rounds of a chain's step read only what all of a layer's chains share, so the layer does them once.
pub const SHARED_ROUNDS: usize = 4;

const NODE_BITS: usize = 128;
const POSITION_BITS: usize = 72;

/// The bytes of the message's digest that give the FORS leaves, the tree and the leaf.
pub fn digest_parts(set: SlhDsa) -> [usize; 3] {
    [set.k * set.a, (set.d - 1) * set.h_prime, set.h_prime].map(|bits| bits.div_ceil(8))
}

/// What SHA-256 absorbs after the signature's randomizer, to digest a message.
pub fn after_randomizer(key: &[u8], message: &[u8]) -> Vec<u8> {
    [key, message, &padding(16 + key.len() + message.len())].concat()
}

/// Keeps the two parameter sets' messages apart.
fn name(set: SlhDsa) -> Bits {
    constant(set.d, 8)
}

/// The hashes of one tree of one key.
struct Place<'a> {
    seeded: &'a [Bit],
    layer: &'a [Bit],
    tree: &'a [Bit],
}

impl Place<'_> {
    /// The padded blocks of a tweaked hash, after the seed's.
    fn blocks(&self, kind: AddressType, words: [&[Bit]; 3], data: &[Bit]) -> Bits {
        let words = words.map(|word| to_big_endian(word, 4)).concat();
        after_one_block(&[
            &widen(self.layer, 8),
            &to_big_endian(self.tree, 8),
            &constant(kind as usize, 8),
            &words,
            data,
        ])
    }

    fn hash(&self, chip: &mut Builder, kind: AddressType, words: [&[Bit]; 3], data: &[Bit]) -> Bits {
        let blocks = self.blocks(kind, words, data);
        let state = blocks.chunks(512).fold(self.seeded.to_vec(), |state, block| delegate(chip, &state, block));
        state[..NODE_BITS].to_vec()
    }

    /// The node `height` above the one at `index`, and the siblings on the way, which are from the record.
    fn climb(
        &self,
        chip: &mut Builder,
        kind: AddressType,
        key_pair: &[Bit],
        index: &[Bit],
        height: usize,
        leaf: Bits,
    ) -> (Bits, Bits) {
        let mut siblings = Bits::new();
        let root = (0..height).fold(leaf, |node, level| {
            inputs!(chip, sibling = NODE_BITS);
            siblings.extend(&sibling);
            let left = select(index[level], &sibling, &node);
            let right = xor(&left, &xor(&sibling, &node));
            self.hash(chip, kind, [key_pair, &constant(level + 1, 8), &index[level + 1..]], &[left, right].concat())
        });
        (root, siblings)
    }
}

/// What all the chains of one WOTS⁺ key share.
struct Chains<'a> {
    id: &'a [Bit],
    /// Only the first half of its `seeded`, since a step keeps only half of its output.
    place: Place<'a>,
    key_pair: &'a [Bit],
    /// SHA-256's working variables after the [`SHARED_ROUNDS`].
    variables: &'a [Bit],
}

impl Chains<'_> {
    /// One of them has this value after `step` steps.
    fn at(&self, chain: &[Bit], step: &[Bit], value: &[Bit]) -> Message {
        let Self { id, place: Place { seeded, layer, tree }, key_pair, variables } = self;
        Channel::Chain.with(&[id, seeded, variables, layer, &widen(tree, 64), &widen(key_pair, 16), chain, step, value])
    }
}

/// Algorithm 20 but for the hypertree, which it gives the FORS public key. It fails just if the root reached is not the key's.
pub(super) fn signature(chip: &mut Builder, set: SlhDsa) {
    inputs!(chip, id = NUMBER_BITS, opening = 384, blocks = 8, fails = 1, randomizer = NODE_BITS);
    chip.pull(Channel::HashSignature.with(&[&name(set), &id, &opening, &blocks, &fails]));
    lanes::require_bytes(chip, &id, 0, &randomizer);

    // The opening starts with the key: its seed, and then its root.
    let initial = constant_bytes(&initial_state());
    let seeded = delegate(chip, &initial, &widen(&opening[..NODE_BITS], 512));

    let opened = delegate(chip, &initial, &[&randomizer[..], &opening].concat());
    chip.push(Channel::Absorbed.with(&[&id, &blocks, &opened]));
    inputs!(chip, inner = 256);
    chip.pull(Channel::Absorbed.with(&[&id, &constant(0, 8), &inner]));

    // MGF1, whose seed is one block.
    let state = delegate(chip, &initial, &[&randomizer, &opening[..NODE_BITS], &inner].concat());
    let mask = |counter| delegate(chip, &state, &after_one_block(&[&to_big_endian(&constant(counter, 8), 4)]));
    let digest: Bits = (0..digest_parts(set).iter().sum::<usize>().div_ceil(32)).flat_map(mask).collect();
    let mut rest = digest.as_slice();
    let [indices, tree, leaf] =
        digest_parts(set).map(|bytes| from_big_endian(rest.split_off(..8 * bytes).expect("it was counted")));
    let (tree, leaf) = (&tree[..(set.d - 1) * set.h_prime], &leaf[..set.h_prime]);

    let root = |(number, index): (usize, &[Bit])| {
        inputs!(chip, root = NODE_BITS);
        chip.pull(Channel::ForsRoot.with(&[&name(set), &id, &seeded, tree, leaf, &constant(number, 6), index, &root]));
        root
    };
    let roots: Bits = indices.rchunks(set.a).take(set.k).enumerate().flat_map(root).collect();
    let key = Place { seeded: &seeded, layer: &[], tree }.hash(chip, AddressType::ForsRoots, [leaf, &[], &[]], &roots);
    let position = widen(&[leaf, tree].concat(), POSITION_BITS);
    chip.push(Channel::Node.with(&[&name(set), &id, &seeded, &constant(0, 8), &position, &key]));

    inputs!(chip, reached = NODE_BITS);
    chip.pull(Channel::Node.with(&[
        &name(set),
        &id,
        &seeded,
        &constant(set.d, 8),
        &constant(0, POSITION_BITS),
        &reached,
    ]));
    chip.forbid(fails[0] ^ !same(&reached, &opening[NODE_BITS..][..NODE_BITS]));
}

/// One of the message's blocks, which count down to zero.
pub(super) fn message_block(chip: &mut Builder) {
    inputs!(chip, id = NUMBER_BITS, left = 8, after = 8, block = 512, state = 256);
    chip.pull(Channel::MessageBlock.with(&[&id, &left, &after, &block]));
    chip.pull(Channel::Absorbed.with(&[&id, &left, &state]));
    let next = delegate(chip, &state, &block);
    chip.push(Channel::Absorbed.with(&[&id, &after, &next]));
}

/// The root that some secret and path give for one leaf of one FORS tree: algorithm 17's loop.
pub(super) fn fors_tree(chip: &mut Builder, set: SlhDsa) {
    inputs!(chip, id = NUMBER_BITS, seeded = 256, tree = (set.d - 1) * set.h_prime, key_pair = set.h_prime);
    inputs!(chip, number = 6, index = set.a, secret = NODE_BITS);
    let (place, among_all) = (Place { seeded: &seeded, layer: &[], tree: &tree }, [&index[..], &number].concat());
    let leaf = place.hash(chip, AddressType::ForsTree, [&key_pair, &[], &among_all], &secret);
    let (root, siblings) = place.climb(chip, AddressType::ForsTree, &key_pair, &among_all, set.a, leaf);
    let own = lanes::of_part(&id, NODE_BITS / 8, &one_hot(&number)[..set.k], &[secret, siblings].concat());
    own.into_iter().for_each(|lane| chip.pull_if(is_entry(&id), lane));
    chip.push(Channel::ForsRoot.with(&[&name(set), &id, &seeded, &tree, &key_pair, &number, &index, &root]));
}

/// From the node that a layer signs to its tree's root: algorithms 8 and 11.
pub(super) fn layer(chip: &mut Builder, set: SlhDsa) {
    inputs!(chip, id = NUMBER_BITS, seeded = 256, layer = 5, position = set.d * set.h_prime, signed = NODE_BITS);
    chip.pull(Channel::Node.with(&[&name(set), &id, &seeded, &layer, &widen(&position, POSITION_BITS), &signed]));
    let (leaf, tree) = position.split_at(set.h_prime);
    let place = Place { seeded: &seeded, layer: &layer, tree };

    let address = place.blocks(AddressType::WotsHash, [leaf, &[], &[]], &[]);
    let variables = &rounds(chip, &seeded, &address, 0..SHARED_ROUNDS);
    let chains = Chains { id: &id, place: Place { seeded: &seeded[..NODE_BITS], ..place }, key_pair: leaf, variables };

    let number = from_big_endian(&signed);
    let checksum = widen(&number.chunks(4).fold(Sum::default().plus_constant(32 * 15), Sum::minus).exact(chip, 9), 12);
    let mut starts = Bits::new();
    let end = |(chain, digit): (usize, &[Bit])| {
        inputs!(chip, start = NODE_BITS, end = NODE_BITS);
        starts.extend(&start);
        let chain = constant(chain, 6);
        chip.push(chains.at(&chain, digit, &start));
        chip.pull(chains.at(&chain, &constant(15, 4), &end));
        end
    };
    let ends: Bits = number.rchunks(4).chain(checksum.rchunks(4)).enumerate().flat_map(end).collect();

    let key = place.hash(chip, AddressType::WotsPk, [leaf, &[], &[]], &ends);
    let (root, siblings) = place.climb(chip, AddressType::Tree, &[], leaf, set.h_prime, key);
    let before_layers = (1 + set.k * (1 + set.a)) * NODE_BITS / 8;
    let own = lanes::of_part(&id, before_layers, &one_hot(&layer)[..set.d], &[starts, siblings].concat());
    own.into_iter().for_each(|lane| chip.pull_if(is_entry(&id), lane));
    let above = Sum::of(&layer).plus_constant(1).exact(chip, 5);
    chip.push(Channel::Node.with(&[&name(set), &id, &seeded, &above, &widen(tree, POSITION_BITS), &root]));
}

/// One step along a WOTS⁺ chain. These are nine compressions in ten, so they have their own.
pub(super) fn chain_step(chip: &mut Builder) {
    inputs!(chip, id = NUMBER_BITS, seeded = NODE_BITS, variables = 256, layer = 5, tree = 63, key_pair = 9);
    inputs!(chip, chain = 6, step = 4, value = NODE_BITS);
    let place = Place { seeded: &seeded, layer: &layer, tree: &tree };
    let block = place.blocks(AddressType::WotsHash, [&key_pair, &chain, &step], &value);
    let chains = Chains { id: &id, place, key_pair: &key_pair, variables: &variables };
    chip.pull(chains.at(&chain, &step, &value));
    let last_variables = rounds(chip, &variables, &block, SHARED_ROUNDS..ROUNDS);
    let next = feed_forward(chip, &seeded, &last_variables);
    let next_step = Sum::of(&step).plus_constant(1).exact(chip, 4);
    chip.push(chains.at(&chain, &next_step, &next));
}
