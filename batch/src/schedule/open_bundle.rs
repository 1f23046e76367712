//! A sealed bundle of several pieces, which workers take one at a time.

use std::collections::BTreeMap;

use proofhouse_prover::{Assembly, Piece, Tree};

use super::Scheduler;
use super::queue::Request;
use super::work::{Later, Work};

/// Keeps a request for its next piece in the scheduler's queue, for as long as a piece can start. `P` is a piece's proof.
pub(crate) struct OpenBundle<P> {
    /// The whole bundle, under its first job's id.
    request: Request,
    tree: Tree,
    /// Each leaf's share of the work.
    shares: Vec<f64>,
    assembly: Assembly<P>,
    /// The shares of the leaves that are ready, added up.
    unassigned: f64,
    /// The pieces that workers have, and how much of each is done.
    running: BTreeMap<Piece, f64>,
}

impl<P: Clone> OpenBundle<P> {
    /// `weights` has the relative cost of each leaf, and `done` the pieces that were proved before a restart.
    pub fn new(request: Request, weights: &[f64], done: impl IntoIterator<Item = (Piece, P)>) -> Self {
        let (tree, total) = (Tree(weights.len()), weights.iter().sum::<f64>());
        let shares = Vec::from_iter(weights.iter().map(|weight| weight / total));
        let mut assembly = Assembly::new(tree);
        done.into_iter().for_each(|(piece, proof)| assembly.finish(piece, proof));
        let unassigned = assembly.ready().filter(|piece| piece.level == 0).map(|leaf| shares[leaf.index]).sum();
        Self { request, tree, shares, assembly, unassigned, running: BTreeMap::new() }
    }

    fn share(&self, piece: Piece) -> f64 {
        if piece.level == 0 { self.shares[piece.index] } else { 0.0 }
    }

    pub fn work(&self, piece: Piece) -> Work {
        self.request.work.times(self.share(piece)) + Work::of_nodes(self.tree.children(piece).count())
    }

    /// Gives the next piece, with its children's proofs, to the worker that the scheduler has chosen for this bundle.
    pub fn take(&mut self, scheduler: &mut Scheduler, worker: &str, now: f64) -> (Piece, Vec<P>) {
        let (piece, children) = self.assembly.take().expect("a bundle is queued only while a piece is ready");
        self.unassigned -= self.share(piece);
        self.running.insert(piece, 0.0);
        scheduler.revise_task(worker, self.work(piece), now);
        self.queue_next(scheduler, now);
        (piece, children)
    }

    /// Ends the work on a piece. Without a proof, it is queued again.
    pub fn finish(&mut self, scheduler: &mut Scheduler, piece: Piece, proof: Option<P>, now: f64) {
        self.running.remove(&piece);
        match proof {
            Some(proof) => self.assembly.finish(piece, proof),
            None => {
                self.assembly.put_back(piece);
                self.unassigned += self.share(piece);
            }
        }
        self.queue_next(scheduler, now);
    }

    /// All of the worth rests on what is left, so the further a bundle has come, the more each piece is worth.
    fn queue_next(&self, scheduler: &mut Scheduler, now: f64) {
        let Some(piece) = self.assembly.ready().next() else { return };
        let later_share = (self.unassigned - self.share(piece)).max(0.0);
        let worth = self.request.worth / (1.0 + later_share * self.tree.0 as f64);
        let request = Request { work: self.work(piece), worth, exclusive: true, ..self.request.clone() };
        scheduler.queue.resume(request, self.later(later_share, piece.level), now);
    }

    fn later(&self, share: f64, level: u32) -> Later {
        Later { work: self.request.work.times(share), levels: self.tree.top().level - level }
    }

    pub fn set_progress(&mut self, piece: Piece, done: f64) {
        self.running.entry(piece).and_modify(|progress| *progress = done);
    }

    /// How many leaves are done, and how many there are.
    pub fn leaves(&self) -> [usize; 2] {
        [self.assembly.leaves_done(), self.tree.0]
    }

    /// The share of the leaves' work that is left.
    fn share_left(&self) -> f64 {
        let running = self.running.iter().map(|(&piece, done)| self.share(piece) * (1.0 - done));
        (self.unassigned + running.sum::<f64>()).clamp(0.0, 1.0)
    }

    /// From 0 to 1. The nodes that end a job count as the last twentieth.
    pub fn progress(&self) -> f64 {
        0.95 * (1.0 - self.share_left())
    }

    /// When it should be done, if the workers do nothing else.
    pub fn eta(&self, scheduler: &Scheduler, now: f64) -> Option<f64> {
        let (_, worker) = scheduler.quickest(scheduler.present(), now)?;
        let lowest = self.assembly.ready().chain(self.running.keys().copied()).map(|piece| piece.level).min()?;
        let (left, one_leaf) = (self.share_left(), self.share_left().min(self.shares[0]));
        let later = self.later(left - one_leaf, lowest.saturating_sub(1));
        let work = self.request.work.times(one_leaf);
        Some(now + worker.cost_model(now).forecast_job(work, later, scheduler.capacity(worker)).median)
    }
}
