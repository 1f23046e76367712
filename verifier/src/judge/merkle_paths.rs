//! The batched form of the checks on trees.

use proofhouse_kernels::keccak::{Merkle, Path};
use proofhouse_kernels::{Engine, parallel};
use proofhouse_ledger::tree::{LEAF, Side};
use proofhouse_ledger::{Digest, MerklePath, PathEvidence, PathStart, Rejection, STATE_NODE, TreeCheck, TreeKind};

use super::hashing::{LIST_MERKLE, hash_all};

const STATE_MERKLE: Merkle = Merkle { prefix: STATE_NODE.prefix() };

/// The most siblings in a [`Path`].
const STAGE: usize = 64;

type WithEvidence<'a> = (MerklePath, PathEvidence<'a>);

pub(super) fn rule(engine: &dyn Engine, checks: &[&dyn TreeCheck]) -> Vec<Result<(), Rejection>> {
    let by_check =
        parallel::map_chunks(checks, 256, |checks| checks.iter().map(|check| check.paths_with_evidence()).collect());
    let paths: Vec<_> = by_check.iter().flatten().flatten().collect();
    let mut nodes = bottoms(engine, &paths);
    let mut old_tops = old_tops(engine, &paths, &nodes).into_iter();
    climb(engine, LIST_MERKLE, &paths, &mut nodes, |tree| matches!(tree, TreeKind::List { .. }));
    climb(engine, STATE_MERKLE, &paths, &mut nodes, |tree| matches!(tree, TreeKind::State { .. }));
    climb_cohorts(engine, &paths, &mut nodes);

    let conclude = |((path, _), top): (&WithEvidence<'_>, Digest)| {
        path.conclude(top, path.tree.old_tree().and_then(|_| old_tops.next()))
    };
    let mut rulings = paths.into_iter().zip(nodes).map(conclude);
    let mut of_next = |count: usize| rulings.by_ref().take(count).fold(Ok(()), Result::and);
    by_check.iter().map(|paths| of_next(paths.as_ref().map_err(Clone::clone)?.len())).collect()
}

fn bottoms(engine: &dyn Engine, paths: &[&WithEvidence<'_>]) -> Vec<Digest> {
    let (mut leaves, mut messages) = (Vec::new(), Vec::new());
    for (path, evidence) in paths {
        match &path.start {
            PathStart::HiddenLeaf(_) => leaves.push(evidence.start),
            PathStart::Message(message) => messages.push(message),
            PathStart::Node(_) | PathStart::HiddenNode => {}
        }
    }
    let mut leaves = engine.sha3_256(&LEAF.message(&[]), &leaves).into_iter();
    let mut messages = hash_all(engine, &messages).into_iter();
    let bottom = |(path, evidence): &&WithEvidence<'_>| match path.start {
        PathStart::HiddenLeaf(_) => leaves.next(),
        PathStart::Message(_) => messages.next(),
        PathStart::Node(_) | PathStart::HiddenNode => path.bottom(evidence).ok(),
    };
    paths.iter().filter_map(bottom).collect()
}

/// For each path that also leads to an old root, what it reaches there.
fn old_tops(engine: &dyn Engine, paths: &[&WithEvidence<'_>], bottoms: &[Digest]) -> Vec<Digest> {
    let lefts = paths.iter().zip(bottoms).filter_map(|((path, evidence), &leaf)| {
        Some((leaf, path.tree.old_tree()?.1.map(|level| evidence.siblings[level]).collect()))
    });
    let lefts: Vec<(Digest, Vec<Digest>)> = lefts.collect();
    let paths = lefts.iter().map(|(leaf, siblings)| Path { leaf: *leaf, rights: u64::MAX, siblings });
    engine.climb(LIST_MERKLE, &paths.collect::<Vec<_>>())
}

/// Takes the nodes of the paths in one kind of tree up to their tops.
fn climb(
    engine: &dyn Engine,
    merkle: Merkle,
    paths: &[&WithEvidence<'_>],
    nodes: &mut [Digest],
    is_of_it: fn(&TreeKind) -> bool,
) {
    let mut climbing: Vec<_> = paths.iter().zip(nodes).filter(|((path, _), _)| is_of_it(&path.tree)).collect();
    for first in (0..).step_by(STAGE) {
        climbing.retain(|((path, _), _)| first < path.tree.depth());
        if climbing.is_empty() {
            return;
        }
        let paths = climbing.iter().map(|((path, evidence), node)| {
            let siblings = &evidence.siblings[first..path.tree.depth().min(first + STAGE)];
            let right = |level| u64::from(path.tree.side(first + level) == Side::Right) << level;
            Path { leaf: **node, rights: (0..siblings.len()).map(right).sum(), siblings }
        });
        let tops = engine.climb(merkle, &paths.collect::<Vec<_>>());
        climbing.iter_mut().zip(tops).for_each(|((_, node), top)| **node = top);
    }
}

/// A cohort's node is two blocks, which no kernel for paths takes. So all climb together, a level at a time.
fn climb_cohorts(engine: &dyn Engine, paths: &[&WithEvidence<'_>], nodes: &mut [Digest]) {
    let mut climbing: Vec<_> = paths.iter().zip(nodes).collect();
    for level in 0.. {
        climbing.retain(|((path, _), _)| matches!(path.tree, TreeKind::Cohort { .. }) && level < path.tree.depth());
        if climbing.is_empty() {
            return;
        }
        let messages =
            climbing.iter().map(|((path, evidence), node)| path.tree.message(level, node, &evidence.siblings[level]));
        let parents = hash_all(engine, &messages.collect::<Vec<_>>());
        climbing.iter_mut().zip(parents).for_each(|((_, node), parent)| **node = parent);
    }
}
