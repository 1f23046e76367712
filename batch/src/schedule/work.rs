//! The amount of work in a proof, and what that work costs.

use std::ops::Add;

use serde::{Deserialize, Serialize};

/// Work whose hashes all take about the same time to prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Chains and settlements.
    Chains,
    /// Storage and the other Merkle paths.
    Trees,
    /// Signatures, authorizations and batches. ML-DSA's arithmetic is converted to an equivalent number of hashes.
    Signatures,
    /// The nodes above the leaves. Their unit is not a hash, but one child.
    Nodes,
}

pub(super) const KINDS: usize = 4;

/// About how much of each kind fills a leaf.
const IN_A_LEAF: [f64; KINDS] = [1.0e6, 0.9e6, 0.35e6, f64::INFINITY];

/// Hashes, for each [`Kind`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work(pub(super) [f64; KINDS]);

impl Work {
    /// Hashes of one kind.
    pub fn of(kind: Kind, hashes: u64) -> Self {
        let mut work = Self::default();
        work.0[kind as usize] = hashes as f64;
        work
    }

    /// The number of hashes of one kind.
    pub fn hashes(&self, kind: Kind) -> u64 {
        self.0[kind as usize] as u64
    }

    /// About how many leaves it is cut into.
    pub fn leaves(&self) -> usize {
        (self.0.iter().zip(IN_A_LEAF).map(|(hashes, most)| hashes / most).sum::<f64>().ceil() as usize).max(1)
    }

    /// The nodes of a tree that have this many children in all.
    pub(crate) fn of_nodes(children: usize) -> Self {
        Self::of(Kind::Nodes, children as u64)
    }

    pub(crate) fn times(self, factor: f64) -> Self {
        Self(self.0.map(|hashes| hashes * factor))
    }
}

impl Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|kind| self.0[kind] + other.0[kind]))
    }
}

/// What is left of a job of several pieces, besides the piece that its request is for.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Later {
    /// Work that all the workers can share.
    pub work: Work,
    /// The levels of nodes, each of which waits for the one below.
    pub levels: u32,
}

/// The seconds that one worker needs for one kind of work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    /// For a piece, whatever its size.
    pub fixed: f64,
    /// For each hash.
    pub per_hash: f64,
}

/// A [`Cost`] for each [`Kind`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Costs(pub [Cost; KINDS]);

impl Costs {
    /// One AVX-512 core. Every forecast starts here, and is corrected by a worker's first bundles.
    pub const CORE: Self = Self([
        Cost { fixed: 0.02, per_hash: 9e-6 },
        Cost { fixed: 0.02, per_hash: 11e-6 },
        Cost { fixed: 0.1, per_hash: 11e-6 },
        Cost { fixed: 0.12, per_hash: 0.08 },
    ]);

    /// The same fixed costs, with hashes `factor` times as fast.
    pub fn quicker(self, factor: f64) -> Self {
        Self(self.0.map(|cost| Cost { per_hash: cost.per_hash / factor, ..cost }))
    }

    /// The costs of a core that takes `factor` times as long over everything.
    pub(crate) fn slower(self, factor: f64) -> Self {
        Self(self.0.map(|cost| Cost { fixed: cost.fixed * factor, per_hash: cost.per_hash * factor }))
    }

    /// Whether forecasts can start from them.
    pub(crate) fn are_plausible(&self) -> bool {
        self.0.iter().flat_map(|cost| [cost.fixed, cost.per_hash]).all(|seconds| (1e-12..1e4).contains(&seconds))
    }

    /// The time of one piece.
    pub fn seconds(&self, work: Work) -> f64 {
        let fixed = (0..KINDS).map(|kind| if work.0[kind] > 0.0 { self.0[kind].fixed } else { 0.0 });
        fixed.fold(0.0, f64::max) + self.marginal(work)
    }

    /// The time that this work adds to an existing bundle.
    pub(crate) fn marginal(&self, work: Work) -> f64 {
        (0..KINDS).map(|kind| self.0[kind].per_hash * work.0[kind]).sum()
    }
}
