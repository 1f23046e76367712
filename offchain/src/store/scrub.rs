//! Reading every byte of deals' files, to find corruption before a challenge does.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;

use proofhouse_kernels::{Digest, Engine};

use super::deal_store::{DealStore, StoredDeal, readable};
use super::error::StoreError;
use super::probe;
use crate::deal::hash_file;
use crate::new_file::WriteError;

/// The state of the index of a deal whose file was found sound.
#[derive(Debug)]
pub enum Scrubbed {
    /// The index is intact and up to date.
    Intact,
    /// The index at this path was damaged, and has been written again.
    Repaired(PathBuf),
    /// The index is intact, but the file's new modification time could not be saved. The next round reads it all again.
    TimeNotSaved(WriteError),
}

impl DealStore {
    /// Reads each deal's whole file as the iterator reaches it, and compares it with the index.
    ///
    /// Nothing checks the hashes, so the engine must be one that can be trusted. `on_progress` is as for [`hash_file`].
    pub fn scrub_all<'a>(
        &'a self,
        deals: &'a [StoredDeal],
        engine: &'a dyn Engine,
        on_progress: &'a dyn Fn(u64) -> ControlFlow<()>,
    ) -> impl Iterator<Item = (&'a StoredDeal, Result<Scrubbed, StoreError>)> {
        // Each file is first opened with a timeout, so that a dead mount does not keep the others from being read.
        let probed = readable(deals).zip(probe::may_have_changed(readable(deals), None));
        let mut failed: HashMap<_, _> = probed.filter_map(|(deal, result)| Some((deal.id, result.err()?))).collect();
        deals.iter().map(move |stored| match failed.remove(&stored.id) {
            Some(error) => (stored, Err(error)),
            None => (stored, self.scrub(&stored.id, engine, on_progress)),
        })
    }

    /// Reads a deal's whole file. If the file is sound, this rewrites an index that is damaged or out of date.
    pub(super) fn scrub(
        &self,
        id: &Digest,
        engine: &dyn Engine,
        on_progress: &dyn Fn(u64) -> ControlFlow<()>,
    ) -> Result<Scrubbed, StoreError> {
        let saved = self.open(id)?;
        // A file of another length fails here, before it is read.
        saved.deal.may_have_changed()?;
        let mut fresh = hash_file(engine, &saved.deal.path, on_progress)?;
        fresh.deal.id = *id;
        if !saved.agrees_with(&fresh)? {
            let index = self.index_path(id);
            return match self.save(&fresh) {
                Ok(()) => Ok(Scrubbed::Repaired(index)),
                Err(cause) => Err(StoreError::CannotRepair { index, cause }),
            };
        }
        if fresh.deal.stamp != saved.deal.stamp
            && let Err(error) = self.save(&fresh)
        {
            return Ok(Scrubbed::TimeNotSaved(error));
        }
        Ok(Scrubbed::Intact)
    }
}
