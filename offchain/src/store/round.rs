//! Answering a round, such that no one file can cost the other deals their answers.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::time::SystemTime;

use proofhouse_kernels::Backend;
use proofhouse_ledger::rules::storage::StorageCheck;

use super::catalog::DueDeal;
use super::deal_store::DealStore;
use super::error::StoreError;
use super::probe;
use super::scrub::Scrubbed;
use super::timeout::{self, Heartbeat, WaitError};
use crate::deal::{Deal, DealError};

/// An answer takes many reads. With more answers under way than this, a slow disk would finish none in time.
const MAX_READERS: usize = 64;

/// Reads the answers of a round from a store.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    /// The store that holds the deals.
    pub store: &'a DealStore,
    /// The CPU's backend, which does all the hashing.
    pub backend: Backend,
    /// When the answers must have been read and proved.
    pub deadline: Option<SystemTime>,
}

/// What [`Round::keep_unchanged`] reports as it goes.
#[derive(Debug)]
pub enum RoundEvent<'a> {
    /// This deal's file has another modification time, so all of it is about to be read.
    Rereading(&'a Deal),
    /// That file was read, and is unchanged.
    Reread(Scrubbed),
    /// There was no time to read all of that file, so only its challenged leaves will be checked.
    RereadAbandoned,
    /// This deal gets no answer.
    Failed(&'a DueDeal, &'a StoreError),
}

impl Round<'_> {
    /// Drops the deals whose files are gone, hang or have changed.
    ///
    /// A file with another modification time is read whole, to tell whether it has changed. With a deadline, all such
    /// reading gets only a share of the time that is left.
    pub fn keep_unchanged(&self, due: Vec<DueDeal>, on_event: &mut dyn FnMut(RoundEvent)) -> Vec<DueDeal> {
        let probed: Vec<_> = probe::may_have_changed(due.iter().map(|due| &due.deal), self.deadline).collect();
        let reread_until = self.deadline.map(|deadline| SystemTime::now() + timeout::share_of_time_left(deadline));
        // Several claims may share one deal, whose file is read only once.
        let mut reread = HashMap::new();
        let mut unchanged = Vec::new();
        for (due, may_have_changed) in due.into_iter().zip(probed) {
            let error = match &may_have_changed {
                Ok(false) => None,
                Ok(true) => {
                    let result =
                        reread.entry(due.deal.id).or_insert_with(|| self.reread(&due.deal, reread_until, on_event));
                    result.as_ref().err()
                }
                Err(error) => Some(error),
            };
            match error {
                Some(error) => on_event(RoundEvent::Failed(&due, error)),
                None => unchanged.push(due),
            }
        }
        unchanged
    }

    /// Each deal's answer, in order. The iterator ends early if the deadline passes.
    ///
    /// The answers are read on many threads. Unless a file hangs, they are read only a few megabytes ahead.
    pub fn answers(self, due: &[DueDeal]) -> impl Iterator<Item = (&DueDeal, Result<StorageCheck, StoreError>)> {
        let Self { store, backend, deadline } = self;
        let reads = due.iter().map(move |&DueDeal { claim, deal: Deal { id, .. } }| {
            let store = store.clone();
            move |_: &Heartbeat| {
                let saved = store.open(&id)?;
                if saved.deal.root != claim.root {
                    return Err(StoreError::Replaced);
                }
                Ok(saved.answer(backend, claim)?)
            }
        });
        let answers = timeout::run_all(reads, MAX_READERS, timeout::for_one_file(deadline)).map(|result| result?);
        due.iter().take_while(move |_| !has_passed(deadline)).zip(answers)
    }

    /// Reads a deal's whole file, and fails if it has changed. Running out of time is not a failure.
    fn reread(
        &self,
        deal: &Deal,
        until: Option<SystemTime>,
        on_event: &mut dyn FnMut(RoundEvent),
    ) -> Result<(), StoreError> {
        on_event(RoundEvent::Rereading(deal));
        let store = self.store.clone();
        let backend = self.backend;
        let id = deal.id;
        let scrub = move |heartbeat: &Heartbeat| {
            let on_progress = |_| {
                heartbeat.beat();
                if has_passed(until) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            on_progress(0).continue_value().ok_or(DealError::Stopped)?;
            store.scrub(&id, &backend, &on_progress)
        };
        match timeout::run(scrub, timeout::for_one_file(until)) {
            Err(WaitError::TimedOut(_)) | Ok(Err(StoreError::Deal(DealError::Stopped))) => {
                on_event(RoundEvent::RereadAbandoned);
            }
            finished => on_event(RoundEvent::Reread(finished??)),
        }
        Ok(())
    }
}

fn has_passed(time: Option<SystemTime>) -> bool {
    time.is_some_and(|time| SystemTime::now() >= time)
}
