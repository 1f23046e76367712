//! Valid checks, each distinct, made by the plain rules.

use proofhouse_ledger::checkpoint_leaf;
use proofhouse_ledger::rules::chain::{ChainClaim, walk};
use proofhouse_ledger::rules::settlement::{SettlementCheck, SettlementClaim, Stream};
use proofhouse_ledger::tree::PathBits;
use proofhouse_ledger::{Check, Digest};
use rand::prelude::*;

/// A source of checks that depend only on a seed.
pub struct Workload(pub StdRng);

impl Workload {
    /// The same seed gives the same checks.
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    /// A chain of this many steps.
    pub fn chain(&mut self, steps: u64) -> Check {
        let value = self.0.random();
        Check::Chain(ChainClaim { head: walk(value, steps), value, steps })
    }

    /// A settlement that walks this many steps to its stream's head.
    pub fn walk(&mut self, steps: u64) -> Check {
        let mut claim = self.settlement(1 << 20, 0, steps);
        claim.stream.head = walk(claim.value, steps);
        Check::Settlement(SettlementCheck::new(claim, Vec::new()).expect("a walk has no path"))
    }

    /// A settlement that jumps. Only the part of the stream that it reads is real.
    pub fn jump(&mut self, length: u64, spacing: u64, position: u64) -> Check {
        let mut claim = self.settlement(length, spacing, position);
        let index = position / spacing;
        let bits = PathBits::new(index, length / spacing + 1).expect("the position is within the stream");
        let path: Vec<Digest> = (0..bits.depth()).map(|_| self.0.random()).collect();
        let leaf = checkpoint_leaf(index, &walk(claim.value, position % spacing));
        claim.stream.checkpoints = bits.root(leaf, &path);
        claim.checkpoint = Some(index);
        Check::Settlement(SettlementCheck::new(claim, path).expect("a jump may have a path"))
    }

    /// A jump in a stream of 2²⁰ payments with a checkpoint every 1,024. It takes `steps + 12` hashes: 524 on average.
    pub fn typical_jump(&mut self, steps: u64) -> Check {
        let checkpoint = self.0.random_range(1..1024);
        self.jump(1 << 20, 1024, 1024 * checkpoint + steps)
    }

    /// A chain, a walk or a jump of at most this many steps, in a tree of any small shape.
    pub fn any(&mut self, most_steps: u64) -> Check {
        let steps = self.0.random_range(0..=most_steps);
        let spacing = self.0.random_range(1..=most_steps);
        let length = spacing * self.0.random_range(1..40) + steps % spacing;
        let position = self.0.random_range(1..=length);
        match self.0.random_range(0..4) {
            0 => self.chain(steps),
            1 => self.walk(steps.max(1)),
            _ => self.jump(length, spacing, position),
        }
    }

    fn settlement(&mut self, length: u64, spacing: u64, position: u64) -> SettlementClaim {
        let unit = self.0.random_range(1..1000);
        let head = self.0.random();
        let checkpoints = Digest::default();
        let stream =
            Stream { unit, length, position: 0, head, escrow: unit * u128::from(position), spacing, checkpoints };
        SettlementClaim { stream_id: self.0.random(), stream, position, value: self.0.random(), checkpoint: None }
    }
}
