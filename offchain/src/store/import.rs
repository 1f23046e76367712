//! Adding files to a store as deals.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use proofhouse_kernels::{Digest, Engine};
use walkdir::{DirEntry, WalkDir};

use super::deal_store::DealStore;
use super::error::StoreError;
use super::probe;
use crate::deal::{Deal, DealError, Index, hash_file};

/// A file that [`DealStore::find_files`] found.
#[derive(Clone, Debug)]
pub struct FoundFile {
    /// Where it is.
    pub path: PathBuf,
    /// Its length.
    pub bytes: u64,
}

/// Adds files to a store. It reads the store's deals at most once, however many files it adds.
pub struct Importer<'a> {
    store: &'a DealStore,
    by_root: HashMap<Digest, Vec<Deal>>,
    by_path: HashMap<PathBuf, Vec<Deal>>,
    has_read_all: bool,
}

/// The result of adding one file.
#[derive(Debug)]
pub struct Imported {
    /// The file's deals. There are several if several ids share it.
    pub deals: Vec<Deal>,
    /// The ids of deals for earlier contents of the file. They fail every round until they are removed.
    pub stale: Vec<Digest>,
}

impl DealStore {
    /// Each file at or under these paths, following links. The store's own folder is skipped.
    pub fn find_files(&self, paths: &[PathBuf]) -> impl Iterator<Item = Result<FoundFile, walkdir::Error>> {
        let own_folder = self.folder().canonicalize().ok();
        let is_not_the_store = move |entry: &DirEntry| {
            own_folder.is_none() || !entry.file_type().is_dir() || entry.path().canonicalize().ok() != own_folder
        };
        let entries = paths.iter().flat_map(move |path| {
            WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_not_the_store.clone())
        });
        entries.filter_map(|entry| entry.and_then(unless_folder).transpose())
    }
}

fn unless_folder(entry: DirEntry) -> Result<Option<FoundFile>, walkdir::Error> {
    let metadata = entry.metadata()?;
    Ok((!metadata.is_dir()).then(|| FoundFile { path: entry.into_path(), bytes: metadata.len() }))
}

impl<'a> Importer<'a> {
    /// Makes the store's folder if it is missing.
    pub fn new(store: &'a DealStore) -> Result<Self, StoreError> {
        std::fs::create_dir_all(store.folder())
            .map_err(|cause| StoreError::CannotCreate { store: store.folder().into(), cause })?;
        Ok(Self { store, by_root: HashMap::new(), by_path: HashMap::new(), has_read_all: false })
    }

    /// Reads the deals that adding a file with this root could change.
    fn read_deals(&mut self, root: Digest, ledger_id: Option<Digest>) -> Result<(), StoreError> {
        let deals: Vec<_> = match ledger_id {
            _ if self.has_read_all => return Ok(()),
            // Files with ids are added one command at a time, so each must not read the whole store.
            Some(id) => {
                BTreeSet::from([root, id]).iter().flat_map(|id| self.store.open(id)).map(|saved| saved.deal).collect()
            }
            None => self.store.deals()?.into_iter().flat_map(|stored| stored.deal).collect(),
        };
        (self.by_root, self.by_path, self.has_read_all) = (HashMap::new(), HashMap::new(), ledger_id.is_none());
        for deal in deals {
            self.by_root.entry(deal.root).or_default().push(deal.clone());
            self.by_path.entry(deal.path.clone()).or_default().push(deal);
        }
        Ok(())
    }

    /// Hashes a file, and saves it as a deal under `ledger_id`. With no id, it keeps the ids that it has, or takes its root.
    ///
    /// Nothing checks the hashes, so the engine must be one that can be trusted. `on_progress` is as for [`hash_file`].
    pub fn add(
        &mut self,
        engine: &dyn Engine,
        path: &Path,
        ledger_id: Option<Digest>,
        on_progress: &dyn Fn(u64) -> ControlFlow<()>,
    ) -> Result<Imported, StoreError> {
        let mut index = hash_file(engine, path, on_progress)?;
        let root = index.deal.root;
        self.read_deals(root, ledger_id)?;
        let earlier = self.by_path.remove(&index.deal.path).unwrap_or_default();
        let (unchanged, stale): (Vec<_>, Vec<_>) = earlier.into_iter().partition(|deal| deal.root == root);

        let mut ids = self.take_orphans(root);
        match ledger_id {
            Some(id) if ids.contains(&id) => {}
            Some(id) => ids.push(id),
            None => ids.extend(unchanged.iter().map(|deal| deal.id)),
        }
        if ids.is_empty() {
            ids.push(root);
        }
        let mut deals = Vec::new();
        for id in ids {
            index.deal.id = id;
            self.save(&index)?;
            deals.push(index.deal.clone());
        }

        // A deal whose root only stood in for the ledger's id is now replaced.
        if ledger_id.is_some_and(|id| id != root) && unchanged.iter().any(|deal| deal.id == root) {
            self.store.remove(&root)?;
        }
        Ok(Imported { deals, stale: stale.iter().map(|deal| deal.id).collect() })
    }

    /// The ids of the deals with this root whose files are lost. The next file with that root takes them over.
    fn take_orphans(&mut self, root: Digest) -> Vec<Digest> {
        let deals = self.by_root.remove(&root).unwrap_or_default();
        let probed = deals.iter().zip(probe::may_have_changed(&deals, None));
        probed.filter(|(_, result)| result.is_err()).map(|(deal, _)| deal.id).collect()
    }

    /// Saves an index, unless the one that has its id must stay.
    fn save(&self, index: &Index) -> Result<(), StoreError> {
        let new = &index.deal;
        match self.store.open(&new.id).map(|saved| saved.deal) {
            Ok(old) if old.root != new.root => Err(StoreError::IdTaken { file: old.path }),
            // A copy may soon be gone, so it does not take over the deal of a file that is still there.
            Ok(old) if old.id == old.root && old.path != new.path && probe::looks_unchanged(&old) => Ok(()),
            Err(newer @ DealError::UnknownVersion { .. }) => Err(newer.into()),
            _ => Ok(self.store.save(index)?),
        }
    }
}
