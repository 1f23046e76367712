//! Verdicts for many checks at once, with their hashing side by side in the kernels' lanes.

mod chain_walks;
mod hashing;
mod merkle_paths;
mod outcomes;
mod shares;
mod signatures;

use std::borrow::Borrow;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use self::chain_walks::Progress;
use self::hashing::confirmed;
pub use self::outcomes::Outcome;
use self::signatures::{Verifier, fitting, narrow};
use proofhouse_kernels::Engine;
use proofhouse_ledger::rules::auth_root::{AuthRootCheck, AuthRootClaim};
use proofhouse_ledger::{AuthEntry, Check, Digest, Verdict, Work};

/// Gives the ledger's verdicts, and never a refusal. A large batch uses the current rayon pool.
///
/// It remembers expanded ML-DSA keys and recent authorizations, in at most about 70 MiB that its clones share. Keep one.
#[derive(Clone)]
pub struct Judge {
    engine: Arc<dyn Engine>,
    verifier: Arc<Verifier>,
}

/// A check whose verdict may take several calls of [`Judge::advance`].
#[derive(Clone, Debug)]
pub struct Pending<C> {
    check: C,
    progress: Option<Progress>,
    /// Of its signatures, those that have verified.
    entries_done: usize,
    /// Of its `auth_root`, the leaves that are known.
    leaves: Vec<Digest>,
}

impl<C: Borrow<Check>> Pending<C> {
    /// A check with no work done on it.
    pub fn new(check: C) -> Self {
        Self { check, progress: None, entries_done: 0, leaves: Vec::new() }
    }

    /// At most how many hashes one call of [`Judge::advance`] with this many steps spends on it.
    pub fn hashes_within(&self, steps: u64) -> u64 {
        let of_turn = |mut signatures| {
            narrow(&mut signatures, self.entries_done, side_by_side(steps));
            signatures.hashes()
        };
        match self.check.borrow().work() {
            Ok(Work::ChainWalk { walk, .. }) => walk.hashes() - walk.steps.saturating_sub(steps),
            Ok(Work::Signatures(signatures)) => of_turn(signatures),
            Ok(Work::Member { hashes, signatures, .. }) => hashes + of_turn(signatures),
            Ok(Work::Share(paths)) => paths.hashes(),
            Ok(Work::Outcomes { entries, .. }) => {
                next_entries(entries, &self.leaves, steps).iter().map(AuthEntry::hashes).sum()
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

/// The entries of an `auth_root` for its next turn.
fn next_entries<'a>(entries: &'a [AuthEntry], leaves: &[Digest], steps: u64) -> &'a [AuthEntry] {
    let left = &entries[leaves.len()..];
    &left[..fitting(left.iter().map(AuthEntry::hashes), side_by_side(steps))]
}

impl Judge {
    /// A judge that hashes on this engine, usually [`Backend::detect`](crate::Backend::detect).
    pub fn new(engine: impl Engine + 'static) -> Self {
        Self { engine: Arc::new(engine), verifier: Arc::new(Verifier::new()) }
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
        self.verifier.verified.load(Ordering::Relaxed)
    }

    /// How often the CPU found an ML-DSA key already expanded, and how often it looked for one.
    pub fn key_cache_hits(&self) -> [u64; 2] {
        self.verifier.keys.hits()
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

    /// The true outcome of each entry.
    pub fn outcomes(&self, entries: &[AuthEntry]) -> Vec<Outcome> {
        outcomes::of(&self.verifier, self.engine(), &Vec::from_iter(entries))
    }

    /// The valid `auth_root` check that has these entries, and whether each one's signature verifies.
    pub fn auth_root(&self, entries: Vec<AuthEntry>) -> (AuthRootCheck, Vec<bool>) {
        let outcomes = self.outcomes(&entries).into_iter();
        let (leaves, validity): (Vec<_>, _) = outcomes.map(|Outcome { leaf, is_valid }| (leaf, is_valid)).unzip();
        let claim = AuthRootClaim { root: outcomes::root_of(self.engine.cpu(), &leaves), count: entries.len() as u64 };
        (AuthRootCheck { claim, entries }, validity)
    }

    /// Works on each check for about as long as `steps` of a lone chain take, or for one signature or one check on a
    /// tree if that is longer.
    /// A check with no verdict yet needs another call.
    pub fn advance(&self, pending: &mut [Pending<impl Borrow<Check>>], steps: u64) -> Vec<Option<Verdict>> {
        let (mut verdicts, engine) = (vec![None; pending.len()], self.engine());
        let (mut walks, mut signed, mut roots) = (Vec::new(), Vec::new(), Vec::new());
        // Each of these is the checks, and where their rulings go.
        let (mut trees, mut members, mut shares): (Paired<_, _>, Paired<_, _>, Paired<_, _>) = Default::default();
        for (Pending { check, progress, entries_done, leaves }, verdict) in pending.iter_mut().zip(&mut verdicts) {
            match (*check).borrow().work() {
                Ok(Work::ChainWalk { walk, path }) => {
                    let progress = progress.get_or_insert(Progress::start(&walk));
                    walks.push(chain_walks::Task { walk, path, progress, verdict });
                }
                Ok(Work::Signatures(signatures)) => {
                    signed.push(signatures::Task::new(signatures, side_by_side(steps), entries_done, verdict))
                }
                Ok(Work::MerklePaths { check, .. }) => trees.extend([(check, verdict)]),
                Ok(Work::Member { check, signatures, .. }) => members
                    .extend([(check, signatures::Task::new(signatures, side_by_side(steps), entries_done, verdict))]),
                Ok(Work::Share(paths)) => shares.extend([(paths, verdict)]),
                Ok(Work::Outcomes { entries: all, root }) => {
                    let entries = next_entries(all, leaves, steps);
                    let root = (leaves.len() + entries.len() == all.len()).then_some(root);
                    roots.push(outcomes::Task { entries, root, leaves, verdict });
                }
                Err(rejection) => *verdict = Some(Verdict::Invalid(rejection)),
            }
        }
        chain_walks::advance(engine, walks, steps);
        let rulings = confirmed(engine, &trees.0, merkle_paths::rule).into_iter().chain(confirmed(
            engine,
            &shares.0,
            shares::rule,
        ));
        trees.1.into_iter().chain(shares.1).zip(rulings).for_each(|(verdict, ruling)| *verdict = Some(ruling.into()));
        for (task, ruling) in members.1.into_iter().zip(confirmed(engine, &members.0, merkle_paths::rule)) {
            match ruling {
                Ok(()) => signed.push(task),
                Err(rejection) => *task.verdict = Some(Verdict::Invalid(rejection)),
            }
        }
        self.verifier.judge(engine, signed);
        outcomes::advance(&self.verifier, engine, roots);
        verdicts
    }
}

/// Two lists of one length.
type Paired<A, B> = (Vec<A>, Vec<B>);
