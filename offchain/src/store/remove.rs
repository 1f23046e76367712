//! Deciding which deals a request to remove some means.

use std::collections::HashSet;

use proofhouse_kernels::Digest;

use super::deal_store::{DealName, DealStore, StoredDeal, readable, resolve};
use super::error::StoreError;
use super::probe;
use crate::deal::Deal;

/// What to do with a deal that a name matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    /// Call [`DealStore::remove`].
    Remove,
    /// It is the current deal of a file that also has stale ones.
    Keep,
}

impl DealStore {
    /// The deals that these names match, each with whether to remove it. Nothing is removed yet.
    ///
    /// A file that changed and was added again has stale deals and current ones. Naming that file means only the stale
    /// ones. A current one is removed if it is named by its id.
    pub fn plan_removal(&self, names: &[DealName]) -> Result<Vec<(StoredDeal, Removal)>, StoreError> {
        let deals = self.deals_named(names)?;
        let named_paths = names.iter().map(|name| resolve(&name.path)).collect::<Result<HashSet<_>, _>>()?;
        let named_ids: HashSet<_> = names.iter().filter_map(|name| name.id).collect();

        let of_named_files: Vec<_> = readable(&deals).filter(|deal| named_paths.contains(&deal.path)).collect();
        let mut current = HashSet::new();
        for of_one_file in of_named_files.chunk_by(|a, b| a.path == b.path) {
            current.extend(current_if_changed(of_one_file)?);
        }
        let decide = |stored: StoredDeal| {
            let is_kept = current.contains(&stored.id) && !named_ids.contains(&stored.id);
            (stored, if is_kept { Removal::Keep } else { Removal::Remove })
        };
        Ok(deals.into_iter().map(decide).collect())
    }
}

/// Among the deals of one file, the ids of those for its present contents. There are none if the file is gone, or was only
/// ever added with one content.
fn current_if_changed(deals: &[&Deal]) -> Result<Vec<Digest>, StoreError> {
    let Deal { path, root, .. } = deals[0];
    let is_gone = || path.try_exists().is_ok_and(|exists| !exists);
    if deals.iter().all(|deal| deal.root == *root) || is_gone() {
        return Ok(Vec::new());
    }
    let roots: HashSet<_> = deals.iter().filter(|deal| probe::looks_unchanged(deal)).map(|deal| deal.root).collect();
    if roots.len() != 1 {
        return Err(StoreError::AmbiguousFile { file: path.clone(), ids: deals.iter().map(|deal| deal.id).collect() });
    }
    Ok(deals.iter().filter(|deal| roots.contains(&deal.root)).map(|deal| deal.id).collect())
}
