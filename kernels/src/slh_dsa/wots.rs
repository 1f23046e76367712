//! Finishing WOTS+ chains, which is nine tenths of verifying.
//!
//! A chain starts at its digit and runs to step 15. Sorted by digit, the chains that share a vector are of nearly one
//! length, so hardly a lane idles.

use super::cursor::{Cursor, GROUP};
use super::tweak::{Address, Kind, Node, Tweaker};
use crate::dispatch;
use crate::sha256::compress;
use crate::simd::Dwords;
use crate::unroll;

/// One for each of a node's 32 nibbles, and three for their checksum.
pub(super) const CHAINS: usize = 35;
/// Of a whole chain.
pub(super) const STEPS: usize = 15;

#[derive(Clone, Copy, Default)]
struct Chain {
    cursor: u8,
    index: u8,
    digit: u8,
}

impl Chain {
    fn place(self) -> usize {
        usize::from(self.cursor) * CHAINS + usize::from(self.index)
    }
}

/// The WOTS+ public key that each cursor's next signature implies for its message.
pub(super) fn public_keys(
    tweaker: &mut Tweaker,
    cursors: &mut [Cursor<'_>],
    layer: usize,
    messages: &[Node],
) -> Vec<Node> {
    let mut values = Vec::with_capacity(CHAINS * cursors.len());
    cursors.iter_mut().for_each(|cursor| values.extend_from_slice(cursor.read(CHAINS)));
    let chains = unfinished_chains(messages);
    if tweaker.sha.prefers_lanes() {
        dispatch!(tweaker.sha.backend, |simd| finish_in_lanes(simd, cursors, layer, &chains, &mut values));
    } else {
        finish_step_by_step(tweaker, cursors, layer, &chains, &mut values);
    }
    for (cursor, ends) in cursors.iter().zip(values.chunks(CHAINS)) {
        tweaker.push(cursor.seeded, cursor.address(layer, Kind::WotsKey), ends);
    }
    tweaker.finish()
}

fn digits(message: &Node) -> [u8; CHAINS] {
    let mut digits = [0; CHAINS];
    for (pair, byte) in digits.as_chunks_mut().0.iter_mut().zip(message) {
        *pair = [byte >> 4, byte & 15];
    }
    let checksum: usize = digits[..32].iter().map(|&digit| STEPS - usize::from(digit)).sum();
    digits[32..].copy_from_slice(&[8, 4, 0].map(|shift| (checksum >> shift & 15) as u8));
    digits
}

/// The steps that finish the chains of a signature on this message.
pub(super) fn steps(message: &Node) -> usize {
    digits(message).iter().map(|&digit| STEPS - usize::from(digit)).sum()
}

/// Longest first, by a counting sort.
fn unfinished_chains(messages: &[Node]) -> Vec<Chain> {
    let digits: Vec<_> = messages.iter().map(digits).collect();
    let mut next = [0; STEPS + 2];
    digits.as_flattened().iter().for_each(|&digit| next[usize::from(digit) + 1] += 1);
    (0..STEPS).for_each(|digit| next[digit + 1] += next[digit]);
    let (unfinished, mut chains) = (next[STEPS], vec![Chain::default(); CHAINS * messages.len()]);
    for (cursor, digits) in (0..).zip(&digits) {
        for (index, &digit) in (0..).zip(digits) {
            chains[next[usize::from(digit)]] = Chain { cursor, index, digit };
            next[usize::from(digit)] += 1;
        }
    }
    chains.truncate(unfinished);
    chains
}

fn finish_step_by_step(
    tweaker: &mut Tweaker,
    cursors: &[Cursor<'_>],
    layer: usize,
    chains: &[Chain],
    values: &mut [Node],
) {
    for step in 0..STEPS as u8 {
        let started = &chains[..chains.partition_point(|chain| chain.digit <= step)];
        for chain in started {
            let cursor = &cursors[usize::from(chain.cursor)];
            let address = cursor.address(layer, Kind::WotsHash).at(chain.index.into(), step.into());
            tweaker.push(cursor.seeded, address, &[values[chain.place()]]);
        }
        started.iter().zip(tweaker.finish()).for_each(|(chain, value)| values[chain.place()] = value);
    }
}

/// Keeps each chain's value in registers from its first step to its last. The one block of a step is:
///
/// ```text
/// word   0..4                          4           5               6..9      9               15
///        layer, tree, kind, key pair   chain ‖ 0   step ‖ value…   …value…   …value ‖ 0x80   length
/// ```
#[inline(always)]
fn finish_in_lanes<S: Dwords>(simd: S, cursors: &[Cursor<'_>], layer: usize, chains: &[Chain], values: &mut [Node]) {
    let (mut seeded, mut address) = ([[0; GROUP]; 8], [[0; GROUP]; 4]);
    for (at, cursor) in cursors.iter().enumerate() {
        let mut bytes = [0; Address::BYTES];
        cursor.address(layer, Kind::WotsHash).write(&mut bytes);
        unroll!(word in 8 => seeded[word][at] = cursor.seeded[word]);
        unroll!(word in 4 => address[word][at] = u32::from_be_bytes(bytes.as_chunks().0[word]));
    }

    // Copied into their sorted order, and padded to whole vectors, ahead of the loop that loads them.
    let padded = chains.len().next_multiple_of(S::LANES);
    let mut labels: Vec<_> =
        chains.iter().map(|chain| u32::from_le_bytes([chain.cursor, chain.index, chain.digit, 0])).collect();
    let mut sorted: Vec<_> = chains.iter().map(|chain| values[chain.place()]).collect();
    labels.resize(padded, 0);
    sorted.resize(padded, Node::default());

    for (labels, nodes) in labels.chunks(S::LANES).zip(sorted.chunks_mut(S::LANES)) {
        let (first_step, labels, nodes) = (labels[0] >> 16, simd.load(labels), nodes.as_flattened_mut());
        let (owners, digits) = (simd.and(labels, simd.splat(0xFF)), simd.shr(labels, 16));
        let (mut state, mut block, mut value) = ([simd.splat(0); 8], [simd.splat(0); 16], [simd.splat(0); 4]);
        unroll!(word in 8 => state[word] = simd.pick(&seeded[word], owners));
        unroll!(word in 4 => block[word] = simd.pick(&address[word], owners));
        block[4] = simd.shl(simd.and(labels, simd.splat(0xFF00)), 8);
        block[15] = simd.splat(8 * (64 + Address::BYTES as u32 + 16));
        unroll!(vector in 4 => value[vector] = simd.load_big_endian(&nodes[4 * S::LANES * vector..]));
        value = simd.split_records(value);

        for step in first_step..STEPS as u32 {
            let around = [simd.splat(step), value[0], value[1], value[2], value[3], simd.splat(1 << 31)];
            unroll!(word in 5 => block[5 + word] = simd.xor(simd.shl(around[word], 16), simd.shr(around[word + 1], 16)));
            let hashed = compress(simd, state, block);
            let not_started = simd.sign(simd.sub(simd.splat(step), digits));
            unroll!(word in 4 => value[word] = simd.choose(not_started, value[word], hashed[word]));
        }

        value = simd.join_records(value);
        unroll!(vector in 4 => simd.store_big_endian(&mut nodes[4 * S::LANES * vector..], value[vector]));
    }
    chains.iter().zip(sorted).for_each(|(chain, end)| values[chain.place()] = end);
}
