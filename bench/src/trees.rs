//! Valid checks on trees. Only the part of a tree that a check reads is real.

use std::collections::BTreeMap;

use proofhouse_ledger::hash::sha3_256;
use proofhouse_ledger::rules::cohort::{CohortCheck, CohortClaim, Member, SumNode, Sums};
use proofhouse_ledger::rules::inclusion::{InclusionCheck, InclusionClaim};
use proofhouse_ledger::rules::log::{LogCheck, LogClaim};
use proofhouse_ledger::rules::state::{Entry, StateCheck, StateClaim};
use proofhouse_ledger::rules::storage::{LEAF_BYTES, Leaf, StorageCheck, StorageClaim};
use proofhouse_ledger::tree::{EMPTY_ROOT, LEAF, NODE};
use proofhouse_ledger::{COHORT_NODE, STATE_NODE};
use proofhouse_ledger::{Check, Digest};
use rand::prelude::*;

use crate::Workload;

/// A tree of RFC 9162 by the RFC's own recursions. A subtree with no given leaf gets a stand-in hash.
struct Sparse(BTreeMap<u64, Digest>);

/// The leaves in the left subtree.
fn split(size: u64) -> u64 {
    1 << (size - 1).ilog2()
}

impl Sparse {
    fn root(&self, start: u64, end: u64) -> Digest {
        match self.0.range(start..end).next() {
            None => sha3_256([start, end].map(u64::to_le_bytes).as_flattened()),
            Some((_, &leaf)) if end - start == 1 => leaf,
            Some(_) => {
                let middle = start + split(end - start);
                NODE.hash(&[&self.root(start, middle), &self.root(middle, end)])
            }
        }
    }

    /// The siblings from the top down to the first subtree on the way to `leaf` that is `done`, leaf upward, and that subtree.
    fn descend(&self, size: u64, leaf: u64, done: impl Fn(u64, u64) -> bool) -> (Vec<Digest>, u64, u64) {
        let mut start = 0;
        let mut end = size;
        let mut path = Vec::new();
        while !done(start, end) {
            let middle = start + split(end - start);
            path.insert(0, if leaf < middle { self.root(middle, end) } else { self.root(start, middle) });
            (start, end) = if leaf < middle { (start, middle) } else { (middle, end) };
        }
        (path, start, end)
    }

    fn path(&self, size: u64, leaf: u64) -> Vec<Digest> {
        self.descend(size, leaf, |start, end| end - start == 1).0
    }
}

impl Workload {
    pub(crate) fn bytes(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.0.fill_bytes(&mut bytes);
        bytes
    }

    /// A round of a deal of `size` leaves, of which those challenged have this many bytes.
    pub fn storage(&mut self, size: u64, challenges: u8, leaf_bytes: usize) -> Check {
        let (deal_id, beacon, round) = self.0.random();
        let mut claim = StorageClaim { deal_id, root: Digest::default(), size, challenges, round, beacon };
        let challenged: Vec<_> = claim.challenged().expect("the ledger could hold the deal").collect();
        let data: BTreeMap<_, _> = challenged.iter().map(|&index| (index, self.bytes(leaf_bytes))).collect();
        let tree = Sparse(data.iter().map(|(&index, data)| (index, LEAF.hash(&[data]))).collect());
        claim.root = tree.root(0, size);
        let leaves =
            challenged.into_iter().map(|index| Leaf { data: data[&index].clone(), path: tree.path(size, index) });
        Check::Storage(StorageCheck { claim, leaves: leaves.collect() })
    }

    /// A round of four challenges on a deal of 1 GiB: 18 KB.
    pub fn typical_deal(&mut self) -> Check {
        self.storage(1 << 18, 4, LEAF_BYTES)
    }

    /// A leaf of this many bytes, anywhere in a tree of this size.
    pub fn inclusion(&mut self, size: u64, bytes: usize) -> Check {
        let index = self.0.random_range(0..size);
        let data = self.bytes(bytes);
        let tree = Sparse([(index, LEAF.hash(&[&data]))].into());
        let claim = InclusionClaim { root: tree.root(0, size), size, index, data };
        Check::Inclusion(InclusionCheck { claim, path: tree.path(size, index) })
    }

    /// A log that has grown from one size to the other.
    pub fn log(&mut self, old_size: u64, new_size: u64) -> Check {
        let tree = Sparse([(old_size.saturating_sub(1), self.0.random())].into());
        let [old_root, new_root] =
            [old_size, new_size].map(|size| if size == 0 { *EMPTY_ROOT } else { tree.root(0, size) });
        let mut path = Vec::new();
        if (1..new_size).contains(&old_size) {
            let (siblings, start, end) = tree.descend(new_size, old_size - 1, |_, end| end == old_size);
            path.extend((start > 0).then(|| tree.root(start, end)).into_iter().chain(siblings));
        }
        Check::Log(LogCheck { claim: LogClaim { old_size, old_root, new_size, new_root }, path })
    }

    /// Any member of a cohort of this many.
    pub fn cohort(&mut self, count: u32) -> Check {
        let mut sums = || Sums { burst: self.0.random::<u128>() >> 5, rate: self.0.random::<u128>() >> 5 };
        let (own, others): (_, Vec<_>) = (sums(), (0..count.next_power_of_two().ilog2()).map(|_| sums()).collect());
        let index = self.0.random_range(0..count);
        let account = self.0.random::<bool>().then(|| self.0.random());
        let member = Member { account, card: self.0.random(), budget: self.0.random(), sums: own };
        let path: Vec<_> = others.into_iter().map(|sums| SumNode { hash: self.0.random(), sums }).collect();
        let parent = |node: SumNode, (level, &sibling): (usize, &SumNode)| {
            let [left, right] = if index >> level & 1 == 0 { [node, sibling] } else { [sibling, node] };
            let hash = COHORT_NODE.hash(&[&left.hash, &left.sums.to_bytes(), &right.hash, &right.sums.to_bytes()]);
            SumNode {
                hash,
                sums: Sums { burst: left.sums.burst + right.sums.burst, rate: left.sums.rate + right.sums.rate },
            }
        };
        let root = path.iter().enumerate().fold(SumNode { hash: sha3_256(&member.message()), sums: own }, parent);
        Check::Cohort(CohortCheck { claim: CohortClaim { root, count, index, member }, path })
    }

    /// A key at this depth of the state. If it is not `present`, its path ends in nothing or in another key.
    pub fn state(&mut self, depth: usize, present: bool) -> Check {
        let (key, value): (Digest, _) = self.0.random();
        let mut other = key;
        other[31] ^= u8::from(!present);
        let terminal = (present || (depth < 256 && self.0.random())).then_some(Entry { key: other, value });
        let siblings: Vec<Digest> = (0..depth).map(|_| self.0.random()).collect();
        let parent = |node: Digest, (at, sibling): (usize, &Digest)| match key[at / 8] << (at % 8) & 0x80 {
            0 => STATE_NODE.hash(&[&node, sibling]),
            _ => STATE_NODE.hash(&[sibling, &node]),
        };
        let bottom = terminal.map_or(Digest::default(), |entry| sha3_256(&entry.message()));
        let root = siblings.iter().enumerate().rfold(bottom, parent);
        Check::State(StateCheck {
            claim: StateClaim { root, key, value: present.then_some(value) },
            siblings,
            terminal,
        })
    }

    /// A check on any kind of tree, of any small shape.
    pub fn any_tree(&mut self) -> Check {
        let size = self.0.random_range(1..70);
        let bytes = self.0.random_range(0..600);
        let smaller = self.0.random_range(0..=size);
        let heads = self.0.random();
        match self.0.random_range(0..5) {
            0 => self.storage(size, 1 + smaller as u8 % 3, bytes),
            1 => self.inclusion(size, bytes),
            2 => self.log(smaller, size),
            3 => self.cohort(size as u32),
            _ => self.state(smaller as usize, heads),
        }
    }
}
