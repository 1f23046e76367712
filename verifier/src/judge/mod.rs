//! Verdicts for many checks at once, with their hashing side by side in the kernels' lanes.

mod chain_walks;
mod hashing;
mod merkle_paths;
mod signatures;

use std::borrow::Borrow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use self::chain_walks::Progress;
use self::signatures::{Caches, narrow};
use proofhouse_kernels::Engine;
use proofhouse_ledger::{Check, Verdict, Work};

/// Gives the ledger's verdicts, and never a refusal. A large batch uses the current rayon pool.
///
/// It remembers expanded ML-DSA keys and recent authorizations, in at most about 70 MiB that its clones share. Keep one.
#[derive(Clone)]
pub struct Judge {
    engine: Arc<dyn Engine>,
    caches: Arc<Caches>,
    verified: Arc<AtomicU64>,
}

/// A check whose verdict may take several calls of [`Judge::advance`].
#[derive(Clone, Debug)]
pub struct Pending<C> {
    check: C,
    progress: Option<Progress>,
    /// Of its signatures, those that have verified.
    entries_done: usize,
}

impl<C: Borrow<Check>> Pending<C> {
    /// A check with no work done on it.
    pub fn new(check: C) -> Self {
        Self { check, progress: None, entries_done: 0 }
    }

    /// At most how many hashes one call of [`Judge::advance`] with this many steps spends on it.
    pub fn hashes_within(&self, steps: u64) -> u64 {
        match self.check.borrow().work() {
            Ok(Work::ChainWalk { walk, .. }) => walk.hashes() - walk.steps.saturating_sub(steps),
            Ok(Work::Signatures(mut signatures)) => {
                narrow(&mut signatures, self.entries_done, side_by_side(steps));
                signatures.hashes()
            }
            Ok(Work::MerklePaths { hashes, .. }) => hashes,
            Err(_) => 0,
        }
    }
}

/// The hashes of a signature, which run side by side, that take as long as these steps of a lone chain.
fn side_by_side(steps: u64) -> u64 {
    steps.saturating_mul(16)
}

impl Judge {
    /// A judge that hashes on this engine, usually [`Backend::detect`](crate::Backend::detect).
    pub fn new(engine: impl Engine + 'static) -> Self {
        Self { engine: Arc::new(engine), caches: Arc::new(Caches::new()), verified: Arc::default() }
    }

    /// A judge that shares this one's caches, and hashes on another engine.
    pub fn on(&self, engine: impl Engine + 'static) -> Self {
        Self { engine: Arc::new(engine), ..self.clone() }
    }

    /// What it hashes on.
    pub fn engine(&self) -> &dyn Engine {
        &*self.engine
    }

    /// How many signatures it has verified. One that it remembered, or did not need, does not count.
    pub fn signatures_verified(&self) -> u64 {
        self.verified.load(Ordering::Relaxed)
    }

    /// How often the CPU found an ML-DSA key already expanded, and how often it looked for one.
    pub fn key_cache_hits(&self) -> [u64; 2] {
        self.caches.keys.hits()
    }

    /// The verdict for each check, in order. Time grows with [`Check::hashes`], which nothing here bounds.
    pub fn judge(&self, checks: &[impl Borrow<Check>]) -> Vec<Verdict> {
        let mut verdicts = vec![None; checks.len()];
        let mut open: Vec<_> = checks.iter().map(|check| Pending::new(check.borrow())).zip(&mut verdicts).collect();
        while !open.is_empty() {
            let (mut pending, mut places): (Vec<_>, Vec<_>) = open.into_iter().unzip();
            places.iter_mut().zip(self.advance(&mut pending, u64::MAX)).for_each(|(place, verdict)| **place = verdict);
            open = pending.into_iter().zip(places).filter(|(_, verdict)| verdict.is_none()).collect();
        }
        verdicts.into_iter().flatten().collect()
    }

    /// Works on each check for about as long as `steps` of a lone chain take, or for one signature or one check on a
    /// tree if that is longer.
    /// A check with no verdict yet needs another call.
    pub fn advance(&self, pending: &mut [Pending<impl Borrow<Check>>], steps: u64) -> Vec<Option<Verdict>> {
        let mut verdicts = vec![None; pending.len()];
        let (mut walks, mut signed, mut trees) = (Vec::new(), Vec::new(), Vec::new());
        for (Pending { check, progress, entries_done }, verdict) in pending.iter_mut().zip(&mut verdicts) {
            match (*check).borrow().work() {
                Ok(Work::ChainWalk { walk, path }) => {
                    let progress = progress.get_or_insert(Progress::start(&walk));
                    walks.push(chain_walks::Task { walk, path, progress, verdict });
                }
                Ok(Work::Signatures(mut signatures)) => {
                    let more_follow = narrow(&mut signatures, *entries_done, side_by_side(steps));
                    signed.push(signatures::Task { signatures, more_follow, entries_done, verdict });
                }
                Ok(Work::MerklePaths { check, .. }) => trees.push(merkle_paths::Task { check, verdict }),
                Err(rejection) => *verdict = Some(Verdict::Invalid(rejection)),
            }
        }
        chain_walks::advance(self.engine(), walks, steps);
        merkle_paths::judge(self.engine(), trees);
        self.verified.fetch_add(self.caches.judge(self.engine(), signed), Ordering::Relaxed);
        verdicts
    }
}
