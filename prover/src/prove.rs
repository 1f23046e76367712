//! From checks to a verified proof, on one machine.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use parking_lot::Mutex;
use proofhouse_proving_kernels::ProvingEngine;
use proofhouse_verifier::{Check, VerifiedBundle};
use rayon::prelude::*;

use crate::pieces::{Progress, prove_leaf, prove_node};
use crate::{Assembly, Input, Piece, Plan, ProveError};

/// Makes proofs, and the pieces of proofs.
#[derive(Clone)]
pub struct Prover {
    engine: Arc<dyn ProvingEngine>,
    memory: u64,
}

/// One job under way.
struct Job<'a> {
    plan: &'a Plan,
    checks: &'a [&'a Check],
    assembly: Mutex<Assembly<Arc<[u8]>>>,
    /// The estimated seconds that are done of each piece.
    done: Mutex<BTreeMap<Piece, f64>>,
    seconds: f64,
    progress: Progress<'a>,
    /// The bundle, or the first error.
    outcome: Mutex<Option<Result<VerifiedBundle, ProveError>>>,
}

impl Prover {
    /// A prover that works on this engine, usually [`Backend::detect`](proofhouse_verifier::Backend::detect), and the current
    /// rayon pool. It takes at most `memory` bytes besides the checks, and proves as many leaves at once as fit.
    pub fn new(engine: impl ProvingEngine + 'static, memory: u64) -> Self {
        Self { engine: Arc::new(engine), memory }
    }

    /// Cuts checks that are all valid into leaves that this prover has the memory for.
    pub fn plan(&self, checks: &[&Check]) -> Result<Plan, ProveError> {
        Plan::new(self.engine.cpu(), checks, self.memory)
    }

    /// The most memory that it takes.
    pub fn memory(&self) -> u64 {
        self.memory
    }

    /// Proves one piece. The result is for [`Plan::accept`] or, if it is the top, for [`Plan::bundle`].
    pub fn prove_piece(&self, input: &Input<'_>, progress: Progress<'_>) -> Result<Vec<u8>, ProveError> {
        match input {
            Input::Leaf(leaf, _) if leaf.cost.bytes > self.memory => {
                Err(ProveError::Memory { needed: leaf.cost.bytes, limit: self.memory })
            }
            Input::Leaf(leaf, checks) => prove_leaf(&*self.engine, leaf, checks, progress),
            Input::Node(node, children) => prove_node(&*self.engine, *node, children, progress),
        }
    }

    /// Proves checks that are all valid, and verifies the proof.
    pub fn prove(&self, checks: &[impl Borrow<Check>]) -> Result<VerifiedBundle, ProveError> {
        self.prove_watched(&Vec::from_iter(checks.iter().map(Borrow::borrow)), &|_| ControlFlow::Continue(()))
    }

    /// [`Self::prove`], reporting its progress.
    pub fn prove_watched(&self, checks: &[&Check], progress: Progress<'_>) -> Result<VerifiedBundle, ProveError> {
        let plan = self.plan(checks)?;
        let costs = || plan.tree().pieces().map(|piece| plan.cost(piece));
        let at_once =
            (self.memory / costs().map(|cost| cost.bytes).fold(1, u64::max)).min(rayon::current_num_threads() as u64);
        let (assembly, seconds) = (Assembly::new(plan.tree()).into(), costs().map(|cost| cost.seconds()).sum());
        let job =
            Job { plan: &plan, checks, assembly, done: Mutex::default(), seconds, progress, outcome: Mutex::default() };

        // Whoever finishes a node's last child goes on to the node, so nobody waits.
        (0..at_once as usize).into_par_iter().with_max_len(1).for_each(|_| {
            while let Some((piece, children)) = job.take() {
                if let Some(outcome) = self.advance(&job, piece, &children).transpose() {
                    job.outcome.lock().get_or_insert(outcome);
                }
            }
        });
        let bundle = job.outcome.into_inner().expect("the top was proved, or some piece failed")?;
        progress(1.0).continue_value().map(|()| bundle).ok_or(ProveError::Stopped)
    }

    /// Proves a piece of a job. Returns the bundle, if that piece is the top.
    fn advance(
        &self,
        job: &Job<'_>,
        piece: Piece,
        children: &[Arc<[u8]>],
    ) -> Result<Option<VerifiedBundle>, ProveError> {
        let proof = self.prove_piece(&job.plan.input(piece, job.checks, children), &|done| job.report(piece, done))?;
        if piece == job.plan.tree().top() {
            return job.plan.bundle(&proof).map(Some);
        }
        job.plan.accept(piece, &proof)?;
        job.assembly.lock().finish(piece, proof.into());
        job.report(piece, 1.0).continue_value().map(|()| None).ok_or(ProveError::Stopped)
    }
}

impl Job<'_> {
    fn take(&self) -> Option<(Piece, Vec<Arc<[u8]>>)> {
        self.outcome.lock().is_none().then(|| self.assembly.lock().take())?
    }

    fn report(&self, piece: Piece, share: f64) -> ControlFlow<()> {
        if self.outcome.lock().is_some() {
            return ControlFlow::Break(());
        }
        let mut done = self.done.lock();
        done.insert(piece, share * self.plan.cost(piece).seconds());
        (self.progress)((done.values().sum::<f64>() / self.seconds).min(1.0))
    }
}
