//! What each instance of a chip starts from: a signature's verification, run plainly and written down step by step.
//!
//! Nothing here checks anything. An invalid signature gives records too, which the chips then reject.

mod ml_dsa;
mod record;
mod slh_dsa;

use proofhouse_protocol::scheme::ProvedScheme;
use proofhouse_protocol::signatures::{HiddenSignature, LoopCounts};
use proofhouse_protocol::task::Task;
use proofhouse_verifier::Backend;
use rayon::prelude::*;

use self::record::Position;
pub(crate) use self::record::Records;

impl Records {
    /// The records of a segment's signatures. `signatures` has those of the whole proof.
    pub fn of_segment(backend: Backend, tasks: &[Task], signatures: &[HiddenSignature<'_>]) -> Self {
        let tasks: Vec<_> = tasks.iter().filter_map(Task::signature).collect();
        let each = tasks.par_iter().enumerate().map(|(id, task)| {
            let hands_key_on = tasks.get(id + 1).is_some_and(|next| next.shares_key);
            Self::of(backend, &signatures[task.ordinal], Position { id, shares_key: task.shares_key, hands_key_on })
        });
        each.reduce(Self::default, |mut all, Self(more)| {
            more.into_iter().for_each(|(kind, words)| all.0.entry(kind).or_default().extend(words));
            all
        })
    }

    fn of(backend: Backend, signature: &HiddenSignature<'_>, position: Position) -> Self {
        let mut records = Self::default();
        match signature.scheme {
            ProvedScheme::SlhDsa(set) => slh_dsa::record(set, signature, position.id, &mut records),
            ProvedScheme::MlDsa44 => ml_dsa::record(backend, signature, position, &mut records),
        }
        records
    }
}

/// The hint for a signature.
pub(crate) fn loop_counts(backend: Backend, signature: &HiddenSignature<'_>) -> LoopCounts {
    Records::of(backend, signature, Position::default()).loop_counts()
}
