//! Choosing the largest settlement that the ledger would pay for the payments received.
//!
//! A payment gives every element below it, so any lower position can be settled too. That helps when the escrow cannot
//! cover the payment, or when neither a jump nor a walk reaches it.

use std::cmp::Reverse;
use std::num::NonZero;
use std::ops::RangeInclusive;

use proofhouse_kernels::Digest;
use proofhouse_ledger::rules::settlement::{MAX_WALK, Stream};
use proofhouse_ledger::{Amount, Check, Verdict};

use super::audit::{Candidate, Payee, Received, highest_valid, initial_verdicts, sorted_candidates};
use super::partial_tree::PartialTree;
use super::payment::{Payment, Terms};
use super::plan::Plan;

/// What the ledger now holds for a stream, besides its terms.
#[derive(Clone, Copy, Debug)]
pub struct LedgerState {
    /// The ledger's id for the stream.
    pub stream_id: Digest,
    /// What each payment is worth.
    pub unit: NonZero<Amount>,
    /// What is left to pay from.
    pub escrow: Amount,
    /// The position that the stream is already settled to.
    pub settled: u64,
}

/// The result of [`Payee::choose_settlement`].
#[derive(Debug)]
pub struct SettlementChoice {
    /// The settlement that pays most, and of those the one with the fewest hashes. `None` if the ledger would pay nothing.
    pub settlement: Option<Check>,
    /// The position that the stream is settled to afterwards.
    pub position: u64,
    /// The index and verdict of each bad payment that matters: it is unreadable, or above every valid one.
    pub left_out: Vec<(usize, Verdict)>,
    /// What is owed, but not paid by this settlement.
    pub shortfall: Option<Shortfall>,
}

/// Valid payments that a settlement does not reach.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shortfall {
    /// Their positions.
    pub positions: RangeInclusive<u64>,
    /// What keeps them from being settled.
    pub cause: ShortfallCause,
}

/// Why a settlement stops below the highest valid payment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShortfallCause {
    /// The escrow covers no more.
    Escrow,
    /// No path leads higher, and a walk can be no longer. A further settlement can go on from there.
    WalkLimit,
}

impl LedgerState {
    /// The highest position that the escrow covers.
    fn covered(&self) -> u64 {
        let payments = self.escrow / self.unit;
        self.settled.saturating_add(payments.try_into().unwrap_or(u64::MAX))
    }
}

impl<E> Payee<'_, E> {
    /// Finds the largest settlement that the ledger would pay. The payments may come in any order, and some may be false.
    pub fn choose_settlement(&self, received: &[Received], ledger: LedgerState) -> Result<SettlementChoice, E> {
        let mut verdicts = initial_verdicts(received);
        let mut search = Search { payee: self, ledger, covered: ledger.covered(), best: None };
        let owed = search.run(&mut sorted_candidates(received, &mut verdicts))?;
        let position = search.best_position();

        let is_superseded = |index: usize| received[index].as_ref().is_ok_and(|bad| bad.position <= owed.max(position));
        let is_left_out = |(index, verdict): &(usize, Verdict)| *verdict != Verdict::Valid && !is_superseded(*index);
        let cause = if position == search.covered { ShortfallCause::Escrow } else { ShortfallCause::WalkLimit };
        Ok(SettlementChoice {
            settlement: search.best.map(|best| best.check),
            position,
            left_out: verdicts.into_iter().enumerate().filter(is_left_out).collect(),
            shortfall: (owed > position).then(|| Shortfall { positions: position + 1..=owed, cause }),
        })
    }
}

/// A settlement that the ledger would accept.
struct Settlement {
    position: u64,
    hashes: u64,
    check: Check,
}

impl Settlement {
    /// A higher position is better, and then fewer hashes.
    fn rank(&self) -> (u64, Reverse<u64>) {
        (self.position, Reverse(self.hashes))
    }
}

/// The search for the largest settlement.
struct Search<'a, E> {
    payee: &'a Payee<'a, E>,
    ledger: LedgerState,
    /// The highest position that the escrow covers.
    covered: u64,
    best: Option<Settlement>,
}

impl<E> Search<'_, E> {
    /// Tries the payments, which are sorted lowest first, and returns the highest position that it found valid.
    ///
    /// The payments get their verdicts only if the search has to check the whole chain.
    fn run(&mut self, candidates: &mut [Candidate]) -> Result<u64, E> {
        let with_paths = self.with_valid_paths(candidates)?;
        for payment in with_paths.iter().rev() {
            self.try_jump(payment, Some(payment))?;
        }
        let highest_with_path = with_paths.first().map_or(0, |payment| payment.position);
        let highest = candidates.last().map_or(0, |candidate| candidate.payment.position);
        // Checking the chain takes a hash for every position, so it is done only if it could change or explain the result.
        if highest == highest_with_path && self.is_best_possible(highest) {
            return Ok(highest);
        }

        self.payee.check_values(candidates);
        let Some(on_chain) = highest_valid(candidates) else { return Ok(highest_with_path) };
        if on_chain.position > highest_with_path {
            self.try_jump(on_chain, with_paths.first().copied())?;
        }
        let end_of_longest_walk = self.ledger.settled.saturating_add(MAX_WALK);
        let position = on_chain.position.min(self.covered).min(end_of_longest_walk);
        self.try_settling(Payment { position, value: self.value_at(position, on_chain), path: None })?;
        Ok(on_chain.position.max(highest_with_path))
    }

    fn best_position(&self) -> u64 {
        self.best.as_ref().map_or(self.ledger.settled, |best| best.position)
    }

    /// Whether the best settlement so far pays all that can be paid, with no more hashes than a walk would take.
    fn is_best_possible(&self, highest: u64) -> bool {
        self.best.as_ref().is_some_and(|best| {
            best.position == highest.min(self.covered) && best.hashes <= best.position - self.ledger.settled
        })
    }

    /// The highest payment whose own path is valid. If the escrow does not cover it, the highest such payment that the
    /// escrow does cover comes second.
    ///
    /// The second is needed because a dishonest payer's tree may not match its chain. Derived paths then fail, and only
    /// those that came with payments are valid.
    fn with_valid_paths<'p>(&self, candidates: &[Candidate<'p>]) -> Result<Vec<&'p Payment>, E> {
        let mut found = Vec::new();
        let highest_first = candidates.iter().rev().map(|candidate| candidate.payment);
        for payment in highest_first.filter(|payment| payment.path.is_some()) {
            let is_covered = payment.position <= self.covered;
            let is_wanted = is_covered || found.is_empty();
            if is_wanted && self.is_valid(payment.trial_settlement(self.payee.terms))? {
                found.push(payment);
                if is_covered {
                    break;
                }
            }
        }
        Ok(found)
    }

    /// Tries the highest jump that can be derived from a valid `payment`. `with_path` is a payment at or below it whose
    /// path is valid.
    fn try_jump(&mut self, payment: &Payment, with_path: Option<&Payment>) -> Result<(), E> {
        let Terms { length, spacing, .. } = self.payee.terms;
        let position = payment.position.min(self.covered);
        if spacing == 0 || position <= self.best_position() {
            return Ok(());
        }
        let known_path = with_path.and_then(|payment| Some((payment.position / spacing, payment.path.as_deref()?)));
        if let Some((checkpoint, path)) = known_path
            && checkpoint == position / spacing
        {
            let value = self.value_at(position, payment);
            return self.try_settling(Payment { position, value, path: Some(path.into()) });
        }

        // The payment is the seed of the stream's lower part. There is no such plan if it is below the first spacing, where
        // the only checkpoint is the anchor.
        let Ok(plan) = Plan::new(payment.value, payment.position, spacing) else { return Ok(()) };
        let lower_part = self.payee.hasher.build(plan);
        let Some(tree) = PartialTree::new(length / spacing + 1, lower_part.elements(), known_path) else {
            return Ok(());
        };
        let position = position.min(tree.known_leaves() * spacing - 1);
        let (start, steps) = lower_part.walk_to(position).expect("the position is not above the payment");
        let value = self.payee.hasher.walk(start, steps);
        self.try_settling(Payment { position, value, path: Some(tree.path(position / spacing)) })
    }

    /// The stream's element at `position`, from a valid payment at or above it.
    fn value_at(&self, position: u64, above: &Payment) -> Digest {
        self.payee.hasher.walk(above.value, above.position - position)
    }

    /// Keeps a payment's settlement if it is valid, and better than the best so far.
    fn try_settling(&mut self, payment: Payment) -> Result<(), E> {
        let LedgerState { stream_id, unit, escrow, settled } = self.ledger;
        if payment.position <= settled {
            return Ok(());
        }
        let mut stream = Stream { position: settled, ..self.payee.terms.opened(unit.get(), escrow) };
        // The ledger's head is the element at the settled position. Deriving it from the payment is safe: a jump does not
        // read the head, and a payment that is walked has already been checked down to the anchor.
        if settled > 0 {
            stream.head = self.value_at(settled, &payment);
        }
        let check = payment.settlement(stream_id, stream);
        let Ok(hashes) = check.hashes() else { return Ok(()) };
        let found = Settlement { position: payment.position, hashes, check };
        let is_better = self.best.as_ref().is_none_or(|best| found.rank() > best.rank());
        if is_better && self.is_valid(found.check.clone())? {
            self.best = Some(found);
        }
        Ok(())
    }

    fn is_valid(&self, check: Check) -> Result<bool, E> {
        Ok((self.payee.judge_settlements)(vec![check])? == [Verdict::Valid])
    }
}
