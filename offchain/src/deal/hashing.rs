//! Hashing a whole file, a window at a time.
//!
//! The file is read and not mapped: under a mapping, a truncated file or a bad sector raises SIGBUS.

use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;
use std::{io, iter};

use proofhouse_kernels::{Digest, Engine};
use proofhouse_ledger::rules::storage::LEAF_BYTES;

use crate::hashing::{MERKLE, leaf_hashes};

use super::data_file::{Deal, FileStamp, open_regular_file, read_at, resolve_path};
use super::error::DealError;
use super::index::Index;

/// The levels above a window's leaves. A window is then 128 MiB, which is enough for every core and device.
const WINDOW_HEIGHT: usize = 15;
const WINDOW_BYTES: usize = LEAF_BYTES << WINDOW_HEIGHT;
/// Reading less than this is not worth a thread.
const MIN_BYTES_PER_READER: usize = 8 << 20;

/// Hashes a file into the index of a deal, whose id is its root.
///
/// `on_progress` is given the bytes done since its last call, and may stop the work.
pub fn hash_file(
    engine: &dyn Engine,
    path: &Path,
    on_progress: &dyn Fn(u64) -> ControlFlow<()>,
) -> Result<Index, DealError> {
    let (files, stamp) = open_for_each_reader(path)?;
    let path = resolve_path(path).map_err(DealError::Unreadable)?;
    let mut index = Index::zeroed(Deal { id: [0; 32], root: [0; 32], path, stamp }).map_err(DealError::Unreadable)?;
    let mut window_roots = Vec::new();
    let mut buffer = vec![0; window_length(stamp.bytes)];
    for (window, offset) in (0..stamp.bytes.max(1)).step_by(WINDOW_BYTES).enumerate() {
        let bytes = &mut buffer[..window_length(stamp.bytes - offset)];
        read_window(&files, offset, bytes).map_err(DealError::from_read)?;
        window_roots.push(hash_window(engine, window, bytes, &mut index));
        on_progress(bytes.len() as u64).continue_value().ok_or(DealError::Stopped)?;
    }
    if FileStamp::of(&files[0])? != stamp {
        return Err(DealError::WrittenWhileHashed);
    }

    let above = engine.levels(MERKLE, &window_roots);
    for (level, nodes) in (WINDOW_HEIGHT + 1..).zip(&above) {
        index.set_nodes(level, 0, nodes);
    }
    index.deal.root = above.last().unwrap_or(&window_roots)[0];
    index.deal.id = index.deal.root;
    Ok(index)
}

fn window_length(bytes_left: u64) -> usize {
    bytes_left.min(WINDOW_BYTES as u64) as usize
}

/// Puts a window's subtree into the index, and returns its root.
fn hash_window(engine: &dyn Engine, window: usize, bytes: &[u8], index: &mut Index) -> Digest {
    let leaves = if bytes.is_empty() { vec![bytes] } else { bytes.chunks(LEAF_BYTES).collect() };
    let leaves = leaf_hashes(engine, &leaves);
    let above = engine.levels(MERKLE, &leaves);
    let top = above.last().unwrap_or(&leaves);
    // The root of a last, short window moves up unhashed.
    let levels = iter::once(&leaves).chain(&above).chain(iter::repeat(top));
    for (level, nodes) in levels.take(WINDOW_HEIGHT + 1).enumerate() {
        index.set_nodes(level, window << (WINDOW_HEIGHT - level), nodes);
    }
    top[0]
}

/// One core cannot read as fast as many cores hash, so several threads read. Each needs its own handle, to have its own
/// position in the file.
fn open_for_each_reader(path: &Path) -> Result<(Vec<File>, FileStamp), DealError> {
    let (first, stamp) = open_regular_file(path)?;
    let readers = (window_length(stamp.bytes) / MIN_BYTES_PER_READER).min(rayon::current_num_threads());
    let mut files = vec![first];
    while files.len() < readers {
        let (file, found) = open_regular_file(path)?;
        if found != stamp {
            return Err(DealError::WrittenWhileHashed);
        }
        files.push(file);
    }
    Ok((files, stamp))
}

/// The readers are not rayon's threads, because a read that hangs never gives its thread back.
fn read_window(files: &[File], offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    let part_length = bytes.len().div_ceil(files.len()).max(1);
    let parts = files.iter().zip((offset..).step_by(part_length)).zip(bytes.chunks_mut(part_length));
    let mut reads = parts.map(|((file, offset), part)| move || read_at(file, offset, part));
    std::thread::scope(|scope| {
        let first = reads.next();
        let others: Vec<_> = reads.map(|read| scope.spawn(read)).collect();
        if let Some(mut read) = first {
            read()?;
        }
        others.into_iter().try_for_each(|reader| reader.join().expect("reading does not panic"))
    })
}
