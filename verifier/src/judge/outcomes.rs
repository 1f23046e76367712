//! The batched form of an `auth_root`. Only signatures go to a device, since a wrong digest would make a wrong rejection.

use proofhouse_kernels::{Backend, Engine, Signed};
use proofhouse_ledger::tree::EMPTY_ROOT;
use proofhouse_ledger::{AuthEntry, Digest, Scheme, Verdict};

use super::hashing::{LIST_MERKLE, hash_all};
use super::signatures::Verifier;

/// An entry's true outcome, and what follows from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Whether its signature verifies.
    pub is_valid: bool,
    /// The hash of its leaf.
    pub leaf: Digest,
}

pub(super) struct Task<'a> {
    /// The entries for this turn.
    pub entries: &'a [AuthEntry],
    /// The root, if no entries follow.
    pub root: Option<Digest>,
    /// The hashes of the earlier entries' leaves.
    pub leaves: &'a mut Vec<Digest>,
    pub verdict: &'a mut Option<Verdict>,
}

pub(super) fn advance(verifier: &Verifier, engine: &dyn Engine, tasks: Vec<Task<'_>>) {
    let mut outcomes = of(verifier, engine, &Vec::from_iter(tasks.iter().flat_map(|task| task.entries))).into_iter();
    for Task { entries, root, leaves, verdict } in tasks {
        leaves.extend(outcomes.by_ref().take(entries.len()).map(|outcome| outcome.leaf));
        *verdict = root.map(|root| AuthEntry::conclude(root, root_of(engine.cpu(), leaves)).into());
    }
}

pub(super) fn of(verifier: &Verifier, engine: &dyn Engine, entries: &[&AuthEntry]) -> Vec<Outcome> {
    if entries.is_empty() {
        return Vec::new();
    }
    let mut validity = vec![false; entries.len()];
    for scheme in Scheme::ALL {
        let own = entries.iter().zip(&mut validity).filter(|(entry, _)| Scheme::from(entry.scheme()) == scheme);
        let own = own.filter_map(|(entry, is_valid)| {
            let ([context, message], fitting) = (entry.signed(), entry.to_verify()?);
            Some((Signed { key: fitting.key, context, message, signature: fitting.signature }, is_valid))
        });
        let (batch, places): (Vec<_>, Vec<_>) = own.unzip();
        places.into_iter().zip(verifier.verify(engine, scheme, &batch)).for_each(|(place, holds)| *place = holds);
    }
    let digests = hash_all(&engine.cpu(), &Vec::from_iter(entries.iter().flat_map(|entry| entry.strings())));
    let each = entries.iter().zip(digests.as_chunks().0).zip(&validity);
    let messages = Vec::from_iter(each.map(|((entry, digests), &is_valid)| entry.leaf_message(digests, is_valid)));
    validity
        .into_iter()
        .zip(hash_all(&engine.cpu(), &messages))
        .map(|(is_valid, leaf)| Outcome { is_valid, leaf })
        .collect()
}

pub(super) fn root_of(backend: Backend, leaves: &[Digest]) -> Digest {
    let levels = backend.levels(LIST_MERKLE, leaves);
    levels.last().map_or(leaves, Vec::as_slice).first().copied().unwrap_or(*EMPTY_ROOT)
}
