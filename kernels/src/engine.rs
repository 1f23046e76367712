//! The batched work that verdicts and streams are made of, whatever does it.

use crate::keccak::{Chain, Merkle, Path, Sponge, Walk};
use crate::ml_dsa::KeyCache;
use crate::{Backend, Digest, ParameterSet, Signed};

/// Something that does batches: a [`Backend`] on the CPU, or the CPU together with other devices.
pub trait Engine: Send + Sync {
    /// The CPU's backend, for what only the CPU does.
    fn cpu(&self) -> Backend;

    /// Does every walk.
    fn walk(&self, chain: Chain, walks: Vec<Walk<'_>>);

    /// SHA3-256 of `prefix` and then each message.
    fn sha3_256(&self, prefix: &[u8], messages: &[&[u8]]) -> Vec<Digest>;

    /// The root that each path leads to.
    fn climb(&self, merkle: Merkle, paths: &[Path<'_>]) -> Vec<Digest>;

    /// Every level above these leaves, up to the first that has one node.
    fn levels(&self, merkle: Merkle, leaves: &[Digest]) -> Vec<Vec<Digest>>;

    /// The root of the tree whose leaves are SHA3-256 of `leaf_prefix` and then each of these, of which there are some.
    fn root(&self, merkle: Merkle, leaf_prefix: &[u8], data: &[Digest]) -> Digest {
        let leaves = self.sha3_256(leaf_prefix, &Vec::from_iter(data.iter().map(Digest::as_slice)));
        self.levels(merkle, &leaves).last().unwrap_or(&leaves)[0]
    }

    /// Whether each signature verifies. A `false` always comes from the CPU.
    fn verify(&self, scheme: ParameterSet, keys: &KeyCache, batch: &[Signed<'_>]) -> Vec<bool>;

    /// How many results devices other than the CPU have given so far. If this grew during some hashing, a rejection
    /// that rests on that hashing must be confirmed on [`Self::cpu`].
    fn results_from_devices(&self) -> u64 {
        0
    }

    /// Says that the CPU found such a rejection false.
    fn report_contradiction(&self) {}

    /// How often devices have faulted so far. If this grew, what they gave just before is in doubt.
    fn faults(&self) -> u64 {
        0
    }

    /// The batches that suit a device other than the CPU, if one is ready.
    fn bulk(&self) -> Option<Bulk> {
        None
    }
}

/// The sizes of batch that suit a device.
#[derive(Clone, Copy, Debug)]
pub struct Bulk {
    /// The CPU is quicker with fewer.
    pub fewest_checks: usize,
    /// More would keep callers waiting.
    pub most_hashes: u64,
}

/// Large batches use every thread of the current rayon pool.
impl Engine for Backend {
    fn cpu(&self) -> Backend {
        *self
    }

    fn walk(&self, chain: Chain, walks: Vec<Walk<'_>>) {
        chain.walk(*self, walks);
    }

    fn sha3_256(&self, prefix: &[u8], messages: &[&[u8]]) -> Vec<Digest> {
        Sponge::SHA3_256.hash_after(*self, prefix, messages)
    }

    fn climb(&self, merkle: Merkle, paths: &[Path<'_>]) -> Vec<Digest> {
        merkle.climb(*self, paths)
    }

    fn levels(&self, merkle: Merkle, leaves: &[Digest]) -> Vec<Vec<Digest>> {
        let above = |level: &[Digest]| (level.len() > 1).then(|| merkle.parents(*self, level));
        std::iter::successors(above(leaves), |level| above(level)).collect()
    }

    fn verify(&self, scheme: ParameterSet, keys: &KeyCache, batch: &[Signed<'_>]) -> Vec<bool> {
        scheme.verify(*self, keys, batch)
    }
}
