//! A job as pieces of work, and the check of each piece's result.

use std::borrow::Borrow;

use proofhouse_kernels::Backend;
use proofhouse_kernels::binary::Gf192;
use proofhouse_ledger::{Check, Claim};
use proofhouse_protocol::hash::words_of;
use proofhouse_protocol::statement::{Statement, list_members, place_of};
use proofhouse_protocol::transcript::Role;
use proofhouse_protocol::verify::{Span, Verified};
use proofhouse_protocol::{Failure, proof};
use proofhouse_verifier::VerifiedBundle;
use rayon::prelude::*;

use crate::cutting::cut;
use crate::leaf::{Cost, Leaf};
use crate::load::node_cost;
use crate::tasks::{NumberedCheck, claim_of};
use crate::{Input, Node, Piece, ProveError, Tree};

/// The most memory that a leaf takes. With at least this much, a job's leaves and its proof do not depend on the limit.
pub const LEAF_BYTES: u64 = 1 << 30;

/// The most bytes of a proof, apart from its list of batches' members. Only a lone leaf comes near.
pub const MAX_PROOF_BYTES: u64 = 320 << 10;

/// The leaves of a job, and what its proof needs besides.
pub struct Plan {
    pub(crate) claims: Vec<Claim>,
    pub(crate) members: Vec<u8>,
    leaves: Vec<Leaf>,
}

/// The length of a piece below the top.
pub fn piece_bytes(piece: Piece) -> u64 {
    if piece.level == 0 { 333_448 } else { 190_064 }
}

impl Plan {
    /// Cuts checks, which must all be valid, into leaves that each take at most `memory` bytes.
    pub fn new(backend: Backend, checks: &[&Check], memory: u64) -> Result<Self, ProveError> {
        let claims = Vec::from_par_iter(checks.par_iter().enumerate().map(|(index, check)| claim_of(index, check)));
        let claims = claims.into_iter().collect::<Result<Vec<_>, _>>()?;
        for (index, check) in checks.iter().enumerate() {
            check.work().map_err(|rule| ProveError::Invalid { index, rule })?;
        }
        let members = list_members(checks.iter().copied().map(place_of));
        let statement = Statement::of(&claims.as_slice(), &members)?;
        let leaves = cut(backend, &NumberedCheck::all(0, 0, checks, &claims), &statement, memory.min(LEAF_BYTES))?;
        Ok(Self { claims, members, leaves })
    }

    /// Its leaves.
    pub fn leaves(&self) -> &[Leaf] {
        &self.leaves
    }

    /// Its tree.
    pub fn tree(&self) -> Tree {
        Tree(self.leaves.len())
    }

    /// About what one of its pieces takes.
    pub fn cost(&self, piece: Piece) -> Cost {
        if piece.level == 0 { self.leaves[piece.index].cost } else { node_cost(self.tree().children(piece).count()) }
    }

    /// What a worker needs for a piece, given all of the job's checks and the proofs of the piece's children.
    pub fn input<'a, C>(&'a self, piece: Piece, checks: &'a [C], children: &'a [impl AsRef<[u8]>]) -> Input<'a>
    where
        C: Borrow<Check>,
    {
        match self.leaves.get(piece.index).filter(|_| piece.level == 0) {
            Some(leaf) => Input::Leaf(leaf, leaf.excerpt(checks)),
            None => {
                let node = Node { has_leaves: piece.level == 1, is_seal: piece == self.tree().top() };
                Input::Node(node, children.iter().map(AsRef::as_ref).collect())
            }
        }
    }

    /// Checks that `bytes` prove this piece, wherever they come from. The top is for [`Self::bundle`].
    pub fn accept(&self, piece: Piece, bytes: &[u8]) -> Result<(), ProveError> {
        let tree = self.tree();
        if !tree.has(piece) || piece == tree.top() {
            return Err(Failure::OtherClaims.into());
        }
        let Verified { span, height, .. } =
            proof::verify_piece(if piece.level == 0 { Role::Leaf } else { Role::Node }, bytes)?;
        if height != Gf192::from(1 << piece.level) {
            return Err(Failure::Height.into());
        }
        let leaves = &self.leaves[tree.under(piece, 0)];
        let [start, end] =
            [&leaves[0].start, &leaves[leaves.len() - 1].end].map(|carry| words_of(&carry.digest()).map(Gf192::from));
        if span == (Span { start, end }) { Ok(()) } else { Err(Failure::OtherClaims.into()) }
    }

    /// The job's proof, from that of its top piece.
    pub fn bundle(&self, top: &[u8]) -> Result<VerifiedBundle, ProveError> {
        Ok(VerifiedBundle::verify(self.claims.clone(), proof::assemble(&self.members, top))?)
    }
}
