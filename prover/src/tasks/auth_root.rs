//! An `auth_root` as tasks. Each entry is one, with the splits of the subtrees that start at it.
//!
//! If an entry's lengths are wrong they may be huge, so its key and its signature are first hashed by tasks of their own.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use proofhouse_kernels::Backend;
use proofhouse_kernels::keccak::Sponge;
use proofhouse_ledger::tree::NODE;
use proofhouse_ledger::{AuthEntry, Digest, Scheme};
use proofhouse_protocol::chips::lanes::addresses;
use proofhouse_protocol::chips::sponges::RATE;
use proofhouse_protocol::scheme::ProvedScheme;
use proofhouse_protocol::statement::{ENTRY_NUMBER, Label, Post, SignatureGoal, SubtreeGoal};
use proofhouse_verifier::Judge;

use crate::sponge::{State, permuted};

/// The most bytes of a string that one task hashes.
const TASK_BYTES: usize = 1024 * RATE;

/// Each entry has this many indices for its tasks, which is enough for two strings of the greatest length.
const ENTRY_TASKS: usize = (2 * (u32::MAX as usize / TASK_BYTES + 1) + 1).next_power_of_two();

/// Which of an entry's strings are the key and the signature.
const UNBOUNDED: [usize; 2] = [0, 2];

pub(crate) struct EntryEvidence<'a> {
    pub before: Before,
    pub entry: &'a AuthEntry,
    /// Without the bit that marks an entry's.
    pub number: u32,
    pub is_valid: bool,
    /// None if a length is wrong.
    pub goal: Option<SignatureGoal<'a>>,
    /// From the top down.
    pub splits: Vec<Split>,
}

/// Some blocks of a string.
pub(crate) struct Blocks<'a> {
    pub before: Before,
    pub label: Label,
    pub string: &'a [u8],
    /// The indices of the blocks.
    pub blocks: Range<usize>,
    /// What the earlier blocks leave.
    pub state: State,
}

/// A subtree's two halves.
pub(crate) struct Split(pub [SubtreeGoal; 2]);

/// How far an `auth_root` has come when a task starts.
#[derive(Clone)]
pub(crate) struct Before {
    tree: Arc<Nodes>,
    entry: u32,
    /// What is known of that entry's strings.
    facts: Vec<Post>,
}

/// The roots of an `auth_root`'s subtrees, as far as they are known, by each one's first number and count.
struct Nodes {
    whole: SubtreeGoal,
    roots: HashMap<(u32, u32), Digest>,
}

pub(super) enum Part<'a> {
    Entry(EntryEvidence<'a>),
    Blocks(Blocks<'a>),
}

fn left_count(count: u32) -> u32 {
    count.next_power_of_two() / 2
}

impl Nodes {
    /// Finds the root of a subtree from those of its halves, if both are known or can be found.
    fn fill(&mut self, first: u32, count: u32, numbers: &Range<u32>) -> Option<Digest> {
        if count > 1 && first < numbers.end && numbers.start < first + count {
            let left = left_count(count);
            let halves =
                [(first, left), (first + left, count - left)].map(|(first, count)| self.fill(first, count, numbers));
            self.roots.insert((first, count), NODE.hash(&[&halves[0]?, &halves[1]?]));
        }
        self.roots.get(&(first, count)).copied()
    }

    fn subtree(&self, (first, count): (u32, u32)) -> SubtreeGoal {
        SubtreeGoal { root: self.roots[&(first, count)], first, count }
    }

    /// The halves of each subtree above an entry, from the top down.
    fn above(&self, number: u32) -> impl Iterator<Item = [(u32, u32); 2]> {
        let halves = |(first, count): (u32, u32)| {
            (count > 1).then(|| [(first, left_count(count)), (first + left_count(count), count - left_count(count))])
        };
        std::iter::successors(halves((self.whole.first, self.whole.count)), move |&[left, right]| {
            halves(if number < right.0 { left } else { right })
        })
    }
}

impl Before {
    /// Whether nothing is done yet.
    pub fn is_start(&self) -> bool {
        self.entry == self.tree.whole.first && self.facts.is_empty()
    }

    /// The subtrees that are left, and the facts.
    pub fn posts(&self) -> Vec<Post> {
        let split = self.tree.above(self.entry).filter(|[left, _]| left.0 < self.entry);
        let left =
            split.map(|[_, right]| right).filter(|right| right.0 >= self.entry).map(|right| self.tree.subtree(right));
        let unsplit = (self.entry == self.tree.whole.first).then_some(self.tree.whole);
        left.chain(unsplit).map(|goal| goal.post()).chain(self.facts.iter().copied()).collect()
    }
}

impl EntryEvidence<'_> {
    /// The label of its key, its framed message or its signature.
    pub fn label(&self, string: usize) -> Label {
        label(self.entry, self.number, string)
    }
}

fn label(entry: &AuthEntry, number: u32, string: usize) -> Label {
    Label {
        number: ENTRY_NUMBER | number,
        address: addresses(Scheme::from(entry.scheme()).family())[string],
        pushes: entry.to_verify().is_some(),
        pulls: false,
        context_length: (string == 1).then(|| entry.signed()[0].len() as u8),
    }
}

/// The entries that have tasks with these indices, if there are so many.
pub(crate) fn entries_of(tasks: &Range<usize>) -> Range<usize> {
    tasks.start / ENTRY_TASKS..tasks.end.div_ceil(ENTRY_TASKS)
}

/// The tasks that have these indices, given just [their entries](entries_of). So `later` must have the subtrees that are left after them.
pub(super) fn parts<'a>(
    backend: Backend,
    whole: SubtreeGoal,
    entries: &'a [AuthEntry],
    wanted: &Range<usize>,
    later: &[Post],
) -> Vec<(usize, Part<'a>)> {
    let first = entries_of(wanted).start;
    let span = |(index, entry): (usize, &AuthEntry)| {
        let hashing = UNBOUNDED.iter().map(|&string| entry.strings()[string].len() / TASK_BYTES + 1);
        index * ENTRY_TASKS..index * ENTRY_TASKS + 1 + entry.to_verify().map_or_else(|| hashing.sum(), |_| 0)
    };
    let spans = Vec::from_iter((first..).zip(entries).map(span));
    let outcomes = Judge::new(backend).outcomes(entries);

    let numbers = whole.first + first as u32..whole.first + (first + entries.len()) as u32;
    let known = later.iter().filter_map(SubtreeGoal::of_post).map(|goal| ((goal.first, goal.count), goal.root));
    let leaves = numbers.clone().zip(&outcomes).map(|(number, outcome)| ((number, 1), outcome.leaf));
    let mut tree = Nodes { whole, roots: known.chain(leaves).collect() };
    // An entry whose own task is not wanted has had none of its subtrees split.
    let split = spans.iter().filter(|span| span.end <= wanted.end).count();
    tree.fill(whole.first, whole.count, &(numbers.start..numbers.start + split as u32));
    let tree = Arc::new(tree);

    let mut parts = Vec::new();
    for (((number, entry), span), outcome) in numbers.zip(entries).zip(spans).zip(outcomes) {
        let mut before = Before { tree: tree.clone(), entry: number, facts: Vec::new() };
        let goal = entry.to_verify().and_then(|fitting| {
            let (scheme, message) = (ProvedScheme::new(fitting.scheme)?, entry.strings()[1].into());
            Some(SignatureGoal { number: ENTRY_NUMBER | number, scheme, key: fitting.key, message })
        });
        let mut own = Vec::new();
        for string in UNBOUNDED.into_iter().filter(|_| goal.is_none()) {
            hash(label(entry, number, string), entry.strings()[string], &mut before, &mut own);
        }
        if span.end <= wanted.end {
            let splits = tree
                .above(number)
                .filter(|[left, _]| left.0 == number)
                .map(|halves| Split(halves.map(|half| tree.subtree(half))));
            own.push(Part::Entry(EntryEvidence {
                before,
                entry,
                number,
                is_valid: outcome.is_valid,
                goal,
                splits: splits.collect(),
            }));
        }
        parts.extend(span.zip(own).filter(|(index, _)| wanted.contains(index)));
    }
    parts
}

/// Adds the tasks that hash a string, and then the fact that they leave.
fn hash<'a>(label: Label, string: &'a [u8], before: &mut Before, parts: &mut Vec<Part<'a>>) {
    let (whole_blocks, tail) = string.as_chunks::<RATE>();
    let mut state = [0; 200];
    for first in (0..=whole_blocks.len()).step_by(TASK_BYTES / RATE) {
        let (mut before, blocks) = (before.clone(), first..(first + TASK_BYTES / RATE).min(whole_blocks.len() + 1));
        before.facts.extend(label.absorbed((first * RATE) as u32, &state).into_iter().filter(|_| first > 0));
        let after = whole_blocks[first..].iter().take(blocks.len()).fold(state, |state, block| permuted(&state, block));
        parts.push(Part::Blocks(Blocks { before, label, string, blocks, state: std::mem::replace(&mut state, after) }));
    }
    let last = permuted(&state, &Sponge::SHA3_256.pad(tail));
    before.facts.push(label.hashed(string.len() as u32, &last.as_chunks().0[0]));
}
