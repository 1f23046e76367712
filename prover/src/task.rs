//! A goal with its evidence: the unit that leaves are filled with.

use proofhouse_ledger::rules::cohort::SumNode;
use proofhouse_ledger::rules::state::StateCheck;
use proofhouse_ledger::{Check, Claim, Digest, PathEvidence, Work};
use proofhouse_protocol::scheme::ProvedScheme;
use proofhouse_protocol::statement::{Goal, PathEnd, PathGoal, SignatureGoal, Signers, goals_of};

use crate::ProveError;

pub(crate) struct Task<'a> {
    pub goal: Goal<'a>,
    pub evidence: Evidence<'a>,
}

pub(crate) enum Evidence<'a> {
    None,
    Path(PathEvidence<'a>),
    State(&'a StateCheck),
    Cohort(&'a [SumNode]),
    Signature(&'a [u8]),
}

/// A check's claim, if a proof can hold it.
pub(crate) fn claim_of(index: usize, check: &Check) -> Result<Claim, ProveError> {
    check.claim().map_err(|refusal| ProveError::Refused { index, refusal })
}

/// The tasks of check `index`, whose claim this is. Fails if it breaks a rule that needs no cryptography.
pub(crate) fn tasks_of<'a>(index: usize, check: &'a Check, claim: &'a Claim) -> Result<Vec<Task<'a>>, ProveError> {
    let invalid = |rule| ProveError::Invalid { index, rule };
    let evidence = match (check, check.work().map_err(invalid)?) {
        (Check::State(check), _) => vec![Evidence::State(check)],
        (Check::Cohort(check), _) => vec![Evidence::Cohort(&check.path)],
        (_, Work::ChainWalk { path, .. }) => vec![Evidence::Path(PathEvidence { start: &[], siblings: path.into() })],
        (_, Work::MerklePaths { check, .. }) => check
            .paths_with_evidence()
            .map_err(invalid)?
            .into_iter()
            .map(|(_, evidence)| Evidence::Path(evidence))
            .collect(),
        (_, Work::Signatures(mut set)) => {
            set.entries.sort_by_key(|entry| entry.key_index);
            set.entries.iter().map(|entry| Evidence::Signature(entry.signature)).collect()
        }
    };
    let goals = goals_of(index, claim, &Signers::of(check))?;
    Ok(goals.into_iter().zip(evidence).map(|(goal, evidence)| Task { goal, evidence }).collect())
}

impl<'a> Task<'a> {
    /// The value and the steps of its walk, which is the one part of any task that leaves can share.
    pub fn walk(&self) -> Option<(Digest, u64)> {
        match self.goal {
            Goal::Walk(walk) => Some((walk.value, walk.steps)),
            Goal::Path(PathGoal { end: PathEnd::Checkpoint { value, steps, .. }, .. }) => Some((value, steps)),
            _ => None,
        }
    }

    pub fn lattice_signature(&self) -> Option<&SignatureGoal<'a>> {
        match &self.goal {
            Goal::Signature(goal) if goal.scheme == ProvedScheme::MlDsa44 => Some(goal),
            _ => None,
        }
    }
}
