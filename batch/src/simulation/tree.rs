//! One large job on workers that have nothing else to do.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use proofhouse_prover::{Assembly, Piece, Tree, piece_bytes};

use crate::schedule::{Costs, Work};

/// How a job's tree of proofs goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TreeRun {
    /// Its leaves.
    pub leaves: usize,
    /// From the start of the first leaf to the end of the seal.
    pub seconds: f64,
    /// The bytes of pieces that travel: each goes to the server, and on to the worker of its parent.
    pub piece_bytes: u64,
}

/// Gives each piece to a free worker as soon as it can start, as the scheduler does when it has no other job.
pub fn run_tree(work: Work, costs: Costs, workers: usize) -> TreeRun {
    let tree = Tree(work.leaves());
    let seconds = |piece: Piece| match piece.level {
        0 => costs.seconds(work.times(1.0 / tree.0 as f64)),
        _ => costs.seconds(Work::of_nodes(tree.children(piece).count())),
    };
    let (mut assembly, mut running, mut now) = (Assembly::new(tree), BinaryHeap::new(), 0.0_f64);
    loop {
        while running.len() < workers.max(1)
            && let Some((piece, _)) = assembly.take()
        {
            // Non-negative floats sort in the same order as their bits.
            running.push(Reverse(((now + seconds(piece)).to_bits(), piece)));
        }
        let Some(Reverse((end, piece))) = running.pop() else { break };
        now = f64::from_bits(end);
        assembly.finish(piece, ());
    }
    let piece_bytes = tree.pieces().filter(|&piece| piece != tree.top()).map(|piece| 2 * piece_bytes(piece)).sum();
    TreeRun { leaves: tree.0, seconds: now, piece_bytes }
}

/// The fewest workers that finish within `seconds`, if any number does.
pub fn workers_for(work: Work, costs: Costs, seconds: f64) -> Option<usize> {
    let counts = Vec::from_iter(1..=work.leaves());
    counts.get(counts.partition_point(|&workers| run_tree(work, costs, workers).seconds > seconds)).copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schedule::{Cost, Kind};

    #[test]
    fn latency_follows_the_levels_and_workers_the_deadline() {
        // Every piece takes a second.
        let costs = Costs([Cost { fixed: 1.0, per_hash: 0.0 }; 4]);
        let work = (1..).map(|count| Work::of(Kind::Chains, count << 16)).find(|work| work.leaves() == 16).unwrap();
        assert_eq!([1, 4, 16].map(|workers| run_tree(work, costs, workers).seconds), [21.0, 7.0, 3.0]);
        assert_eq!([2.9, 3.0, 21.0].map(|seconds| workers_for(work, costs, seconds)), [None, Some(16), Some(1)]);
    }
}
