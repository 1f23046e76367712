//! A deal's index, in memory and as it is saved.
//!
//! ```text
//! "proofhouse deal\n" ‖ le32 version ‖ le32 length of the header ‖ header ‖ SHA3-256 of the header ‖ nodes
//! ```
//!
//! The header is the id, root, length, time and path, in bincode with fixed-width integers. The nodes are the leaves'
//! hashes and then each level from the fourth up, which takes 36 bytes for each leaf of 4,096. They need no checksum,
//! because no node is used before it has been hashed up to the root.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bincode::config::{Configuration, Fixint, LittleEndian};
use proofhouse_kernels::{Backend, Digest};
use proofhouse_ledger::hash::sha3_256;
use proofhouse_ledger::rules::storage::{LEAF_BYTES, Leaf, StorageCheck, StorageClaim};
use proofhouse_ledger::tree::{LEAF, PathBits};

use crate::hashing::Tree;

use super::data_file::{Deal, FileStamp, read_at};
use super::error::DealError;

const MAGIC: &[u8; 16] = b"proofhouse deal\n";
const VERSION: u32 = 1;
/// The magic, the version, and the length of the header.
const PREAMBLE_BYTES: usize = MAGIC.len() + 8;
const MAX_HEADER_BYTES: u32 = 1 << 20;
const HEADER_ENCODING: Configuration<LittleEndian, Fixint> = bincode::config::legacy();

/// The levels between the leaves and this one are not stored. An answer hashes them again, from 16 leaves' hashes.
const FIRST_STORED_LEVEL: usize = 4;

/// The id, the root, and the file's length, modification time and path.
type Header = (Digest, Digest, u64, Option<Duration>, OsString);

/// A deal with the nodes of its tree, in memory.
pub struct Index {
    /// The deal.
    pub deal: Deal,
    nodes: Vec<Digest>,
}

/// An index on disk, of which only the header has been read.
pub struct SavedIndex {
    /// The deal.
    pub deal: Deal,
    path: PathBuf,
    file: File,
    nodes_offset: u64,
}

/// Each level that is stored, with its range in the list of nodes. The root is in the header.
fn stored_levels(leaves: u64) -> impl Iterator<Item = (usize, Range<u64>)> {
    let levels = [0].into_iter().chain((FIRST_STORED_LEVEL..64).take_while(move |&level| leaves > 1 << level));
    levels.scan(0, move |end, level| {
        let start = *end;
        *end += leaves.div_ceil(1 << level);
        Some((level, start..*end))
    })
}

fn encode_header(deal: &Deal) -> Vec<u8> {
    let header: Header = (deal.id, deal.root, deal.stamp.bytes, deal.stamp.modified, deal.path.clone().into());
    bincode::serde::encode_to_vec(header, HEADER_ENCODING).expect("a vector takes any bytes")
}

fn decode_header(bytes: &[u8]) -> Option<Deal> {
    let (header, _): (Header, _) = bincode::serde::borrow_decode_from_slice(bytes, HEADER_ENCODING).ok()?;
    let (id, root, bytes, modified, path) = header;
    Some(Deal { id, root, path: path.into(), stamp: FileStamp { bytes, modified } })
}

impl Index {
    /// An index whose nodes are still to be set. Lack of memory is an error, not an abort.
    pub(super) fn zeroed(deal: Deal) -> io::Result<Self> {
        let count = stored_levels(deal.stamp.leaves()).last().map_or(0, |(_, range)| range.end);
        let count = usize::try_from(count).map_err(io::Error::other)?;
        let mut nodes = Vec::new();
        nodes.try_reserve_exact(count)?;
        nodes.resize(count, Digest::default());
        Ok(Self { deal, nodes })
    }

    /// Sets a level's nodes from `first` on. It does nothing for a level that is not stored.
    pub(super) fn set_nodes(&mut self, level: usize, first: usize, nodes: &[Digest]) {
        if let Some((_, range)) = stored_levels(self.deal.stamp.leaves()).find(|&(stored, _)| stored == level) {
            self.nodes[range.start as usize + first..][..nodes.len()].copy_from_slice(nodes);
        }
    }

    /// The bytes to save, in two parts so that the nodes are not copied.
    pub fn to_bytes(&self) -> (Vec<u8>, &[u8]) {
        let header = encode_header(&self.deal);
        let length = header.len() as u32;
        let start = [&MAGIC[..], &VERSION.to_le_bytes(), &length.to_le_bytes(), &header, &sha3_256(&header)].concat();
        (start, self.nodes.as_flattened())
    }
}

impl SavedIndex {
    /// Reads and checks the header.
    pub fn open(path: &Path) -> Result<Self, DealError> {
        let damaged = || DealError::DamagedIndex(path.into());
        let file = File::open(path).map_err(DealError::UnreadableIndex)?;
        let mut preamble = [0; PREAMBLE_BYTES];
        read_index(&file, path, 0, &mut preamble)?;
        let (words, _) = preamble.strip_prefix(MAGIC).ok_or_else(damaged)?.as_chunks();
        let version = u32::from_le_bytes(words[0]);
        let length = u32::from_le_bytes(words[1]);
        if version != VERSION {
            return Err(DealError::UnknownVersion { found: version, known: VERSION });
        }
        if length > MAX_HEADER_BYTES {
            return Err(damaged());
        }

        let mut rest = vec![0; length as usize + size_of::<Digest>()];
        read_index(&file, path, PREAMBLE_BYTES as u64, &mut rest)?;
        let (header, checksum) = rest.split_at(length as usize);
        if sha3_256(header) != checksum {
            return Err(damaged());
        }
        let deal = decode_header(header).ok_or_else(damaged)?;
        Ok(Self { deal, path: path.into(), file, nodes_offset: (PREAMBLE_BYTES + rest.len()) as u64 })
    }

    /// The same tree in memory, for a deal of the same length.
    pub(crate) fn with_deal(&self, deal: Deal) -> Result<Index, DealError> {
        let mut index = Index::zeroed(deal).map_err(DealError::UnreadableIndex)?;
        read_index(&self.file, &self.path, self.nodes_offset, index.nodes.as_flattened_mut()).map(|()| index)
    }

    /// Answers a claim on this deal's tree, reading only the challenged leaves. Each answer is checked against the root.
    pub fn answer(&self, backend: Backend, claim: StorageClaim) -> Result<StorageCheck, DealError> {
        assert!((claim.root, claim.size) == (self.deal.root, self.deal.stamp.leaves()), "the claim is on this tree");
        let (file, _) = self.deal.open()?;
        let leaves = claim.challenged()?.map(|index| self.read_leaf(backend, &file, index));
        Ok(StorageCheck { claim, leaves: leaves.collect::<Result<_, _>>()? })
    }

    /// Compares this index with one that was just hashed from the same file, and says whether the saved nodes are intact.
    /// It is an error if the file has changed.
    pub fn agrees_with(&self, fresh: &Index) -> Result<bool, DealError> {
        if fresh.deal.stamp.bytes != self.deal.stamp.bytes {
            return Err(DealError::Resized { expected: self.deal.stamp.bytes, found: fresh.deal.stamp.bytes });
        }
        let first_difference = self.first_difference(&fresh.nodes);
        if fresh.deal.root != self.deal.root {
            return Err(DealError::Changed { offset: first_difference.unwrap_or(0) * LEAF_BYTES as u64 });
        }
        Ok(first_difference.is_none())
    }

    /// The first saved node that differs from these, or cannot be read.
    fn first_difference(&self, nodes: &[Digest]) -> Option<u64> {
        const NODES_PER_READ: usize = 1 << 15;
        (0..).step_by(NODES_PER_READ).zip(nodes.chunks(NODES_PER_READ)).find_map(|(first, nodes)| {
            let Ok(saved) = self.read_nodes(first..first + nodes.len() as u64) else { return Some(first) };
            saved.iter().zip(nodes).position(|(saved, node)| saved != node).map(|at| first + at as u64)
        })
    }

    fn read_leaf(&self, backend: Backend, data_file: &File, index: u64) -> Result<Leaf, DealError> {
        let (hash, path) = self.read_hash_and_path(backend, index)?;
        let offset = index * LEAF_BYTES as u64;
        let mut data = vec![0; (self.deal.stamp.bytes - offset).min(LEAF_BYTES as u64) as usize];
        read_at(data_file, offset, &mut data).map_err(DealError::from_read)?;
        if LEAF.hash(&[&data]) == hash { Ok(Leaf { data, path }) } else { Err(DealError::Changed { offset }) }
    }

    /// A leaf's hash and its path, checked against the root.
    fn read_hash_and_path(&self, backend: Backend, index: u64) -> Result<(Digest, Vec<Digest>), DealError> {
        let size = self.deal.stamp.leaves();
        let first = index >> FIRST_STORED_LEVEL << FIRST_STORED_LEVEL;
        let subtree_leaves = self.read_nodes(first..size.min(first + (1 << FIRST_STORED_LEVEL)))?;
        let within_subtree = (index - first) as usize;
        let hash = subtree_leaves[within_subtree];
        let mut path = Tree::new(&backend, subtree_leaves).path(within_subtree);
        for (level, range) in stored_levels(size).skip(1) {
            let sibling = range.start + (index >> level ^ 1);
            path.extend(self.read_nodes(sibling..range.end.min(sibling + 1))?);
        }
        let path_bits = PathBits::new(index, size).expect("a challenge is for a leaf of the deal");
        if path_bits.ancestors(hash, &path).last().unwrap_or(hash) != self.deal.root {
            return Err(DealError::DamagedIndex(self.path.clone()));
        }
        Ok((hash, path))
    }

    fn read_nodes(&self, range: Range<u64>) -> Result<Vec<Digest>, DealError> {
        let mut nodes = vec![Digest::default(); (range.end - range.start) as usize];
        let offset = self.nodes_offset + range.start * size_of::<Digest>() as u64;
        read_index(&self.file, &self.path, offset, nodes.as_flattened_mut())?;
        Ok(nodes)
    }
}

fn read_index(file: &File, path: &Path, offset: u64, bytes: &mut [u8]) -> Result<(), DealError> {
    read_at(file, offset, bytes).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => DealError::DamagedIndex(path.into()),
        _ => DealError::UnreadableIndex(error),
    })
}
