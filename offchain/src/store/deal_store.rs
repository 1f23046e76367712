//! The folder of indexes, each named by its deal's id.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use proofhouse_kernels::Digest;
use rayon::prelude::*;

use super::error::StoreError;
use crate::deal::{Deal, DealError, Index, SavedIndex, resolve_path};
use crate::new_file::{NewFile, WriteError};

const EXTENSION: &str = "deal";

/// A folder that holds an index for each of a provider's deals. The deals' files stay where they are.
#[derive(Clone, Debug)]
pub struct DealStore {
    folder: PathBuf,
}

/// One index in a store.
#[derive(Debug)]
pub struct StoredDeal {
    /// The id in the index's file name.
    pub id: Digest,
    /// The deal, unless its index cannot be read.
    pub deal: Result<Deal, DealError>,
}

/// A name that a user gives for deals. The same text can be both an id and a path, and then it means both.
#[derive(Clone, Debug)]
pub struct DealName {
    /// Names the deal with this id.
    pub id: Option<Digest>,
    /// Names the deals whose files are at or under this path.
    pub path: PathBuf,
}

/// The deals whose indexes can be read.
pub(super) fn readable(deals: &[StoredDeal]) -> impl Iterator<Item = &Deal> {
    deals.iter().filter_map(|stored| stored.deal.as_ref().ok())
}

pub(super) fn resolve(path: &Path) -> Result<PathBuf, StoreError> {
    resolve_path(path).map_err(|cause| StoreError::CannotResolve { path: path.into(), cause })
}

impl DealStore {
    /// The store in this folder, which need not exist yet.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Its folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Every deal, sorted by the path of its file.
    pub fn deals(&self) -> Result<Vec<StoredDeal>, StoreError> {
        let paths = self.list_folder().map_err(|cause| StoreError::CannotList { store: self.folder.clone(), cause })?;
        let read = |id| StoredDeal { id, deal: self.open(&id).map(|saved| saved.deal) };
        let mut deals: Vec<_> = paths.par_iter().filter_map(|path| self.id_of_index(path)).map(read).collect();
        deals.sort_by_cached_key(|stored| (stored.deal.as_ref().ok().map(|deal| deal.path.clone()), stored.id));
        Ok(deals)
    }

    /// The deals that have any of these names. It is an error if a name matches none.
    pub fn deals_named(&self, names: &[DealName]) -> Result<Vec<StoredDeal>, StoreError> {
        let deals = self.deals()?;
        let mut is_chosen = vec![false; deals.len()];
        let by_id = HashMap::<_, _>::from_iter(deals.iter().enumerate().map(|(index, stored)| (stored.id, index)));
        // Paths sort by their parts, so those under one folder are together.
        let path_of = |stored: &StoredDeal| stored.deal.as_ref().ok().map(|deal| deal.path.clone());
        let paths = Vec::from_iter(deals.iter().map(path_of));
        for name in names {
            let path = resolve(&name.path)?;
            let first = paths.partition_point(|other| other.as_ref() < Some(&path));
            let count =
                paths[first..].partition_point(|other| other.as_ref().is_some_and(|other| other.starts_with(&path)));
            let with_id = name.id.and_then(|id| by_id.get(&id).copied());
            if count == 0 && with_id.is_none() {
                return Err(StoreError::NoSuchDeal { store: self.folder.clone(), name: name.path.clone() });
            }
            (first..first + count).chain(with_id).for_each(|index| is_chosen[index] = true);
        }
        Ok(deals.into_iter().zip(is_chosen).filter_map(|(deal, is_chosen)| is_chosen.then_some(deal)).collect())
    }

    /// Deletes a deal's index. Its file is left alone.
    pub fn remove(&self, id: &Digest) -> Result<(), StoreError> {
        let index = self.index_path(id);
        fs::remove_file(&index).map_err(|cause| StoreError::CannotRemove { index, cause })
    }

    pub(super) fn open(&self, id: &Digest) -> Result<SavedIndex, DealError> {
        let path = self.index_path(id);
        let saved = SavedIndex::open(&path)?;
        if saved.deal.id == *id { Ok(saved) } else { Err(DealError::DamagedIndex(path)) }
    }

    pub(super) fn save(&self, index: &Index) -> Result<(), WriteError> {
        let (header, nodes) = index.to_bytes();
        NewFile::public(&self.index_path(&index.deal.id))?.write_parts(&[&header, nodes])
    }

    pub(super) fn index_path(&self, id: &Digest) -> PathBuf {
        self.folder.join(hex::encode(id)).with_extension(EXTENSION)
    }

    /// The inverse of [`Self::index_path`].
    fn id_of_index(&self, path: &Path) -> Option<Digest> {
        let id = hex::decode(path.file_stem()?.to_str()?).ok()?.try_into().ok()?;
        (self.index_path(&id) == path).then_some(id)
    }

    fn list_folder(&self) -> io::Result<Vec<PathBuf>> {
        fs::read_dir(&self.folder)?.map(|entry| Ok(entry?.path())).collect()
    }
}
