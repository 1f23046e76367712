//! The batched form of signatures, authorizations and batches.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicU64, Ordering};

use proofhouse_kernels::ml_dsa::KeyCache;
use proofhouse_kernels::{Engine, Signed};
use proofhouse_ledger::tree::LEAF;
use proofhouse_ledger::{Digest, Scheme, SignatureSet, Verdict};
use quick_cache::sync::Cache;
use rayon::prelude::*;

use super::hashing::{LIST_MERKLE, parameter_set};

/// About 3,000 ML-DSA-44 keys.
const KEY_BYTES: u64 = 64 << 20;
/// Several seconds of one core's dual signatures.
const AUTHORIZATIONS: usize = 1 << 16;

/// Enough that sharing them out among threads costs little.
const FINGERPRINTS_PER_TASK: usize = 16;

/// The scheme of the first entry that does not verify, if there is one.
type Failure = Option<Scheme>;

/// What earlier checks leave for later ones.
pub(super) struct Caches {
    pub keys: KeyCache,
    /// Each member of a batch may arrive alone, bringing the whole batch's authorization again.
    authorizations: Cache<Digest, Failure>,
    faults: AtomicU64,
}

pub(super) struct Task<'a> {
    pub signatures: SignatureSet<'a>,
    /// Whether the check has further entries, for a later turn.
    pub more_follow: bool,
    pub entries_done: &'a mut usize,
    pub verdict: &'a mut Option<Verdict>,
}

enum Source {
    Remembered(Failure),
    /// The index of a task that is verified now: its own, or an earlier one with the same bytes.
    Verified(usize),
}

impl Caches {
    pub fn new() -> Self {
        Self { keys: KeyCache::new(KEY_BYTES), authorizations: Cache::new(AUTHORIZATIONS), faults: AtomicU64::new(0) }
    }

    /// Verifies each task's entries, and returns how many signatures that took.
    pub fn judge(&self, engine: &dyn Engine, tasks: Vec<Task<'_>>) -> u64 {
        // What a device accepted before it was caught out is not to be repeated.
        let faults = engine.faults();
        if self.faults.fetch_max(faults, Ordering::Relaxed) < faults {
            self.authorizations.clear();
        }
        // The CPU confirms a device's rejection against this message, so the message must be the CPU's own.
        let root_of = |digests: &[Digest]| engine.cpu().root(LIST_MERKLE, &LEAF.message(&[]), digests);
        let messages: Vec<_> = tasks.iter().map(|task| task.signatures.message.bytes_with(root_of)).collect();
        // A lone signature is not worth remembering: a lattice one verifies about as fast as it hashes. One core could not
        // fingerprint the others as fast as a GPU verifies them.
        let fingerprints = tasks.par_iter().zip(&messages).with_min_len(FINGERPRINTS_PER_TASK);
        let fingerprints = fingerprints
            .map(|(task, message)| (task.signatures.entries.len() > 1).then(|| fingerprint(&task.signatures, message)));
        let fingerprints: Vec<_> = fingerprints.collect();
        let (mut fresh, mut first_with) = (Vec::new(), HashMap::new());
        let source = |(index, fingerprint): (usize, Option<Digest>)| {
            if let Some(fingerprint) = fingerprint {
                if let Some(failure) = self.authorizations.get(&fingerprint) {
                    return Source::Remembered(failure);
                }
                match first_with.entry(fingerprint) {
                    Entry::Occupied(first) => return Source::Verified(*first.get()),
                    Entry::Vacant(place) => place.insert(index),
                };
            }
            fresh.push(index);
            Source::Verified(index)
        };
        let sources: Vec<_> = fingerprints.into_iter().enumerate().map(source).collect();

        let (mut failures, mut verified) = (vec![None; tasks.len()], 0);
        for scheme in Scheme::ALL {
            let (mut owners, mut batch) = (Vec::new(), Vec::new());
            for &index in fresh.iter().filter(|&&index| failures[index].is_none()) {
                let SignatureSet { context, entries, .. } = &tasks[index].signatures;
                for entry in entries.iter().filter(|entry| entry.scheme == scheme) {
                    owners.push(index);
                    batch.push(Signed {
                        key: entry.key,
                        context,
                        message: &messages[index],
                        signature: entry.signature,
                    });
                }
            }
            verified += batch.len() as u64;
            if batch.is_empty() {
                continue;
            }
            let holds = engine.verify(parameter_set(scheme), &self.keys, &batch);
            owners
                .into_iter()
                .zip(holds)
                .filter(|(_, holds)| !holds)
                .for_each(|(index, _)| failures[index] = Some(scheme));
        }

        first_with
            .into_iter()
            .for_each(|(fingerprint, index)| self.authorizations.insert(fingerprint, failures[index]));
        for (task, source) in tasks.into_iter().zip(sources) {
            let failure = match source {
                Source::Remembered(failure) => failure,
                Source::Verified(index) => failures[index],
            };
            if failure.is_none() && task.more_follow {
                *task.entries_done += task.signatures.entries.len();
            } else {
                *task.verdict = Some(SignatureSet::conclude(failure).into());
            }
        }
        verified
    }
}

/// Keeps the entries after the first `done`, as far as they fit in `hashes` but at least one. Returns whether more follow.
pub(super) fn narrow(set: &mut SignatureSet<'_>, done: usize, hashes: u64) -> bool {
    set.entries.drain(..done);
    let totals = set.entries.iter().scan(0, |total, entry| {
        *total += set.hashes_of(entry);
        Some(*total)
    });
    let kept = totals.take_while(|&total| total <= hashes).count().max(1);
    let more_follow = kept < set.entries.len();
    set.entries.truncate(kept);
    more_follow
}

/// A hash of every byte that verifying reads. The rules about the policy are applied anew to each check.
fn fingerprint(SignatureSet { context, entries, .. }: &SignatureSet<'_>, message: &[u8]) -> Digest {
    // One buffer, since BLAKE3 is fastest on long inputs. An entry's scheme fixes the lengths of its key and signature.
    let entries_bytes: usize = entries.iter().map(|entry| 1 + entry.key.len() + entry.signature.len()).sum();
    let mut bytes = Vec::with_capacity(2 + context.len() + entries_bytes + message.len());
    bytes.extend([entries.len() as u8, context.len() as u8]);
    bytes.extend_from_slice(context);
    for entry in entries {
        bytes.push(entry.scheme as u8);
        bytes.extend_from_slice(entry.key);
        bytes.extend_from_slice(entry.signature);
    }
    bytes.extend_from_slice(message);
    blake3::hash(&bytes).into()
}
