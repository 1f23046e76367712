//! The folder of indexes, each named by its deal's id.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context as _, Result, ensure};
use proofhouse_hardware::Fleet;
use proofhouse_proto::forms::Hex;
use proofhouse_prover::deal::{Deal, DealError, Index, SavedIndex, hash_file, resolve};
use proofhouse_verifier::Digest;
use rayon::prelude::*;

use super::timeout::{self, Heartbeat};
use crate::cli::io::NewFile;

const EXTENSION: &str = "deal";

#[derive(Clone)]
pub struct Shelf(pub PathBuf);

/// A deal's id, and the deal unless its index cannot be read.
pub type Shelved = (Digest, Result<Deal, DealError>);

impl Shelf {
    pub fn index_path(&self, id: &Digest) -> PathBuf {
        self.0.join(hex::encode(id)).with_extension(EXTENSION)
    }

    pub fn open(&self, id: &Digest) -> Result<SavedIndex, DealError> {
        let path = self.index_path(id);
        let saved = SavedIndex::open(&path)?;
        if saved.deal.id == *id { Ok(saved) } else { Err(DealError::DamagedIndex(path)) }
    }

    /// Every deal, in the order of their files.
    pub fn deals(&self) -> Result<Vec<Shelved>> {
        let paths = std::fs::read_dir(&self.0).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let paths: Vec<PathBuf> =
            paths.with_context(|| format!("cannot read the store {}, which `store add` makes", self.0.display()))?;
        let id =
            |path: &PathBuf| Hex::parse(path.file_stem()?.to_str()?).ok().filter(|id| self.index_path(id) == *path);
        let mut deals: Vec<_> =
            paths.par_iter().filter_map(id).map(|id| (id, self.open(&id).map(|saved| saved.deal))).collect();
        deals.sort_by_cached_key(|(id, deal)| (deal.as_ref().ok().map(|deal| deal.path.clone()), *id));
        Ok(deals)
    }

    /// The deals that have one of these ids, or whose files are at or under one of these paths. Each must name some.
    pub fn named(&self, names: &[PathBuf]) -> Result<Vec<Shelved>> {
        let deals = self.deals()?;
        let mut chosen = vec![false; deals.len()];
        for name in names {
            let (wanted, path) = (
                name.to_str().and_then(|text| Hex::parse::<Digest>(text).ok()),
                resolve(name).with_context(|| format!("cannot find {}", name.display()))?,
            );
            let is_named = |(id, deal): &Shelved| {
                wanted == Some(*id) || deal.as_ref().is_ok_and(|deal| deal.path.starts_with(&path))
            };
            let count = deals
                .iter()
                .zip(&mut chosen)
                .filter(|(deal, _)| is_named(deal))
                .map(|(_, chosen)| *chosen = true)
                .count();
            ensure!(count > 0, "no deal in {} has the id or the file {}", self.0.display(), name.display());
        }
        Ok(deals.into_iter().zip(chosen).filter_map(|(deal, chosen)| chosen.then_some(deal)).collect())
    }

    pub fn save(&self, index: &Index) -> Result<()> {
        let (header, nodes) = index.to_bytes();
        NewFile::public(&self.index_path(&index.deal.id))?.write_parts(&[&header, nodes])
    }

    /// Reads a deal's whole file. If that is sound, its index is put right where it is damaged or out of date. Returns the
    /// damage that was mended, if there was any.
    pub fn scrub(
        &self,
        id: &Digest,
        fleet: &Fleet,
        watch: &dyn Fn(u64) -> ControlFlow<()>,
    ) -> Result<Option<DealError>> {
        let saved = self.open(id)?;
        saved.deal.is_touched()?;
        let mut fresh = hash(fleet, &saved.deal.path, watch)?;
        fresh.deal.id = *id;
        if !saved.agrees_with(&fresh)? {
            let damage = DealError::DamagedIndex(self.index_path(id));
            self.save(&fresh).with_context(|| format!("the file is sound, but {damage}"))?;
            return Ok(Some(damage));
        }
        if fresh.deal.stamp != saved.deal.stamp {
            self.save(&fresh).unwrap_or_else(|error| tracing::warn!("the file is sound, but {error:#}"));
        }
        Ok(None)
    }
}

/// [`Deal::is_touched`] for each deal. A file that hangs is an error.
pub fn are_touched<'a>(
    deals: impl Iterator<Item = &'a Deal>,
    deadline: Option<SystemTime>,
) -> impl Iterator<Item = Result<bool>> {
    /// A dead mount hangs the files of all its deals.
    const AT_ONCE: usize = 1 << 14;
    let calls = deals.cloned().map(|deal| move |_: &Heartbeat| Ok(deal.is_touched()?));
    timeout::run_all(calls, AT_ONCE, timeout::before(deadline))
}

pub fn hash(fleet: &Fleet, path: &Path, watch: &dyn Fn(u64) -> ControlFlow<()>) -> Result<Index, DealError> {
    hash_file(&fleet.engine().confirming(), path, watch)
}
