//! Cutting a job into leaves: each is filled in turn, until one more task would pass its shape or its memory.

use std::collections::HashMap;
use std::iter::repeat;
use std::ops::Range;

use proofhouse_kernels::keccak::Walk;
use proofhouse_kernels::{Backend, Signed};
use proofhouse_ledger::Digest;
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
use crate::tasks::{NumberedCheck, Task, Verification};

/// The checks whose tasks are in memory at a time: whole groups, and enough to share among threads.
const CHECKS_AT_ONCE: usize = 256 * GROUP_CLAIMS;
/// What a leaf under a node takes however little it holds: its full commitment, every chip's wiring, and its merge.
const EMPTY_LEAF_SECONDS: f64 = 0.5;
/// The most bytes of checks that a leaf's worker is sent, unless one check has more. A batch's members each bring all its signatures.
const CHECK_BYTES: u64 = 256 << 20;

/// The leaves so far, and the one being filled.
struct Cutter<'a> {
    backend: Backend,
    checks: &'a [NumberedCheck<'a>],
    statement: &'a Statement,
    memory: u64,
    leaves: Vec<Leaf>,
    start: Carry,
    load: Load,
    /// The checks that the leaf needs so far, and their bytes.
    needed: Option<(Range<usize>, u64)>,
    /// How many of the leaf's signatures each ML-DSA key has.
    keys: HashMap<&'a [u8], usize>,
    /// The groups before this one have been opened.
    next_group: usize,
}

/// A task, with its place and with its SLH-DSA signatures' steps along chains.
struct Placed<'a> {
    place: (usize, usize),
    task: Task<'a>,
    chain_steps: usize,
}

/// The leaves for some checks, each of which takes at most `memory`.
pub(crate) fn cut<'a>(
    backend: Backend,
    checks: &'a [NumberedCheck<'a>],
    statement: &'a Statement,
    memory: u64,
) -> Result<Vec<Leaf>, ProveError> {
    let start =
        Carry { next: (0, 0), walk: None, unfinished: Vec::new(), group_rest: None, later_groups: statement.list(0) };
    let (leaves, load, keys) = (Vec::new(), empty_leaf(), HashMap::new());
    let mut cutter =
        Cutter { backend, checks, statement, memory, leaves, start, load, needed: None, keys, next_group: 0 };
    for checks in checks.chunks(CHECKS_AT_ONCE) {
        let own = checks.par_iter().map(|check| {
            let tasks = check.tasks(backend, &statement.repeats, 0..usize::MAX, &[])?.into_iter();
            Ok(tasks.map(|(index, task)| Placed { place: (check.index, index), task, chain_steps: 0 }))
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
    cutter.close(&[], (checks.len(), 0), None);
    for leaf in &mut cutter.leaves {
        leaf.is_lone = is_lone;
        leaf.cost.other_seconds += if is_lone { 0.0 } else { EMPTY_LEAF_SECONDS };
    }
    Ok(cutter.leaves)
}

/// Room for a carry at either end, and for the entries of the group under way and of the next.
fn empty_leaf() -> Load {
    /// The rest of a group, a subtree at each of 31 levels, a key's digest, and a sponge's state in three parts.
    const CARRY_ENTRIES: usize = 36;
    Load::NONE.with([(ChipKind::OpenEntry, CARRY_ENTRIES + 2), (ChipKind::CloseEntry, CARRY_ENTRIES)])
}

/// A signer can choose how many steps its signature takes, so they are counted and not guessed.
fn count_chain_steps(backend: Backend, tasks: &mut [Placed<'_>]) {
    for set in [SlhDsaSet::Small, SlhDsaSet::Fast] {
        let all = tasks.iter().enumerate().flat_map(|(index, placed)| repeat(index).zip(placed.task.verifications()));
        let own = all.filter(|(_, own)| own.goal.scheme == ProvedScheme::SlhDsa(set)).map(
            |(index, Verification { goal, signature, .. })| {
                let (context, message) = goal.message[2..].split_at(goal.message[1].into());
                (Signed { key: goal.key, context, message, signature }, index)
            },
        );
        let (batch, owners): (Vec<_>, Vec<_>) = own.unzip();
        let steps = set.parameters().chain_steps(backend, &batch);
        owners.into_iter().zip(steps).for_each(|(index, steps)| tasks[index].chain_steps += steps);
    }
}

impl<'a> Cutter<'a> {
    /// Leaves one entry spare, for the group that the next task may start.
    fn fits(&self, load: Load) -> bool {
        let load = load.with([(ChipKind::OpenEntry, 1)]);
        load.shape().is_some() && load.cost().bytes <= self.memory
    }

    /// The checks that the leaf would need with a task of this one, and their bytes.
    fn needed_with(&self, check: usize) -> (Range<usize>, u64) {
        let (checks, bytes) = self.needed.clone().unwrap_or((check..check, 0));
        let more = self.checks[checks.end..check + 1].iter().map(|numbered| numbered.check.bytes());
        (checks.start..check + 1, bytes + more.sum::<u64>())
    }

    /// Adds the first of these tasks, which are all that is left of a group.
    fn add(&mut self, tasks: &[Placed<'a>]) -> Result<(), ProveError> {
        let Placed { place, task, chain_steps } = &tasks[0];
        let keys = Vec::from_iter(task.verifications().iter().filter_map(Verification::lattice_key));
        let with_task = |load: Load, earlier: &HashMap<&[u8], usize>| {
            let turns = |key: &[u8]| earlier.get(key).map_or(0..1, |&count| count..count + keys.len());
            let shares_key = |key: &[u8]| turns(key).all(|turn| turn % SIGNATURES_PER_KEY != 0);
            load.with_task(task, shares_key).with([(ChipKind::ChainStep, *chain_steps)])
        };
        // Whatever of a walk is left for a leaf, these steps of it fit there.
        let first_steps = task.walk().map(|(_, steps)| steps.min(2 * STRIDE as u64 - 1));
        let with_first_steps = |load: Load| first_steps.map_or(load, |steps| load.with_walk(steps));
        let is_new_check = self.needed.as_ref().is_some_and(|(checks, _)| checks.end <= place.0);
        if !self.fits(with_first_steps(with_task(self.load, &self.keys)))
            || is_new_check && self.needed_with(place.0).1 > CHECK_BYTES
        {
            let needed = with_first_steps(with_task(empty_leaf(), &HashMap::new()));
            if !self.fits(needed) {
                return Err(ProveError::Memory { needed: needed.cost().bytes, limit: self.memory });
            }
            self.close(tasks, *place, None);
        }
        self.load = with_task(self.load, &self.keys);
        (self.needed, self.next_group) = (Some(self.needed_with(place.0)), place.0 / GROUP_CLAIMS + 1);
        keys.iter().for_each(|key| *self.keys.entry(key).or_default() += 1);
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

    /// Ends the leaf before the task at `next`. `left` is what is left of that task's group, or nothing.
    fn close(&mut self, left: &[Placed<'_>], next: (usize, usize), walk: Option<Remainder>) {
        let of_open_group = left.iter().filter(|_| next.0 / GROUP_CLAIMS < self.next_group).map(|placed| &placed.task);
        let goals = Vec::from_iter(of_open_group.filter(|task| task.opens_goal()).map(|task| task.goal.clone()));
        let group_rest = link(self.backend, &[(&posts_of(self.backend, &goals), None)])[0].first().copied();
        let unfinished = left.first().map(|placed| placed.task.unfinished()).unwrap_or_default();
        let end = Carry { next, walk, unfinished, group_rest, later_groups: self.statement.list(self.next_group) };

        let (checks, _) = self.needed.take().unwrap_or_default();
        let number = |check: usize| self.checks.get(check).map_or(u32::MAX, |check| check.first_number);
        let [from, to] = [checks.start, checks.end]
            .map(|check| self.statement.repeats.partition_point(|&repeat| repeat < number(check)));
        let (first_number, repeats) = (number(checks.start), self.statement.repeats[from..to].to_vec());
        let (start, cost) = (std::mem::replace(&mut self.start, end.clone()), self.load.cost());
        self.leaves.push(Leaf { start, end, checks, first_number, repeats, is_lone: false, cost });
        self.load = empty_leaf();
        self.keys.clear();
    }
}
