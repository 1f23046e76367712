//! Places where one bundle at a time is proved.

use std::io;
use std::ops::ControlFlow;

use proofhouse_prover::{ProveError, Prover};
use proofhouse_verifier::{Check, VerifiedBundle};
use rayon::ThreadPool;

use super::workers::isolated;
use crate::pool;

/// Is asked every so often whether the proof is still wanted.
pub type Wanted<'a> = &'a mut (dyn FnMut() -> ControlFlow<()> + Send);

/// A place where one bundle at a time is proved.
pub trait Bench: Send + Sync {
    /// Whether it should be given a bundle now.
    fn is_open(&self) -> bool {
        true
    }

    /// Another like it, which is put to work once this one has had some.
    fn next(&self) -> Option<Box<dyn Bench>> {
        None
    }

    /// A verified proof of exactly these checks, all of which are valid.
    fn prove(&self, checks: Vec<Check>, wanted: Wanted<'_>) -> Result<VerifiedBundle, Setback>;
}

/// Why there is no proof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setback {
    /// It was no longer wanted, or the bench has closed. The jobs are not to blame.
    Stopped,
    /// For this reason, which may be one of the jobs.
    Failed(String),
}

/// This machine's cores, and whatever devices a prover has.
pub struct LocalBench {
    prover: Prover,
    /// In a shared pool, a thread that waits in one proof could take up the whole of another.
    pool: ThreadPool,
}

impl LocalBench {
    /// It uses this many threads, at a low priority.
    pub fn new(prover: Prover, threads: usize) -> io::Result<Self> {
        Ok(Self { prover, pool: pool::background("proving", threads).map_err(io::Error::other)? })
    }
}

impl Bench for LocalBench {
    fn prove(&self, checks: Vec<Check>, wanted: Wanted<'_>) -> Result<VerifiedBundle, Setback> {
        isolated(|| {
            self.pool.install(|| self.prover.prove_watched(&checks, &mut |_| wanted())).map_err(|error| match error {
                ProveError::Stopped => Setback::Stopped,
                error => Setback::Failed(error.to_string()),
            })
        })
    }
}
