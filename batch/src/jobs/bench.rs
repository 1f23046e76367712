//! Places where one bundle at a time is proved.

use std::io;
use std::ops::ControlFlow;

use proofhouse_prover::{ProveError, Prover};
use proofhouse_verifier::{Check, VerifiedBundle};
use rayon::ThreadPool;

use super::workers::isolated;
use crate::pool;
use crate::schedule::{Costs, Presence};

/// Is told every so often how far a proof is, and answers whether it is still wanted.
pub type Wanted<'a> = &'a mut (dyn FnMut(Progress) -> ControlFlow<()> + Send);

/// How far a bench is with a bundle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// Until now it has been busy for another server.
    Waiting,
    /// This share is done.
    Share(f64),
}

/// A place where one bundle at a time is proved: to the scheduler, a worker.
pub trait Bench: Send + Sync {
    /// Who it is, and whether others are using it.
    fn presence(&self) -> Presence;

    /// A verified proof of exactly these checks, all of which are valid.
    fn prove(&self, checks: Vec<Check>, wanted: Wanted<'_>) -> Result<VerifiedBundle, Setback>;
}

/// Why there is no proof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setback {
    /// It was no longer wanted, or the bench has closed. No one is to blame.
    Stopped,
    /// For this reason, which would be the same on any bench and may be one of the jobs.
    Failed(String),
    /// For this reason, which is probably the bench.
    Faulty(String),
}

/// What a prover with this many threads is taken to cost until it has been measured.
pub(crate) fn guess(threads: usize) -> Costs {
    // Two threads are about 1.7 times as quick as one.
    Costs::CORE.quicker((threads.max(1) as f64).powf(0.8))
}

/// This machine's cores, and whatever device a prover has.
pub struct LocalBench {
    presence: Presence,
    prover: Prover,
    /// In a shared pool, a thread that waits in one proof could take up the whole of another.
    pool: ThreadPool,
}

impl LocalBench {
    /// It uses this many threads, at a low priority.
    pub fn new(name: &str, prover: Prover, threads: usize) -> io::Result<Self> {
        let presence = Presence { name: name.into(), guess: guess(threads), backlog: 0.0 };
        Ok(Self { presence, prover, pool: pool::background("proving", threads).map_err(io::Error::other)? })
    }
}

impl Bench for LocalBench {
    fn presence(&self) -> Presence {
        self.presence.clone()
    }

    fn prove(&self, checks: Vec<Check>, wanted: Wanted<'_>) -> Result<VerifiedBundle, Setback> {
        let prove = || self.prover.prove_watched(&checks, &mut |done| wanted(Progress::Share(done)));
        isolated(|| {
            self.pool.install(prove).map_err(|error| match error {
                ProveError::Stopped => Setback::Stopped,
                error => Setback::Failed(error.to_string()),
            })
        })
    }
}
