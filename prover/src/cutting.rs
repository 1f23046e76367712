//! Cutting a job into leaves: each is filled in turn, until one more task would pass its shape or its memory.

use std::collections::HashMap;

use proofhouse_kernels::keccak::Walk;
use proofhouse_kernels::{Backend, Signed};
use proofhouse_ledger::{Check, Claim, Digest};
use proofhouse_protocol::chips::ChipKind;
use proofhouse_protocol::chips::ml_dsa::SIGNATURES_PER_KEY;
use proofhouse_protocol::chips::walks::STRIDE;
use proofhouse_protocol::scheme::{ProvedScheme, SlhDsaSet};
use proofhouse_protocol::statement::{GROUP_CLAIMS, Goal, Statement, link, posts_of};
use rayon::prelude::*;

use crate::ProveError;
use crate::leaf::{Carry, Leaf, Remainder};
use crate::load::Load;
use crate::records::CHAIN;
use crate::task::{Evidence, Task, tasks_of};

/// The checks whose tasks are in memory at a time: whole groups, and enough to share among threads.
const CHECKS_AT_ONCE: usize = 256 * GROUP_CLAIMS;
/// What a leaf under a node takes however little it holds: its full commitment, every chip's wiring, and its merge.
const EMPTY_LEAF_SECONDS: f64 = 0.5;

/// The leaves so far, and the one being filled.
struct Cutter<'a> {
    backend: Backend,
    statement: &'a Statement,
    count: usize,
    memory: u64,
    leaves: Vec<Leaf>,
    start: Carry,
    load: Load,
    /// How many of the leaf's signatures each ML-DSA key has.
    keys: HashMap<&'a [u8], usize>,
}

/// A task, with its place and with its SLH-DSA signature's steps along chains.
struct Placed<'a> {
    place: (usize, usize),
    task: Task<'a>,
    chain_steps: usize,
}

/// The leaves for some checks, each of which takes at most `memory`.
pub(crate) fn cut<'a>(
    backend: Backend,
    (checks, claims): (&[&'a Check], &'a [Claim]),
    statement: &'a Statement,
    memory: u64,
) -> Result<Vec<Leaf>, ProveError> {
    let start = Carry { next: (0, 0), walk: None, group_rest: None, later_groups: statement.list(0) };
    let (count, leaves, keys) = (checks.len(), Vec::new(), HashMap::new());
    let mut cutter = Cutter { backend, statement, count, memory, leaves, start, load: empty_leaf(), keys };
    for first in (0..count).step_by(CHECKS_AT_ONCE) {
        let own = (first..count.min(first + CHECKS_AT_ONCE)).into_par_iter().map(|index| {
            let tasks = tasks_of(index, checks[index], &claims[index])?.into_iter().enumerate();
            Ok(tasks.map(move |(goal, task)| Placed { place: (index, goal), task, chain_steps: 0 }))
        });
        let own = Vec::from_par_iter(own).into_iter().collect::<Result<Vec<_>, ProveError>>()?;
        let mut tasks = Vec::from_iter(own.into_iter().flatten());
        count_chain_steps(backend, &mut tasks);
        for group in tasks.chunk_by(|a, b| a.place.0 / GROUP_CLAIMS == b.place.0 / GROUP_CLAIMS) {
            cutter.load = cutter.load.with([(ChipKind::OpenEntry, 1)]);
            (0..group.len()).try_for_each(|at| cutter.add(&group[at..]))?;
        }
    }
    let is_lone = cutter.leaves.is_empty();
    cutter.close(&[], (count, 0), None);
    for leaf in &mut cutter.leaves {
        leaf.is_lone = is_lone;
        leaf.cost.other_seconds += if is_lone { 0.0 } else { EMPTY_LEAF_SECONDS };
    }
    Ok(cutter.leaves)
}

/// Room for a carry at either end, and for the entries of the group under way and of the next.
fn empty_leaf() -> Load {
    Load::NONE.with([(ChipKind::OpenEntry, 4), (ChipKind::CloseEntry, 2)])
}

/// A signer can choose how many steps its signature takes, so they are counted and not guessed.
fn count_chain_steps(backend: Backend, tasks: &mut [Placed<'_>]) {
    for set in [SlhDsaSet::Small, SlhDsaSet::Fast] {
        let own = tasks.iter_mut().filter_map(|Placed { task, chain_steps, .. }| match (&task.goal, &task.evidence) {
            (Goal::Signature(goal), &Evidence::Signature(signature)) if goal.scheme == ProvedScheme::SlhDsa(set) => {
                let (context, message) = goal.message[2..].split_at(goal.message[1].into());
                Some((Signed { key: goal.key, context, message, signature }, chain_steps))
            }
            _ => None,
        });
        let (batch, counts): (Vec<_>, Vec<_>) = own.unzip();
        counts.into_iter().zip(set.parameters().chain_steps(backend, &batch)).for_each(|(count, steps)| *count = steps);
    }
}

impl<'a> Cutter<'a> {
    /// Leaves one entry spare, for the group that the next task may start.
    fn fits(&self, load: Load) -> bool {
        let load = load.with([(ChipKind::OpenEntry, 1)]);
        load.shape().is_some() && load.cost().bytes <= self.memory
    }

    /// Adds the first of these tasks, which are all that is left of a group.
    fn add(&mut self, tasks: &[Placed<'a>]) -> Result<(), ProveError> {
        let Placed { place, task, chain_steps } = &tasks[0];
        let key = task.lattice_signature().map(|goal| goal.key);
        let least = |cutter: &Self| {
            let shares_key =
                key.and_then(|key| cutter.keys.get(key)).is_some_and(|count| count % SIGNATURES_PER_KEY != 0);
            cutter.load.with_task(task, *chain_steps, shares_key)
        };
        // Whatever of a walk is left for a leaf, these steps of it fit there.
        let first_steps = task.walk().map(|(_, steps)| steps.min(2 * STRIDE as u64 - 1));
        let with_first_steps = |load: Load| first_steps.map_or(load, |steps| load.with_walk(steps));
        if !self.fits(with_first_steps(least(self))) {
            let needed = with_first_steps(empty_leaf().with_task(task, *chain_steps, false));
            if !self.fits(needed) {
                return Err(ProveError::Memory { needed: needed.cost().bytes, limit: self.memory });
            }
            self.close(tasks, *place, None);
        }
        self.load = least(self);
        key.into_iter().for_each(|key| *self.keys.entry(key).or_default() += 1);
        if let Some(walk) = task.walk() {
            self.add_walk(tasks, walk);
        }
        Ok(())
    }

    fn add_walk(&mut self, tasks: &[Placed<'a>], (mut value, mut steps): (Digest, u64)) {
        let mut head = if let Goal::Walk(goal) = tasks[0].task.goal { Some(goal.head) } else { None };
        while !self.fits(self.load.with_walk(steps)) {
            let bit = |strides: u64, bit: u32| {
                let more = strides | 1 << bit;
                let fits = more < steps.div_ceil(STRIDE as u64) && self.fits(self.load.with_walk(more * STRIDE as u64));
                if fits { more } else { strides }
            };
            let taken = (0..u32::BITS).rev().fold(0, bit) * STRIDE as u64;
            self.load = self.load.with_walk(taken);
            (value, steps) = (self.walk(value, taken), steps - taken);
            let head = *head.get_or_insert_with(|| self.walk(value, steps));
            let next = tasks.get(1).map_or((tasks[0].place.0 + 1, 0), |next| next.place);
            self.close(&tasks[1..], next, Some(Remainder { value, head, steps }));
        }
        self.load = self.load.with_walk(steps);
    }

    fn walk(&self, value: Digest, steps: u64) -> Digest {
        let mut end = value;
        CHAIN.walk(self.backend, vec![Walk::to(value, steps, &mut end)]);
        end
    }

    /// Ends the leaf before the goal at `next`. `unopened` is what is left of the group under way.
    fn close(&mut self, unopened: &[Placed<'_>], next: (usize, usize), walk: Option<Remainder>) {
        let group = next.0 / GROUP_CLAIMS;
        let is_within_group = next.0 < self.count && next != (group * GROUP_CLAIMS, 0);
        let group_rest = is_within_group.then(|| {
            let posts = posts_of(self.backend, &Vec::from_iter(unopened.iter().map(|placed| placed.task.goal.clone())));
            link(self.backend, &[(&posts, None)])[0][0]
        });
        let later_groups = self.statement.list(if next == (group * GROUP_CLAIMS, 0) { group } else { group + 1 });
        let end = Carry { next, walk, group_rest, later_groups };
        self.leaves.push(Leaf { start: self.start, end, is_lone: false, cost: self.load.cost() });
        (self.start, self.load) = (end, empty_leaf());
        self.keys.clear();
    }
}
