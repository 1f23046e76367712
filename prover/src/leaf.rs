//! A leaf's share of a job.

use std::borrow::{Borrow, Cow};
use std::ops::Range;

use proofhouse_ledger::rules::auth_root::AuthRootCheck;
use proofhouse_ledger::{Check, Digest};
use proofhouse_protocol::statement::{Entry, Post, WalkGoal, list_post};
use serde::{Deserialize, Serialize};
use serde_with::{As, Bytes};

use crate::tasks::entries_of;

/// The part of a job that one leaf proves. With its [excerpt](Self::excerpt) of the checks, it is all that a worker needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leaf {
    pub(crate) start: Carry,
    pub(crate) end: Carry,
    /// From the check of its first task to that of its last.
    pub(crate) checks: Range<usize>,
    /// The number of the first of those checks' signatures.
    pub(crate) first_number: u32,
    /// Those of their goals that the statement leaves out.
    pub(crate) repeats: Vec<u32>,
    /// Whether it is its job's only leaf.
    pub(crate) is_lone: bool,
    /// About what it takes to prove.
    pub cost: Cost,
}

/// About what a piece takes to prove.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    /// The seconds that its permutations take on one core with AVX-512.
    pub hashing_seconds: f64,
    /// The seconds that the rest takes there.
    pub other_seconds: f64,
    /// The most memory.
    pub bytes: u64,
}

impl Cost {
    /// All its seconds.
    pub fn seconds(self) -> f64 {
        self.hashing_seconds + self.other_seconds
    }
}

/// A place between two leaves, and all that is unfinished there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Carry {
    /// No earlier task is left: the index of a check, and of a task among that check's.
    pub next: (usize, usize),
    /// What is left of the walk before it.
    pub walk: Option<Remainder>,
    /// What is left of a threshold or an `auth_root` that is under way.
    #[serde(with = "As::<Vec<Bytes>>")]
    pub unfinished: Vec<Post>,
    /// The goals that are left of the group under way.
    pub group_rest: Option<Digest>,
    /// The list of the groups that have not been opened.
    pub later_groups: Digest,
}

/// A [`WalkGoal`] that can be stored and sent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Remainder {
    pub value: Digest,
    pub head: Digest,
    pub steps: u64,
}

impl From<Remainder> for WalkGoal {
    fn from(Remainder { value, head, steps }: Remainder) -> Self {
        Self { value, head, steps }
    }
}

impl Carry {
    /// The entries that its list has ahead of the later groups, the last first.
    pub fn entries(&self) -> Vec<Entry> {
        let posts = self.group_rest.iter().map(list_post).chain(self.walk.map(|walk| WalkGoal::from(walk).post()));
        posts.chain(self.unfinished.iter().copied()).fold(Vec::new(), |mut entries, post| {
            entries.push(Entry { post, rest: Some(entries.last().map_or(self.later_groups, Entry::digest)) });
            entries
        })
    }

    /// The digest of its list.
    pub fn digest(&self) -> Digest {
        self.entries().last().map_or(self.later_groups, Entry::digest)
    }
}

impl Leaf {
    /// The checks whose evidence it needs, by their places in the job.
    pub fn checks(&self) -> Range<usize> {
        self.checks.clone()
    }

    /// Its own checks, out of all of its job's. Of an `auth_root` it needs only some entries.
    pub fn excerpt<'a>(&self, job: &'a [impl Borrow<Check>]) -> Vec<Cow<'a, Check>> {
        let own = |index: usize| match job[index].borrow() {
            Check::AuthRoot(AuthRootCheck { claim, entries }) => {
                let wanted = entries_of(&self.tasks(index));
                let entries = entries[wanted.start..wanted.end.min(entries.len())].to_vec();
                Cow::Owned(Check::AuthRoot(AuthRootCheck { claim: *claim, entries }))
            }
            check => Cow::Borrowed(check),
        };
        self.checks().map(own).collect()
    }

    /// The indices of its tasks among those of one of its checks.
    pub(crate) fn tasks(&self, check: usize) -> Range<usize> {
        let bound = |(index, task): (usize, usize)| Some(task).filter(|_| index == check);
        bound(self.start.next).unwrap_or(0)..bound(self.end.next).unwrap_or(usize::MAX)
    }

    pub(crate) fn span(&self) -> [Digest; 2] {
        [self.start.digest(), self.end.digest()]
    }
}
