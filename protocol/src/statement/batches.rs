//! Which transactions are members of which batches: the one fact that a proof adds to its claims.
//!
//! A transaction was signed alone unless the proof lists it, in the claims' order:
//!
//! ```text
//! le32 index of the claim ‖ u8 its index in the batch ‖ le24 number of the batch
//! ```
//!
//! Batches are numbered from 0 as they first occur. There `u8 size − 1 ‖ root` follows, and is no earlier batch's.

use std::collections::{HashMap, HashSet};

use proofhouse_ledger::rules::transaction::BatchPlace;
use proofhouse_ledger::{Check, Digest};

use crate::Failure;

/// The most bytes that a proof has for one member, with its batch.
pub const MEMBER_BYTES: u64 = 8 + 33;

/// A check's place in its batch, if it is a member of one.
pub fn place_of(check: &Check) -> Option<BatchPlace> {
    let Check::Transaction(check) = check else { return None };
    check.member.as_ref().map(|member| member.place)
}

/// The list for the places of all of a proof's claims. No batch has more than 256 members.
pub fn list_members(places: impl Iterator<Item = Option<BatchPlace>>) -> Vec<u8> {
    let (mut bytes, mut numbers) = (Vec::new(), HashMap::new());
    for (claim, place) in (0_u32..).zip(places) {
        let Some(BatchPlace { size, root, index }) = place else { continue };
        let next = numbers.len() as u32;
        let number = *numbers.entry((size, root)).or_insert(next);
        bytes.extend([claim, number << 8 | u32::from(index as u8)].map(u32::to_le_bytes).as_flattened());
        if number == next {
            bytes.extend([(size - 1) as u8].into_iter().chain(root));
        }
    }
    bytes
}

/// Reads such a list.
pub(super) struct Members<'a> {
    rest: &'a [u8],
    batches: Vec<(u64, Digest)>,
    known: HashSet<(u64, Digest)>,
}

impl<'a> Members<'a> {
    pub fn new(list: &'a [u8]) -> Self {
        Self { rest: list, batches: Vec::new(), known: HashSet::new() }
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N], Failure> {
        Ok(self.rest.split_off(..N).ok_or(Failure::Members)?.as_chunks().0[0])
    }

    /// The place of the transaction that is claim `claim`, if that is the next on the list.
    pub fn place(&mut self, claim: usize) -> Result<Option<BatchPlace>, Failure> {
        let Some(rest) = self.rest.strip_prefix(&(claim as u32).to_le_bytes()) else { return Ok(None) };
        self.rest = rest;
        let word = u32::from_le_bytes(self.take()?);
        let (index, number) = (u64::from(word as u8), (word >> 8) as usize);
        if number == self.batches.len() {
            let batch = (u64::from(self.take::<1>()?[0]) + 1, self.take()?);
            self.known.insert(batch).then(|| self.batches.push(batch)).ok_or(Failure::Members)?;
        }
        let &(size, root) = self.batches.get(number).ok_or(Failure::Members)?;
        Ok(Some(BatchPlace { size, root, index }))
    }

    /// Fails if the list has anything left.
    pub fn finish(self) -> Result<(), Failure> {
        self.rest.is_empty().then_some(()).ok_or(Failure::Members)
    }
}
