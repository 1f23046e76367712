//! Matching the deals that the ledger asks for with those in a store.

use std::collections::HashMap;
use std::path::Path;

use proofhouse_kernels::Digest;
use proofhouse_ledger::rules::storage::StorageClaim;
use thiserror::Error;

use super::deal_store::{StoredDeal, readable, resolve};
use super::error::StoreError;
use crate::deal::{Deal, DealError};

/// A store's deals, by id and by root.
pub struct Catalog<'a> {
    deals: &'a [StoredDeal],
    by_id: HashMap<Digest, &'a Result<Deal, DealError>>,
    by_root: HashMap<Digest, &'a Deal>,
}

/// What the ledger asks of one deal in a round.
#[derive(Clone, Copy, Debug)]
pub struct DealRequest {
    /// The ledger's id for the deal.
    pub deal_id: Digest,
    /// The root of its tree. This finds the file of a deal that was not added under its id.
    pub root: Option<Digest>,
    /// Its leaves. If given, this must be the size of the tree that is found.
    pub size: Option<u64>,
    /// The randomness that the round's challenges are drawn from.
    pub beacon: Digest,
    /// The round's number.
    pub round: u32,
    /// How many leaves are asked for.
    pub challenges: u8,
}

/// A claim to answer, and the deal in the store that has its tree.
#[derive(Clone, Debug)]
pub struct DueDeal {
    /// The claim, under the ledger's id.
    pub claim: StorageClaim,
    /// The deal, which the store may keep under another id.
    pub deal: Deal,
}

/// Why a request matches no deal that could answer it.
#[derive(Debug, Error)]
#[expect(missing_docs, reason = "each variant's message says what it is")]
pub enum LookupError<'a> {
    #[error("the store has no deal of this id: give its root too")]
    UnknownId,
    #[error("the store has no deal with its root")]
    UnknownRoot,
    #[error("{0}")]
    BadIndex(&'a DealError),
    #[error("the tree of that root has size {0}")]
    WrongSize(u64),
    #[error("it has no ledger id, which decides its challenges")]
    NoLedgerId(&'a Deal),
}

impl<'a> Catalog<'a> {
    /// The catalog of what [`DealStore::deals`](super::DealStore::deals) returned.
    pub fn new(deals: &'a [StoredDeal]) -> Self {
        Self {
            deals,
            by_id: deals.iter().map(|stored| (stored.id, &stored.deal)).collect(),
            by_root: readable(deals).map(|deal| (deal.root, deal)).collect(),
        }
    }

    /// The id of every deal, in the store's order.
    pub fn ids(&self) -> impl Iterator<Item = Digest> {
        self.deals.iter().map(|stored| stored.id)
    }

    /// Whether this path leads to the file of any deal.
    pub fn has_file(&self, path: &Path) -> Result<bool, StoreError> {
        let path = resolve(path)?;
        Ok(readable(self.deals).any(|deal| deal.path == path))
    }

    /// The claim that a request asks for, and the deal to answer it from.
    pub fn find(&self, request: &DealRequest) -> Result<DueDeal, LookupError<'a>> {
        let with_id = self.by_id.get(&request.deal_id).copied();
        let deal = match (request.root, with_id) {
            (None, None) => return Err(LookupError::UnknownId),
            (None, Some(stored)) => stored.as_ref().map_err(LookupError::BadIndex)?,
            (Some(root), Some(Ok(deal))) if deal.root == root => deal,
            (Some(root), _) => self.by_root.get(&root).copied().ok_or(LookupError::UnknownRoot)?,
        };
        if request.size.is_some_and(|size| size != deal.stamp.leaves()) {
            return Err(LookupError::WrongSize(deal.stamp.leaves()));
        }
        // A root that stands in for the id would draw other challenges than the ledger's.
        if request.deal_id == deal.root {
            return Err(LookupError::NoLedgerId(deal));
        }
        let claim = deal.claim(request.beacon, request.round, request.challenges);
        Ok(DueDeal { claim: StorageClaim { deal_id: request.deal_id, ..claim }, deal: deal.clone() })
    }
}
