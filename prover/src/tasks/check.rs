//! From a check to its tasks.

use std::collections::HashMap;
use std::ops::Range;

use proofhouse_kernels::Backend;
use proofhouse_ledger::{Check, Claim, PathEvidence, SignatureSet, TreeCheck, Work};
use proofhouse_protocol::statement::{Goal, Post, goals_of, numbers_taken, place_of};

use super::auth_root::{self, Part};
use super::{Evidence, Task, threshold};
use crate::ProveError;

/// A check, with its place in its job.
#[derive(Clone, Copy)]
pub(crate) struct NumberedCheck<'a> {
    pub index: usize,
    /// The number of its first signature.
    pub first_number: u32,
    pub check: &'a Check,
    pub claim: &'a Claim,
}

/// A check's claim, if a proof can hold it.
pub(crate) fn claim_of(index: usize, check: &Check) -> Result<Claim, ProveError> {
    check.claim().map_err(|refusal| ProveError::Refused { index, refusal })
}

impl<'a> NumberedCheck<'a> {
    /// Some checks of a job that follow one another, from this index and this number.
    pub fn all(first: usize, mut number: u32, checks: &[&'a Check], claims: &'a [Claim]) -> Vec<Self> {
        let numbered = |(index, (&check, claim))| {
            let first_number = number;
            number = number.saturating_add(u32::try_from(numbers_taken(claim)).unwrap_or(u32::MAX));
            Self { index, first_number, check, claim }
        };
        (first..).zip(checks.iter().zip(claims)).map(numbered).collect()
    }

    /// Its tasks that have these indices, but for the goals whose numbers are `repeats`. `later` is what is unfinished after them.
    /// An `auth_root` must hold just the entries of those tasks.
    ///
    /// Fails if the check breaks a rule that needs no cryptography.
    pub fn tasks(
        self,
        backend: Backend,
        repeats: &[u32],
        wanted: Range<usize>,
        later: &[Post],
    ) -> Result<Vec<(usize, Task<'a>)>, ProveError> {
        let Self { index, first_number, check, claim } = self;
        let invalid = |rule| ProveError::Invalid { index, rule };
        let paths = |check: &'a dyn TreeCheck| {
            let paths = check.paths_with_evidence().map_err(invalid)?;
            Ok::<_, ProveError>(Vec::from_iter(paths.into_iter().map(|(_, evidence)| Evidence::Path(evidence))))
        };
        let by_number = |set: SignatureSet<'a>| {
            HashMap::from_iter(set.entries.iter().map(|entry| (first_number + entry.key_index as u32, entry.signature)))
        };
        let goals = goals_of(index, claim, first_number, place_of(check))?;
        if let (Check::AuthRoot(check), &Goal::Subtree(goal)) = (check, &goals[0]) {
            let evidence = |part| match part {
                Part::Entry(entry) => Evidence::Entry(entry.into()),
                Part::Blocks(blocks) => Evidence::Blocks(blocks.into()),
            };
            let parts = auth_root::parts(backend, goal, &check.entries, &wanted, later).into_iter();
            return Ok(parts
                .map(|(index, part)| (index, Task { goal: Goal::Subtree(goal), evidence: evidence(part) }))
                .collect());
        }
        // The evidence for its signatures, and for each other goal in turn.
        let (signatures, others): (HashMap<_, _>, _) = match (check, check.work().map_err(invalid)?) {
            (_, Work::Outcomes { .. }) => (HashMap::new(), vec![Evidence::Path(PathEvidence::default())]),
            (Check::State(check), _) => (HashMap::new(), vec![Evidence::State(check)]),
            (Check::Cohort(check), _) => (HashMap::new(), vec![Evidence::Cohort(&check.path)]),
            (_, Work::ChainWalk { path, .. }) => {
                (HashMap::new(), vec![Evidence::Path(PathEvidence { start: &[], siblings: path.into() })])
            }
            (_, Work::MerklePaths { check, .. }) => (HashMap::new(), paths(check)?),
            (_, Work::Share(paths)) => (HashMap::new(), vec![Evidence::Share(paths)]),
            (_, Work::Signatures(signatures)) => (by_number(signatures), Vec::new()),
            (_, Work::Member { check, signatures, .. }) => (by_number(signatures), paths(check)?),
        };

        let (mut tasks, mut others) = (Vec::with_capacity(goals.len()), others.into_iter());
        for goal in
            goals.into_iter().filter(|goal| goal.number().is_none_or(|number| repeats.binary_search(&number).is_err()))
        {
            match &goal {
                Goal::Threshold(threshold) => {
                    let seats = threshold::seats(backend, threshold, &signatures).into_iter();
                    tasks.extend(seats.map(|seat| Task { goal: goal.clone(), evidence: Evidence::Seat(seat.into()) }));
                }
                // A signature is a goal only if the rules cannot do without it, and they have passed.
                Goal::Signature(own) => {
                    tasks.push(Task { evidence: Evidence::Signature(signatures[&own.number]), goal })
                }
                _ => tasks.push(Task { goal, evidence: others.next().expect("there is evidence for each goal") }),
            }
        }
        Ok(tasks.into_iter().enumerate().filter(|(index, _)| wanted.contains(index)).collect())
    }
}
