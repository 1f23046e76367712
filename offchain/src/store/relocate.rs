//! Where deals' files are: whether each is still there, and telling the store that some have moved.

use std::path::Path;

use super::deal_store::{DealName, DealStore, StoredDeal, readable, resolve};
use super::error::StoreError;
use super::probe;
use crate::deal::Deal;

/// For each deal whose index can be read, whether its file may have been written to. It is an error if the file is gone, has
/// another length, or hangs. No file is read.
pub fn probe_files(deals: &[StoredDeal]) -> impl Iterator<Item = Result<bool, StoreError>> {
    probe::may_have_changed(readable(deals), None)
}

/// A deal with its new path, and whether its index now has that.
pub type Relocated = (Deal, Result<(), StoreError>);

impl DealStore {
    /// Points the deals at or under `from` to the same files under `to`, without reading them.
    pub fn relocate(&self, from: &Path, to: &Path) -> Result<Vec<Relocated>, StoreError> {
        let deals = self.deals_named(&[DealName { id: None, path: from.into() }])?;
        let (from, to) = (resolve(from)?, resolve(to)?);
        let moved = readable(&deals).map(|deal| {
            let rest = deal.path.strip_prefix(&from).expect("it was found under that");
            Deal { path: to.components().chain(rest.components()).collect(), ..deal.clone() }
        });
        let moved = Vec::from_iter(moved);
        // Each keeps its old time, so a round reads the whole of a file whose time is new.
        let save = |deal: &Deal| Ok(self.save(&self.open(&deal.id)?.with_deal(deal.clone())?)?);
        let saved =
            moved.iter().zip(probe::may_have_changed(&moved, None)).map(|(deal, found)| found.and_then(|_| save(deal)));
        Ok(moved.iter().cloned().zip(saved).collect())
    }
}
