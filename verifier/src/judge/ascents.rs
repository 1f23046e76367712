//! The batched form of the checks on trees.

use proofhouse_kernels::keccak::{Merkle, Path};
use rayon::prelude::*;

use crate::ascent::{Ascent, Evidence, Start, TreeCheck, Way};
use crate::hash::hash_all;
use crate::tree::{LEAF, MERKLE, Side};
use crate::{Digest, Engine, Rejection, Verdict};

const STATE_MERKLE: Merkle = Merkle { prefix: *b"\x00\x0dsion/smt/node" };

/// The most siblings in a [`Path`].
const STAGE: usize = 64;

pub(super) struct Task<'a> {
    pub check: &'a dyn TreeCheck,
    pub verdict: &'a mut Option<Verdict>,
}

type Climb<'a> = (Ascent, Evidence<'a>);

/// Gives every task its verdict.
pub(super) fn judge(engine: &dyn Engine, tasks: Vec<Task<'_>>) {
    let (from_devices, checks): (_, Vec<_>) =
        (engine.results_from_devices(), tasks.iter().map(|task| task.check).collect());
    let mut rulings = rule(engine, &checks);
    // A device cannot hit the right root by accident, but it can miss it.
    if engine.results_from_devices() != from_devices {
        let rejected = checks.iter().zip(&mut rulings).filter(|(_, ruling)| ruling.is_err());
        let (checks, doubted): (Vec<_>, Vec<_>) = rejected.unzip();
        for (doubted, ruling) in doubted.into_iter().zip(rule(&engine.cpu(), &checks)) {
            if ruling.is_ok() {
                engine.report_contradiction();
            }
            *doubted = ruling;
        }
    }
    tasks.into_iter().zip(rulings).for_each(|(task, ruling)| *task.verdict = Some(ruling.into()));
}

fn rule(engine: &dyn Engine, checks: &[&dyn TreeCheck]) -> Vec<Result<(), Rejection>> {
    if checks.is_empty() {
        return Vec::new();
    }
    let by_check: Vec<_> = checks.par_iter().with_min_len(256).map(|check| check.climbs()).collect();
    let climbs: Vec<_> = by_check.iter().flatten().flatten().collect();
    let mut nodes = bottoms(engine, &climbs);
    let mut old_tops = old_tops(engine, &climbs, &nodes).into_iter();
    climb(engine, MERKLE, &climbs, &mut nodes, |way| matches!(way, Way::List { .. }));
    climb(engine, STATE_MERKLE, &climbs, &mut nodes, |way| matches!(way, Way::State { .. }));
    climb_cohorts(engine, &climbs, &mut nodes);

    let conclude = |((ascent, _), top): (&Climb<'_>, Digest)| {
        ascent.conclude(top, ascent.way.old_way().and_then(|_| old_tops.next()))
    };
    let mut rulings = climbs.into_iter().zip(nodes).map(conclude);
    let mut of_next = |count: usize| rulings.by_ref().take(count).fold(Ok(()), Result::and);
    by_check.iter().map(|climbs| of_next(climbs.as_ref().map_err(Clone::clone)?.len())).collect()
}

fn bottoms(engine: &dyn Engine, climbs: &[&Climb<'_>]) -> Vec<Digest> {
    let (mut leaves, mut messages) = (Vec::new(), Vec::new());
    for (ascent, evidence) in climbs {
        match &ascent.start {
            Start::HiddenLeaf(_) => leaves.push(evidence.start),
            Start::Message(message) => messages.push(message),
            Start::Node(_) | Start::HiddenNode => {}
        }
    }
    let (mut leaves, mut messages) =
        (LEAF.hash_all(engine, &leaves).into_iter(), hash_all(engine, &messages).into_iter());
    let bottom = |(ascent, evidence): &&Climb<'_>| match ascent.start {
        Start::HiddenLeaf(_) => leaves.next(),
        Start::Message(_) => messages.next(),
        Start::Node(_) | Start::HiddenNode => ascent.bottom(evidence).ok(),
    };
    climbs.iter().filter_map(bottom).collect()
}

/// For each climb that has an old way, its top.
fn old_tops(engine: &dyn Engine, climbs: &[&Climb<'_>], bottoms: &[Digest]) -> Vec<Digest> {
    let lefts = climbs.iter().zip(bottoms).filter_map(|((ascent, evidence), &leaf)| {
        Some((leaf, ascent.way.old_way()?.1.map(|level| evidence.siblings[level]).collect()))
    });
    let lefts: Vec<(Digest, Vec<Digest>)> = lefts.collect();
    let paths = lefts.iter().map(|(leaf, siblings)| Path { leaf: *leaf, rights: u64::MAX, siblings });
    engine.climb(MERKLE, &paths.collect::<Vec<_>>())
}

/// Takes the nodes of the climbs in one kind of tree up to their tops.
fn climb(engine: &dyn Engine, merkle: Merkle, climbs: &[&Climb<'_>], nodes: &mut [Digest], is_of_it: fn(&Way) -> bool) {
    let mut climbing: Vec<_> = climbs.iter().zip(nodes).filter(|((ascent, _), _)| is_of_it(&ascent.way)).collect();
    for first in (0..).step_by(STAGE) {
        climbing.retain(|((ascent, _), _)| first < ascent.way.depth());
        if climbing.is_empty() {
            return;
        }
        let paths = climbing.iter().map(|((ascent, evidence), node)| {
            let siblings = &evidence.siblings[first..ascent.way.depth().min(first + STAGE)];
            let right = |level| u64::from(ascent.way.side(first + level) == Side::Right) << level;
            Path { leaf: **node, rights: (0..siblings.len()).map(right).sum(), siblings }
        });
        let tops = engine.climb(merkle, &paths.collect::<Vec<_>>());
        climbing.iter_mut().zip(tops).for_each(|((_, node), top)| **node = top);
    }
}

/// A cohort's node is two blocks, which no kernel for paths takes. So all climb together, a level at a time.
fn climb_cohorts(engine: &dyn Engine, climbs: &[&Climb<'_>], nodes: &mut [Digest]) {
    let mut climbing: Vec<_> = climbs.iter().zip(nodes).collect();
    for level in 0.. {
        climbing.retain(|((ascent, _), _)| matches!(ascent.way, Way::Cohort { .. }) && level < ascent.way.depth());
        if climbing.is_empty() {
            return;
        }
        let messages = climbing
            .iter()
            .map(|((ascent, evidence), node)| ascent.way.message(level, node, &evidence.siblings[level]));
        let parents = hash_all(engine, &messages.collect::<Vec<_>>());
        climbing.iter_mut().zip(parents).for_each(|((_, node), parent)| **node = parent);
    }
}
