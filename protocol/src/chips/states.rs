//! Paths in the state tree, from the root down.

use proofhouse_ledger::STATE_NODE;
use proofhouse_ledger::rules::state::Entry;

use super::Channel;
use super::builder::{Builder, Message, inputs};
use super::logic::{constant, constant_bytes, one_hot, parity, select, widen, xor};
use super::sha3::{hash, sha3_256};
use super::sum::add;
use super::wires::{Bit, Bits};

/// A depth is at most 256.
const DEPTH_BITS: usize = 9;

/// The goal that the subtree of `node`, at this depth on the key's way, maps the key to the value, or else lacks the key.
fn subtree(node: &[Bit], key: &[Bit], value: &[Bit], has_value: &[Bit], depth: &[Bit]) -> Message {
    Channel::State.with(&[node, key, value, has_value, &widen(depth, DEPTH_BITS)])
}

/// A key's bits in the order of the tree's levels: each byte's highest first.
fn by_depth(key: &[Bit]) -> Bits {
    (0..256).map(|depth| key[depth ^ 7]).collect()
}

/// The bit at a place of 8 bits.
fn pick(bits: &[Bit], place: &[Bit]) -> Bit {
    parity(one_hot(place).into_iter().zip(bits).map(|(here, &bit)| here & bit))
}

/// Goes down one level.
pub(super) fn node(chip: &mut Builder) {
    inputs!(chip, key = 256, value = 256, has_value = 1, depth = DEPTH_BITS - 1, left = 256, right = 256);
    let parent = hash(chip, STATE_NODE, &[&left, &right]);
    chip.pull(subtree(&parent, &key, &value, &has_value, &depth));
    let child = select(pick(&by_depth(&key), &depth), &right, &left);
    let deeper = add(chip, &widen(&depth, DEPTH_BITS), &constant(1, 1));
    chip.push(subtree(&child, &key, &value, &has_value, &deeper));
}

/// Ends in an empty subtree, or at an entry whose key has come the same way.
pub(super) fn end(chip: &mut Builder) {
    inputs!(chip, key = 256, value = 256, has_value = 1, depth = DEPTH_BITS);
    inputs!(chip, is_empty = 1, entry_key = 256, entry_value = 256, differs_at = 8);
    let message = Entry { key: [0; 32], value: [0; 32] }.message();
    let leaf = sha3_256(chip, &[&constant_bytes(&message[..message.len() - 64]), &entry_key, &entry_value]);
    let node = Vec::from_iter(leaf.into_iter().map(|bit| bit & !is_empty[0]));
    chip.pull(subtree(&node, &key, &value, &has_value, &depth));

    let differences = by_depth(&xor(&key, &entry_key));
    let mut is_above = Bit::ONE;
    for (at_depth, &differs) in one_hot(&depth[..8]).into_iter().zip(&differences) {
        is_above = is_above ^ at_depth & !depth[8];
        chip.forbid(is_above & differs);
    }
    chip.forbid_if(has_value[0], &[&is_empty[..], &differences, &xor(&value, &entry_value)].concat());
    chip.forbid(!has_value[0] & !is_empty[0] & !pick(&differences, &differs_at));
}
