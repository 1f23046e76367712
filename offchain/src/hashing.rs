//! The ledger's hashes, as the kernels take them, and whole trees of them.

use proofhouse_kernels::Engine;
use proofhouse_kernels::keccak::{Chain, Merkle};
use proofhouse_ledger::Digest;
use proofhouse_ledger::rules::chain::STEP;
use proofhouse_ledger::tree::{EMPTY_ROOT, LEAF, NODE};

pub const CHAIN: Chain = Chain { prefix: STEP.prefix() };
pub const MERKLE: Merkle = Merkle { prefix: NODE.prefix() };

/// The hash of each leaf of a tree.
pub fn leaf_hashes(engine: &dyn Engine, leaves: &[&[u8]]) -> Vec<Digest> {
    engine.sha3_256(&LEAF.message(&[]), leaves)
}

/// A whole tree in memory.
#[derive(Clone, Debug)]
pub struct Tree {
    /// The leaves' hashes first, the root last.
    levels: Vec<Vec<Digest>>,
}

impl Tree {
    /// The tree over leaves that are already hashed.
    pub fn new(engine: &dyn Engine, leaves: Vec<Digest>) -> Self {
        let mut levels = engine.levels(MERKLE, &leaves);
        levels.insert(0, leaves);
        Self { levels }
    }

    pub fn root(&self) -> Digest {
        self.levels.last().and_then(|top| top.first()).copied().unwrap_or(*EMPTY_ROOT)
    }

    /// The siblings of leaf `index`, leaf upward.
    pub fn path(&self, index: usize) -> Vec<Digest> {
        self.levels.iter().enumerate().filter_map(|(level, nodes)| nodes.get(index >> level ^ 1)).copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use proofhouse_kernels::Backend;
    use proofhouse_ledger::tree::{PathBits, root};

    use super::*;

    #[test]
    fn every_path_of_every_small_tree_leads_to_the_ledgers_root() {
        for size in 0..=35 {
            let leaves: Vec<_> = (0..size).map(|index| LEAF.hash(&[&[index]])).collect();
            let tree = Tree::new(&Backend::detect(), leaves.clone());
            assert_eq!(tree.root(), root(&leaves));
            for (index, &leaf) in leaves.iter().enumerate() {
                let bits = PathBits::new(index as u64, size.into()).unwrap();
                assert_eq!(bits.ancestors(leaf, &tree.path(index)).last().unwrap_or(leaf), tree.root());
            }
        }
    }
}
