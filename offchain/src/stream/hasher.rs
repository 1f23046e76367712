//! The hashing of one stream: building it, recovering it, and revealing its payments.

use std::ops::ControlFlow;

use proofhouse_kernels::{Digest, Engine};
use proofhouse_ledger::Rejection;
use thiserror::Error;
use zeroize::Zeroizing;

use super::build::{BuiltStream, build_all, walk_all};
use super::payment::{Payment, Terms};
use super::plan::Plan;

/// A part of the work that may take long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Building a stream, counted in hashes.
    Building,
    /// Walking down a chain, counted in hashes.
    Walking,
    /// Auditing, counted in payments.
    Auditing,
}

/// Called when a stage starts, with the amount of its work. The closure that it returns is given each further amount
/// done, and is dropped when the stage ends.
pub type StartProgress<'a> = &'a dyn Fn(Stage, u64) -> Box<dyn Fn(u64)>;

/// An engine for a stream's hashing, and where its progress is reported.
///
/// Nothing checks these hashes, so the engine should be the CPU's. A few chains gain nothing from a GPU anyway.
#[derive(Clone, Copy)]
pub struct ChainHasher<'a> {
    pub(super) engine: &'a dyn Engine,
    pub(super) start_progress: StartProgress<'a>,
}

/// Why a stream cannot be recovered.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum RecoverError {
    #[error(transparent)]
    Shape(#[from] Rejection),
    #[error("that seed does not make the stream of these terms")]
    WrongSeed,
}

/// Why a payment cannot be revealed.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum RevealError {
    #[error("payments are numbered from 1")]
    PositionZero,
    #[error("{position} is past the stream's length, {length}")]
    PastTheEnd { position: u64, length: u64 },
}

impl<'a> ChainHasher<'a> {
    /// A hasher that reports no progress.
    pub fn new(engine: &'a dyn Engine) -> Self {
        Self { engine, start_progress: &|_, _| Box::new(|_| ()) }
    }

    /// The same hasher, reporting its progress.
    pub fn with_progress(self, start_progress: StartProgress<'a>) -> Self {
        Self { start_progress, ..self }
    }

    /// Builds a stream.
    pub fn build(&self, plan: Plan) -> BuiltStream {
        let mut on_progress = self.start(Stage::Building, plan.length());
        build_all(self.engine, vec![plan], &mut on_progress).expect("nothing stops it").remove(0)
    }

    /// Builds a stream again from its seed. The terms must match, so that no mistake makes a second stream of one seed.
    pub fn recover(&self, seed: Digest, terms: Terms) -> Result<BuiltStream, RecoverError> {
        let stream = self.build(Plan::new(seed, terms.length, terms.spacing)?);
        if Terms::of(&stream) == terms { Ok(stream) } else { Err(RecoverError::WrongSeed) }
    }

    /// The payments at these positions, in the same order.
    pub fn reveal(
        &self,
        stream: &BuiltStream,
        positions: &[u64],
    ) -> Result<impl Iterator<Item = Payment>, RevealError> {
        if positions.contains(&0) {
            return Err(RevealError::PositionZero);
        }
        let length = stream.plan().length();
        let walk_to = |&position| stream.walk_to(position).ok_or(RevealError::PastTheEnd { position, length });
        let walks = positions.iter().map(walk_to).collect::<Result<_, _>>()?;
        let payment =
            |(&position, value)| Payment { position, value, path: stream.jump(position).map(|(_, path)| path) };
        Ok(positions.iter().zip(self.walk_each(walks)).map(payment))
    }

    /// The element that is `steps` below `value`.
    pub(super) fn walk(&self, value: Digest, steps: u64) -> Digest {
        self.walk_each(vec![(value, steps)])[0]
    }

    fn walk_each(&self, walks: Vec<(Digest, u64)>) -> Vec<Digest> {
        let mut walks = Zeroizing::new(walks);
        let mut on_progress = self.start(Stage::Walking, walks.iter().map(|(_, steps)| steps).sum());
        _ = walk_all(self.engine, &mut walks, &mut on_progress);
        walks.iter().map(|&(end, _)| end).collect()
    }

    fn start(&self, stage: Stage, total: u64) -> impl FnMut(u64) -> ControlFlow<()> {
        let report = (self.start_progress)(stage, total);
        move |done| {
            report(done);
            ControlFlow::Continue(())
        }
    }
}
