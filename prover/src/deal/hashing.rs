//! Hashing a whole file, a window at a time.
//!
//! The file is read and not mapped: under a mapping, a file that is cut short or a bad sector raises SIGBUS.

use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use proofhouse_verifier::Engine;
use proofhouse_verifier::rules::storage::LEAF_BYTES;
use proofhouse_verifier::tree::{LEAF, MERKLE};

use super::{Deal, DealError, Index, Stamp, open, read_at, resolve};

/// The levels above a window's leaves. A window is then 128 MiB, which is enough for every core and device.
const WINDOW_HEIGHT: usize = 15;
const WINDOW_BYTES: usize = LEAF_BYTES << WINDOW_HEIGHT;
/// Less than this is not worth a thread of its own to read.
const SMALLEST_SHARE: usize = 8 << 20;

/// The index of a deal whose id is its root. `watch` is told of each further count of bytes done, and may stop the work.
pub fn hash_file(engine: &dyn Engine, path: &Path, watch: &dyn Fn(u64) -> ControlFlow<()>) -> Result<Index, DealError> {
    let (files, stamp) = open_for_each_reader(path)?;
    let path = resolve(path).map_err(DealError::Unreadable)?;
    let mut index = Index::blank(Deal { id: [0; 32], root: [0; 32], path, stamp }).map_err(DealError::Unreadable)?;
    let (mut tops, mut buffer) = (Vec::new(), vec![0; stamp.bytes.min(WINDOW_BYTES as u64) as usize]);
    for (window, offset) in (0..stamp.bytes.max(1)).step_by(WINDOW_BYTES).enumerate() {
        let length = (stamp.bytes - offset).min(WINDOW_BYTES as u64);
        let bytes = &mut buffer[..length as usize];
        read_window(&files, offset, bytes).map_err(DealError::from_read)?;
        let leaves = if bytes.is_empty() { vec![&[][..]] } else { bytes.chunks(LEAF_BYTES).collect() };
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
    if Stamp::of(&files[0].metadata().map_err(DealError::Unreadable)?) != stamp {
        return Err(DealError::InUse);
    }

    let above = engine.levels(MERKLE, &tops);
    (WINDOW_HEIGHT + 1..).zip(&above).for_each(|(level, nodes)| index.put(level, 0, nodes));
    let root = above.last().unwrap_or(&tops)[0];
    (index.deal.id, index.deal.root) = (root, root);
    Ok(index)
}

/// One core copies slower than many hash, so several read, each with a handle and so a position of its own.
fn open_for_each_reader(path: &Path) -> Result<(Vec<File>, Stamp), DealError> {
    let (first, stamp) = open(path)?;
    let readers = (stamp.bytes.min(WINDOW_BYTES as u64) as usize / SMALLEST_SHARE).min(rayon::current_num_threads());
    let others = (1..readers).map(|_| {
        let (file, found) = open(path)?;
        if found == stamp { Ok(file) } else { Err(DealError::InUse) }
    });
    Ok(([Ok(first)].into_iter().chain(others).collect::<Result<_, _>>()?, stamp))
}

/// The readers are not rayon's threads, as a read that hangs keeps its thread.
fn read_window(files: &[File], offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    let share = bytes.len().div_ceil(files.len()).max(1);
    let parts = files.iter().zip((offset..).step_by(share)).zip(bytes.chunks_mut(share));
    let mut reads = parts.map(|((file, offset), part)| move || read_at(file, offset, part));
    std::thread::scope(|scope| {
        let own = reads.next();
        let others: Vec<_> = reads.map(|read| scope.spawn(read)).collect();
        own.map_or(Ok(()), |mut read| read())?;
        others.into_iter().try_for_each(|reader| reader.join().expect("reading does not panic"))
    })
}
