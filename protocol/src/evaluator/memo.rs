//! A map from a pair of numbers to a form.
//!
//! A verifier records a few hundred thousand sums as it starts, and a hash table of them would miss the cache on each. Here
//! the entries of one first number are a linked list. That number is nearly always a recent form, whose list is short and near.

/// No entry.
const END: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Memo {
    /// For each first number, its newest entry.
    heads: Vec<u32>,
    entries: Vec<Entry>,
}

struct Entry {
    second: u32,
    form: u32,
    older: u32,
}

impl Memo {
    pub fn get(&self, [first, second]: [u32; 2]) -> Option<u32> {
        let entry = |index: u32| self.entries.get(index as usize);
        let mut list = std::iter::successors(entry(*self.heads.get(first as usize)?), |newer| entry(newer.older));
        list.find(|entry| entry.second == second).map(|entry| entry.form)
    }

    /// Returns the form.
    pub fn insert(&mut self, [first, second]: [u32; 2], form: u32) -> u32 {
        self.heads.resize(self.heads.len().max(first as usize + 1), END);
        let older = std::mem::replace(&mut self.heads[first as usize], self.entries.len() as u32);
        self.entries.push(Entry { second, form, older });
        form
    }
}
