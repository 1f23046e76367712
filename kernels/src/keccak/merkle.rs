//! Merkle trees and paths whose nodes are `SHA3-256(prefix ‖ left ‖ right)`.

use super::short::{PREFIX, hash_words};
use super::{PERMUTATIONS_PER_TASK, Sponge};
use crate::{Backend, Digest, parallel};

/// The hash of a tree's inner nodes.
#[derive(Clone, Copy, Debug)]
pub struct Merkle {
    /// What every node hashes ahead of its children.
    pub prefix: [u8; PREFIX],
}

/// A node, and the way up from it.
#[derive(Clone, Copy, Debug)]
pub struct Path<'a> {
    /// Where the path starts.
    pub leaf: Digest,
    /// Bit `l` is set where the node `l` levels up is a right child.
    pub rights: u64,
    /// At most 64, leaf upward.
    pub siblings: &'a [Digest],
}

impl Merkle {
    fn message(self, left: &Digest, right: &Digest) -> [u8; PREFIX + 64] {
        let mut message = [0; PREFIX + 64];
        message[..PREFIX].copy_from_slice(&self.prefix);
        message[PREFIX..][..32].copy_from_slice(left);
        message[PREFIX + 32..].copy_from_slice(right);
        message
    }

    /// The level above. A last node with no sibling moves up unhashed, which gives the shape of RFC 9162.
    pub fn parents(self, backend: Backend, level: &[Digest]) -> Vec<Digest> {
        let (pairs, odd) = level.as_chunks();
        let (mut parents, task) = (vec![[0; 32]; pairs.len()], PERMUTATIONS_PER_TASK as usize);
        parallel::map(parents.chunks_mut(task).zip(pairs.chunks(task)), |(parents, pairs)| {
            self.hash_pairs(backend, parents, |index| pairs[index].each_ref());
        });
        parents.extend(odd);
        parents
    }

    /// Sets each parent from its left and right children, on this thread.
    pub fn hash_pairs<'a>(self, backend: Backend, parents: &mut [Digest], children: impl Fn(usize) -> [&'a Digest; 2]) {
        hash_words(backend, self.prefix, parents, |index| -> [u64; 8] {
            let halves = children(index).map(|child| child.as_chunks::<8>().0);
            std::array::from_fn(|word| u64::from_le_bytes(halves[word / 4][word % 4]))
        });
    }

    /// The root that each path leads to. All climb together, a level at a time.
    pub fn climb(self, backend: Backend, paths: &[Path<'_>]) -> Vec<Digest> {
        let mut nodes: Vec<_> = paths.iter().map(|path| path.leaf).collect();
        let mut climbing: Vec<_> = paths.iter().zip(&mut nodes).collect();
        for level in 0.. {
            climbing.retain(|(path, _)| level < path.siblings.len());
            if climbing.is_empty() {
                break;
            }
            let message = |(path, node): &(&Path<'_>, &mut Digest)| match path.rights >> level & 1 {
                0 => self.message(node, &path.siblings[level]),
                _ => self.message(&path.siblings[level], node),
            };
            let parents = Sponge::SHA3_256.hash_many(backend, &climbing.iter().map(message).collect::<Vec<_>>());
            climbing.iter_mut().zip(parents).for_each(|((_, node), parent)| **node = parent);
        }
        nodes
    }
}
