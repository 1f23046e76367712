//! The batched form of the checks on signatures.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicU64, Ordering};

use proofhouse_kernels::ml_dsa::KeyCache;
use proofhouse_kernels::{Engine, Signed, parallel};
use proofhouse_ledger::rules::quorum;
use proofhouse_ledger::tree::LEAF;
use proofhouse_ledger::{Digest, Scheme, SignatureSet, Verdict};
use quick_cache::sync::Cache;

use super::hashing::{LIST_MERKLE, parameter_set};

/// About 3,000 ML-DSA-44 keys.
const KEY_BYTES: u64 = 64 << 20;
/// Several seconds of one core's dual signatures.
const AUTHORIZATIONS: usize = 1 << 16;

/// Enough that sharing them out among threads costs little.
const FINGERPRINTS_PER_TASK: usize = 16;

/// The scheme of the first entry that does not verify, if there is one.
type Failure = Option<Scheme>;

/// Verifies signatures, with what earlier checks left for later ones.
pub(super) struct Verifier {
    pub keys: KeyCache,
    /// Each member of a batch may arrive alone, bringing the whole batch's authorization again.
    authorizations: Cache<Digest, Failure>,
    faults: AtomicU64,
    pub verified: AtomicU64,
}

pub(super) struct Task<'a> {
    signatures: SignatureSet<'a>,
    /// Whether the check has further entries, for a later turn.
    more_follow: bool,
    entries_done: &'a mut usize,
    pub verdict: &'a mut Option<Verdict>,
}

impl<'a> Task<'a> {
    /// The entries that are not done, as far as they fit in `hashes`.
    pub fn new(
        mut signatures: SignatureSet<'a>,
        hashes: u64,
        entries_done: &'a mut usize,
        verdict: &'a mut Option<Verdict>,
    ) -> Self {
        Self { more_follow: narrow(&mut signatures, *entries_done, hashes), signatures, entries_done, verdict }
    }
}

enum Source {
    Remembered(Failure),
    /// The index of a task that is verified now: its own, or an earlier one with the same bytes.
    Verified(usize),
}

impl Verifier {
    pub fn new() -> Self {
        let (keys, authorizations) = (KeyCache::new(KEY_BYTES), Cache::new(AUTHORIZATIONS));
        Self { keys, authorizations, faults: 0.into(), verified: 0.into() }
    }

    /// Whether each signature verifies. Those that are equal in every byte are verified once.
    pub fn verify(&self, engine: &dyn Engine, scheme: Scheme, batch: &[Signed<'_>]) -> Vec<bool> {
        if batch.is_empty() {
            return Vec::new();
        }
        // Signatures that differ nearly always do so at once, so sorting reads far less of them than hashing would.
        let bytes =
            |index: &usize| (batch[*index].signature, batch[*index].message, batch[*index].context, batch[*index].key);
        let (mut order, mut firsts) = (Vec::from_iter(0..batch.len()), vec![0; batch.len()]);
        order.sort_by_key(bytes);
        for equal in order.chunk_by(|a, b| bytes(a) == bytes(b)) {
            equal.iter().for_each(|&index| firsts[index] = equal[0]);
        }
        let distinct = Vec::from_iter((0..batch.len()).filter(|&index| firsts[index] == index));
        self.verified.fetch_add(distinct.len() as u64, Ordering::Relaxed);
        let signed = Vec::from_iter(distinct.iter().map(|&index| batch[index]));
        let mut holds = vec![false; batch.len()];
        distinct
            .into_iter()
            .zip(engine.verify(parameter_set(scheme), &self.keys, &signed))
            .for_each(|(index, verifies)| holds[index] = verifies);
        firsts.into_iter().map(|first| holds[first]).collect()
    }

    /// Verifies each task's entries.
    pub fn judge(&self, engine: &dyn Engine, tasks: Vec<Task<'_>>) {
        // What a device accepted before it was caught out is not to be repeated.
        let faults = engine.faults();
        if self.faults.fetch_max(faults, Ordering::Relaxed) < faults {
            self.authorizations.clear();
        }
        // The CPU confirms a device's rejection against this message, so the message must be the CPU's own.
        let root_of = |digests: &[Digest]| engine.cpu().root(LIST_MERKLE, &LEAF.message(&[]), digests);
        let messages: Vec<_> = tasks.iter().map(|task| task.signatures.message.bytes_with(root_of)).collect();
        // One core could not fingerprint them as fast as a GPU verifies them.
        let sets = Vec::from_iter(tasks.iter().map(|task| &task.signatures).zip(&messages));
        let fingerprints = parallel::map_chunks(&sets, FINGERPRINTS_PER_TASK, |sets| {
            sets.iter().map(|(set, message)| is_worth_remembering(set).then(|| fingerprint(set, message))).collect()
        });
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

        let mut failures = vec![None; tasks.len()];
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
            let holds = self.verify(engine, scheme, &batch);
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
    }
}

/// Keeps the entries after the first `done`, as far as they fit in `hashes` but at least one. Returns whether more follow.
pub(super) fn narrow(set: &mut SignatureSet<'_>, done: usize, hashes: u64) -> bool {
    set.entries.drain(..done);
    let kept = fitting(set.entries.iter().map(|entry| set.hashes_of(entry)), hashes);
    let more_follow = kept < set.entries.len();
    set.entries.truncate(kept);
    more_follow
}

/// How many of some costs fit in `hashes`, from the first on. The first always does.
pub(super) fn fitting(costs: impl Iterator<Item = u64>, hashes: u64) -> usize {
    let totals = costs.scan(0, |total, cost| Some(*total + cost).inspect(|&sum| *total = sum));
    totals.enumerate().take_while(|&(index, total)| index == 0 || total <= hashes).count()
}

/// A lone lattice signature verifies about as fast as it hashes, and a quorum is not sent again as a batch's signatures are.
fn is_worth_remembering(set: &SignatureSet<'_>) -> bool {
    set.entries.len() > 1 && *set.context != *quorum::CONTEXT
}

/// A hash of every byte that verifying reads. The rules about the policy are applied anew to each check.
fn fingerprint(SignatureSet { context, entries, .. }: &SignatureSet<'_>, message: &[u8]) -> Digest {
    // One buffer, since BLAKE3 is fastest on long inputs. An entry's scheme fixes the lengths of its key and signature.
    let entries_bytes: usize = entries.iter().map(|entry| 1 + entry.key.len() + entry.signature.len()).sum();
    let mut bytes = Vec::with_capacity(9 + context.len() + entries_bytes + message.len());
    bytes.extend((entries.len() as u64).to_le_bytes());
    bytes.push(context.len() as u8);
    bytes.extend_from_slice(context);
    for entry in entries {
        bytes.push(entry.scheme as u8);
        bytes.extend_from_slice(entry.key);
        bytes.extend_from_slice(entry.signature);
    }
    bytes.extend_from_slice(message);
    blake3::hash(&bytes).into()
}
