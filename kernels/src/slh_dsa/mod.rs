//! SLH-DSA-SHA2-128 verification (FIPS 205, pure, with a context).
//!
//! A group of signatures climbs its trees together, a level at a time, so that every level is many independent hashes.

mod cursor;
mod tweak;
mod wots;

use sha2::{Digest, Sha256 as Hasher};

use self::cursor::{Cursor, GROUP};
use self::tweak::{Address, Kind, Node, Tweaker};
use crate::sha256::{self, Sha256, State};
use crate::signature::verify_in_groups;
use crate::{Backend, Signed};

/// A parameter set, in the letters of FIPS 205.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SlhDsa {
    /// Layers of the hypertree.
    pub d: usize,
    /// Height of each layer's tree.
    pub h_prime: usize,
    /// FORS trees.
    pub k: usize,
    /// Height of each FORS tree.
    pub a: usize,
}

/// An authentication path in one Merkle tree.
struct AuthPath<'a> {
    seeded: State,
    address: Address,
    index: u32,
    path: &'a [Node],
}

impl SlhDsa {
    /// SLH-DSA-SHA2-128s.
    pub const SHA2_128S: Self = Self { d: 7, h_prime: 9, k: 14, a: 12 };
    /// SLH-DSA-SHA2-128f.
    pub const SHA2_128F: Self = Self { d: 22, h_prime: 3, k: 33, a: 6 };

    /// The length of a public key.
    pub const fn key_bytes(&self) -> usize {
        32
    }

    /// The length of a signature.
    pub const fn signature_bytes(&self) -> usize {
        16 * (1 + self.k * (1 + self.a) + self.d * (wots::CHAINS + self.h_prime))
    }

    /// The SHA-256 compressions that verifying takes on average, for this many bytes of context and message.
    pub const fn hashes(&self, signed_bytes: usize) -> u64 {
        let layer = wots::CHAINS * wots::STEPS / 2 + 10 + self.h_prime;
        (6 + signed_bytes / 64 + self.k * (1 + self.a) + self.k / 4 + self.d * layer) as u64
    }

    /// Whether each signature verifies. A large batch uses every thread of the current rayon pool.
    pub fn verify(&self, backend: Backend, batch: &[Signed<'_>]) -> Vec<bool> {
        self.verify_with(Sha256::new(backend), batch)
    }

    fn verify_with(&self, sha: Sha256, batch: &[Signed<'_>]) -> Vec<bool> {
        verify_in_groups(batch, (self.key_bytes(), self.signature_bytes()), GROUP, |group| {
            let roots = self.roots(sha, group, |_| ());
            group.iter().zip(roots).map(|(signed, root)| signed.key[16..] == root).collect()
        })
    }

    /// The steps along WOTS⁺ chains that verifying each signature takes. Their lengths must be right.
    pub fn chain_steps(&self, backend: Backend, batch: &[Signed<'_>]) -> Vec<usize> {
        let count = |group: &[Signed<'_>]| {
            let mut steps = vec![0; group.len()];
            self.roots(Sha256::new(backend), group, |signed| {
                steps.iter_mut().zip(signed).for_each(|(steps, node)| *steps += wots::steps(node));
            });
            steps
        };
        crate::parallel::map_chunks(batch, GROUP, count)
    }

    /// The root that each signature leads to. `layer_signs` is shown the nodes that each layer signs.
    fn roots(&self, sha: Sha256, group: &[Signed<'_>], mut layer_signs: impl FnMut(&[Node])) -> Vec<Node> {
        let mut seeded = vec![sha256::INITIAL; group.len()];
        let seed_block = |signed: &Signed<'_>| std::array::from_fn(|at| if at < 16 { signed.key[at] } else { 0 });
        sha.absorb(&mut seeded, &group.iter().map(seed_block).collect::<Vec<_>>());
        let (mut cursors, digests): (Vec<_>, Vec<_>) =
            group.iter().zip(seeded).map(|(signed, seeded)| self.start(signed, seeded)).unzip();

        let mut tweaker = Tweaker::new(sha);
        let mut nodes = self.fors_keys(&mut tweaker, &mut cursors, &digests);
        for layer in 0..self.d {
            layer_signs(&nodes);
            nodes = wots::public_keys(&mut tweaker, &mut cursors, layer, &nodes);
            let mut paths = Vec::with_capacity(group.len());
            for cursor in &mut cursors {
                let (address, path) = (cursor.address(layer, Kind::Tree), cursor.read(self.h_prime));
                paths.push(AuthPath { seeded: cursor.seeded, address, index: cursor.leaf, path });
                (cursor.tree, cursor.leaf) = (cursor.tree >> self.h_prime, (cursor.tree % (1 << self.h_prime)) as u32);
            }
            nodes = compute_roots(&mut tweaker, &paths, nodes, self.h_prime);
        }
        nodes
    }

    /// `H_msg` of a signature whose lengths are right, longer than any parameter set needs.
    pub fn message_digest(signed: &Signed<'_>) -> [u8; 64] {
        let randomizer = &signed.signature[..16];
        let hash = |parts: &[&[u8]]| parts.iter().fold(Hasher::new(), Hasher::chain_update).finalize();
        let inner = hash(&[randomizer, signed.key, &signed.context_header(), signed.context, signed.message]);
        let mut digest = [0; 64];
        for (counter, half) in (0_u32..).zip(digest.chunks_mut(32)) {
            half.copy_from_slice(&hash(&[randomizer, &signed.key[..16], &inner, &counter.to_be_bytes()]));
        }
        digest
    }

    /// The message's digest, and the leaf of the hypertree that it picks.
    fn start<'a>(&self, signed: &Signed<'a>, seeded: State) -> (Cursor<'a>, [u8; 64]) {
        let (digest, unread) = (Self::message_digest(signed), &signed.signature.as_chunks().0[1..]);
        let mut rest = &digest[(self.k * self.a).div_ceil(8)..];
        let [tree, leaf] = [(self.d - 1) * self.h_prime, self.h_prime].map(|bits| {
            let bytes = rest.split_off(..bits.div_ceil(8)).expect("the digest is long enough");
            bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)) % (1 << bits)
        });
        (Cursor { seeded, unread, tree, leaf: leaf as u32 }, digest)
    }

    /// The FORS public key that each signature implies.
    fn fors_keys(&self, tweaker: &mut Tweaker, cursors: &mut [Cursor<'_>], digests: &[[u8; 64]]) -> Vec<Node> {
        let mut paths = Vec::with_capacity(self.k * cursors.len());
        for (cursor, digest) in cursors.iter_mut().zip(digests) {
            for tree in 0..self.k {
                let window = u32::from_be_bytes(digest[tree * self.a / 8..].as_chunks().0[0]);
                let index = (tree as u32) << self.a | window << (tree * self.a % 8) >> (32 - self.a);
                let (address, secret) = (cursor.address(0, Kind::ForsTree), cursor.read(1));
                tweaker.push(cursor.seeded, address.at(0, index), secret);
                paths.push(AuthPath { seeded: cursor.seeded, address, index, path: cursor.read(self.a) });
            }
        }
        let leaves = tweaker.finish();
        let roots = compute_roots(tweaker, &paths, leaves, self.a);
        for (cursor, roots) in cursors.iter().zip(roots.chunks(self.k)) {
            tweaker.push(cursor.seeded, cursor.address(0, Kind::ForsRoots), roots);
        }
        tweaker.finish()
    }
}

/// The roots that the paths lead to from these nodes.
fn compute_roots(tweaker: &mut Tweaker, paths: &[AuthPath<'_>], mut nodes: Vec<Node>, height: usize) -> Vec<Node> {
    for level in 0..height {
        for (AuthPath { seeded, address, index, path }, &node) in paths.iter().zip(&nodes) {
            let (node, sibling) = (u128::from_ne_bytes(node), u128::from_ne_bytes(path[level]));
            // The side is a coin toss, which a branch would lose half the time.
            let children = std::hint::select_unpredictable(index >> level & 1 == 0, [node, sibling], [sibling, node]);
            let children = children.map(u128::to_ne_bytes);
            tweaker.push(*seeded, address.at(level as u32 + 1, index >> (level + 1)), &children);
        }
        nodes = tweaker.finish();
    }
    nodes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ParameterSet;
    use crate::reference::KeyPair;

    /// The tests of whole checks run on this CPU's best path; this one takes those of a CPU without the SHA extensions.
    #[test]
    fn lanes_alone_verify_in_every_position() {
        let sample = KeyPair::new(ParameterSet::SlhDsa128f, [1; 32]).sign(b"context", b"message");
        let signed = sample.signed();
        for (backend, forged) in
            Backend::available().flat_map(|backend| (0..=GROUP).map(move |forged| (backend, forged)))
        {
            let mut batch = [signed; GROUP + 1];
            batch[forged].message = b"another";
            let verified = SlhDsa::SHA2_128F.verify_with(Sha256::in_lanes(backend), &batch);
            assert_eq!(verified, (0..=GROUP).map(|at| at != forged).collect::<Vec<_>>(), "{backend}");
        }
    }
}
