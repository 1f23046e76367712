//! Auditing the payments that a payee has received.

use proofhouse_ledger::rules::chain::ChainClaim;
use proofhouse_ledger::{Check, Refusal, RefusalKind, Rejection, Verdict};

use super::hasher::{ChainHasher, Stage};
use super::payment::{Payment, Terms};

/// A payment, or why what was received cannot be read as one.
pub type Received = Result<Payment, Refusal>;

/// The payee of one stream. `E` is the error of [`Self::judge_settlements`].
pub struct Payee<'a, E> {
    /// The stream's terms. They must pass the ledger's `check_shape`.
    pub terms: Terms,
    /// Derives lower payments from those received.
    pub hasher: ChainHasher<'a>,
    /// The most hashes for one payment, and also for all false payments together.
    pub max_check_hashes: u64,
    /// Gives a chain claim its verdict. It is called once for each payment, so it should be cheap to call.
    pub judge_chain: &'a dyn Fn(ChainClaim) -> Verdict,
    /// Gives each settlement its verdict, in order. It may refuse one that takes too many hashes.
    pub judge_settlements: &'a dyn Fn(Vec<Check>) -> Result<Vec<Verdict>, E>,
}

/// The result of [`Payee::audit`].
#[derive(Debug)]
pub struct Audit {
    /// The verdict on each payment, in the order received.
    pub verdicts: Vec<Verdict>,
    /// The position of the highest valid payment, or 0.
    pub units_owed: u64,
}

/// A payment that could be read, and its place in the list of verdicts.
pub(super) struct Candidate<'a> {
    pub payment: &'a Payment,
    pub verdict: &'a mut Verdict,
}

impl Candidate<'_> {
    pub fn is_valid(&self) -> bool {
        *self.verdict == Verdict::Valid
    }
}

/// What cannot be read is refused. Every other payment counts as valid until it is found false.
pub(super) fn initial_verdicts(received: &[Received]) -> Vec<Verdict> {
    let verdict = |received: &Received| match received {
        Ok(_) => Verdict::Valid,
        Err(refusal) => Verdict::Refused(refusal.clone()),
    };
    received.iter().map(verdict).collect()
}

/// The payments that could be read, lowest first.
pub(super) fn sorted_candidates<'a>(received: &'a [Received], verdicts: &'a mut [Verdict]) -> Vec<Candidate<'a>> {
    let readable =
        |(received, verdict): (&'a Received, _)| Some(Candidate { payment: received.as_ref().ok()?, verdict });
    let mut candidates: Vec<_> = received.iter().zip(verdicts).filter_map(readable).collect();
    candidates.sort_by_key(|candidate| candidate.payment.position);
    candidates
}

pub(super) fn highest_valid<'a>(candidates: &[Candidate<'a>]) -> Option<&'a Payment> {
    candidates.iter().rfind(|candidate| candidate.is_valid()).map(|candidate| candidate.payment)
}

impl<E> Payee<'_, E> {
    /// Checks payments, which may come in any order. A valid one is the stream's element at its position, and if it has
    /// a path, that path would settle it.
    pub fn audit(&self, received: &[Received]) -> Result<Audit, E> {
        let mut verdicts = initial_verdicts(received);
        let mut candidates = sorted_candidates(received, &mut verdicts);
        self.check_values(&mut candidates);
        self.check_paths(&mut candidates)?;
        let units_owed = highest_valid(&candidates).map_or(0, |payment| payment.position);
        Ok(Audit { verdicts, units_owed })
    }

    /// Walks each payment, lowest first, down to the last valid one. Valid payments so cost the chain's length only once.
    pub(super) fn check_values(&self, candidates: &mut [Candidate]) {
        let report = (self.hasher.start_progress)(Stage::Auditing, candidates.len() as u64);
        let mut head = self.terms.anchor;
        let mut head_position = 0;
        // Each false payment costs a walk of its own, so their hashes are taken from one budget.
        let mut budget = self.max_check_hashes;
        for Candidate { payment, verdict } in candidates {
            let steps = payment.position - head_position;
            **verdict = if !(1..=self.terms.length).contains(&payment.position) {
                Verdict::Invalid(Rejection("the position is outside the stream".into()))
            } else if steps > budget {
                Verdict::Refused(RefusalKind::Limit.because(format!(
                    "it is {steps} steps above the last valid payment, and only {budget} of max-check-hashes are left"
                )))
            } else if (self.judge_chain)(ChainClaim { head, value: payment.value, steps }) == Verdict::Valid {
                head = payment.value;
                head_position = payment.position;
                Verdict::Valid
            } else {
                budget -= steps;
                Verdict::Invalid(Rejection("the value is not the stream's element at this position".into()))
            };
            report(1);
        }
    }

    fn check_paths(&self, candidates: &mut [Candidate]) -> Result<(), E> {
        let with_paths: Vec<_> = candidates
            .iter_mut()
            .filter(|candidate| candidate.is_valid() && candidate.payment.path.is_some())
            .collect();
        let jumps = with_paths.iter().map(|candidate| candidate.payment.trial_settlement(self.terms)).collect();
        let verdicts = (self.judge_settlements)(jumps)?;
        assert_eq!(verdicts.len(), with_paths.len(), "one verdict for each settlement");
        for (candidate, verdict) in with_paths.into_iter().zip(verdicts) {
            *candidate.verdict = verdict;
        }
        Ok(())
    }
}
