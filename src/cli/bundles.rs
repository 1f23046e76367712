//! Bundle files.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use proofhouse_proto::v1::Bundle;

use super::io::{self, NewFile};

/// No bundle is larger, and reading a provider's data to find that out would be slow.
const LARGEST: u64 = 1 << 31;

/// Many other files decode as a message with no proof, so only one with a proof counts.
fn decode(bytes: &[u8]) -> Result<Bundle> {
    let bundle = Bundle::from_bytes(bytes)?;
    ensure!(!bundle.proof.is_empty(), "it has no proof");
    Ok(bundle)
}

pub fn read(path: &Path) -> Result<Bundle> {
    decode(&io::read(path)?).with_context(|| format!("{} is not a bundle, or is cut short", path.display()))
}

/// It replaces no file but a bundle: a slip of the hand must not cost the checks, a stream's seed, or a deal's data.
pub fn new_file(path: &Path) -> Result<NewFile> {
    let file = NewFile::public(path)?;
    if let Ok(old) = path.metadata() {
        let is_bundle = || std::fs::read(path).is_ok_and(|old| old.is_empty() || decode(&old).is_ok());
        let replaceable = old.is_file() && old.len() < LARGEST && is_bundle();
        ensure!(replaceable, "{} exists and is not a bundle, so it is not overwritten", path.display());
    }
    Ok(file)
}
