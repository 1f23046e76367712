//! Reading and writing bundle files.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use proofhouse_proto::v1::Bundle;
use proofhouse_verifier::Verdict;
use prost::Message;
use walkdir::WalkDir;

use super::io::{self, NewFile};

pub const EXTENSION: &str = "bundle";

/// No bundle is this large. A larger file, such as a provider's data, is known not to be one without reading it.
const MAX_BUNDLE_BYTES: u64 = 1 << 31;

/// What proving some checks gave.
pub struct ProofOutcome {
    /// One for each check.
    pub verdicts: Vec<Verdict>,
    /// The verified bundle of the valid checks, if there are any.
    pub bundle: Option<Bundle>,
}

impl ProofOutcome {
    /// Writes the bundle, if there is one.
    pub fn save(&self, file: NewFile) -> Result<()> {
        if let Some(bundle) = &self.bundle {
            file.write(&bundle.encode_to_vec())?;
        }
        Ok(())
    }

    pub fn claim_count(&self) -> usize {
        self.bundle.as_ref().map_or(0, |bundle| bundle.claims.len())
    }

    pub fn proof_bytes(&self) -> u64 {
        self.bundle.as_ref().map_or(0, |bundle| bundle.proof.len() as u64)
    }
}

/// Many files that are not bundles decode as a bundle with no proof, so a proof is required.
fn decode(bytes: &[u8]) -> Result<Bundle> {
    let bundle = Bundle::from_bytes(bytes)?;
    ensure!(!bundle.proof.is_empty(), "it has no proof");
    Ok(bundle)
}

pub fn read(path: &Path) -> Result<Bundle> {
    decode(&io::read(path)?).with_context(|| format!("{} is not a bundle, or is cut short", path.display()))
}

/// The number in a name such as `7.bundle`.
pub fn number(path: &Path) -> Option<u64> {
    path.file_stem()?.to_str()?.parse().ok()
}

/// A folder's bundle files, by their numbers.
pub fn in_folder(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
    paths.sort_by_cached_key(|path| (number(path), path.clone()));
    Ok(paths)
}

/// The same, and then those of the folders in it, such as the ones that `feed follow --rejoin` makes.
pub fn under(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if entry.depth() == 0 || entry.file_type().is_dir() {
            paths.extend(in_folder(entry.path())?);
        }
    }
    Ok(paths)
}

/// A file for a bundle. It may replace only another bundle, so that a mistyped path cannot destroy a stream's seed or a
/// deal's data.
pub fn new_file(path: &Path) -> Result<NewFile> {
    let file = NewFile::public(path)?;
    if let Ok(old) = path.metadata() {
        let is_bundle = || std::fs::read(path).is_ok_and(|old| old.is_empty() || decode(&old).is_ok());
        let replaceable = old.is_file() && old.len() < MAX_BUNDLE_BYTES && is_bundle();
        ensure!(replaceable, "{} exists and is not a bundle, so it is not overwritten", path.display());
    }
    Ok(file)
}
