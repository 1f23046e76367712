//! Hashing a whole file, a window at a time. This is the one place that maps a file.

use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use memmap2::{Mmap, MmapOptions};
use proofhouse_verifier::Engine;
use proofhouse_verifier::rules::storage::LEAF_BYTES;
use proofhouse_verifier::tree::{LEAF, MERKLE};

use super::{Deal, DealError, Index, Stamp, open, resolve};

/// The levels above a window's leaves. A window is then 128 MiB, which is enough for every core and device.
const WINDOW_HEIGHT: usize = 15;
const WINDOW_BYTES: usize = LEAF_BYTES << WINDOW_HEIGHT;

/// The index of a deal whose id is its root. `watch` is told of each further count of bytes done, and may stop the work.
pub fn hash_file(engine: &dyn Engine, path: &Path, watch: &dyn Fn(u64) -> ControlFlow<()>) -> Result<Index, DealError> {
    let (file, stamp) = open(path)?;
    let path = resolve(path).map_err(DealError::Unreadable)?;
    let mut index = Index::blank(Deal { id: [0; 32], root: [0; 32], path, stamp }).map_err(DealError::Unreadable)?;
    let mut tops = Vec::new();
    for (window, offset) in (0..stamp.bytes.max(1)).step_by(WINDOW_BYTES).enumerate() {
        let length = (stamp.bytes - offset).min(WINDOW_BYTES as u64);
        let mapped =
            (length > 0).then(|| map(&file, offset, length as usize)).transpose().map_err(DealError::Unreadable)?;
        let leaves = mapped.as_ref().map_or(vec![&[][..]], |bytes| bytes.chunks(LEAF_BYTES).collect());
        let leaves = LEAF.hash_all(engine, &leaves);
        let above = engine.levels(MERKLE, &leaves);
        // The root of a last, short window moves up unhashed.
        let top = above.last().unwrap_or(&leaves);
        for (level, nodes) in
            [&leaves].into_iter().chain(&above).chain(std::iter::repeat(top)).take(WINDOW_HEIGHT + 1).enumerate()
        {
            index.put(level, window << (WINDOW_HEIGHT - level), nodes);
        }
        tops.push(top[0]);
        watch(length).continue_value().ok_or(DealError::Stopped)?;
    }
    if Stamp::of(&file.metadata().map_err(DealError::Unreadable)?) != stamp {
        return Err(DealError::InUse);
    }

    let above = engine.levels(MERKLE, &tops);
    (WINDOW_HEIGHT + 1..).zip(&above).for_each(|(level, nodes)| index.put(level, 0, nodes));
    let root = above.last().unwrap_or(&tops)[0];
    (index.deal.id, index.deal.root) = (root, root);
    Ok(index)
}

#[allow(unsafe_code)]
fn map(file: &File, offset: u64, length: usize) -> io::Result<Mmap> {
    // SAFETY: a deal's file is not to be written to. If it is, the bytes are only hashed, and no address or length depends
    // on them; the stamp then shows it, and the hashes are thrown away. Truncating it at that moment raises SIGBUS,
    // which ends a command that has changed nothing, and is why no server calls this.
    let mapped = unsafe { MmapOptions::new().offset(offset).len(length).map(file) }?;
    // Reading ahead is quicker than faulting, and makes a bad sector an error where it would be a signal. Linux before
    // 5.14 calls the advice invalid.
    #[cfg(target_os = "linux")]
    mapped.advise(memmap2::Advice::PopulateRead).or_else(|error| match error.kind() {
        io::ErrorKind::InvalidInput => Ok(()),
        _ => Err(io::Error::other(format!("it was cut short, or its disk fails, near byte {offset}"))),
    })?;
    Ok(mapped)
}
