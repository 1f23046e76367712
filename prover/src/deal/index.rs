//! A deal's index, in memory and as it is saved.
//!
//! ```text
//! "proofhouse deal\n" ‖ le32 version ‖ le32 length of the header ‖ header ‖ SHA3-256 of the header ‖ nodes
//! ```
//!
//! The header is the id, root, length, time and path, in bincode with fixed-width integers. The nodes are the leaves'
//! hashes and then each level from the fourth up: 36 bytes for a leaf of 4,096. The root is their checksum: no node is
//! used before it has been hashed up to the root.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use proofhouse_verifier::hash::sha3_256;
use proofhouse_verifier::proof::commitment::ENCODING;
use proofhouse_verifier::rules::storage::{LEAF_BYTES, Leaf, StorageCheck, StorageClaim};
use proofhouse_verifier::tree::{LEAF, Tree, Turns};
use proofhouse_verifier::{Backend, Digest};

use super::{Deal, DealError, Stamp, read_at};

const MAGIC: &[u8; 16] = b"proofhouse deal\n";
pub(super) const VERSION: u32 = 1;
const LONGEST_HEADER: u32 = 1 << 20;

/// The levels between the leaves and this one are not kept. An answer hashes them again, from 16 leaves' hashes.
const FIRST_KEPT: usize = 4;

/// A deal with its nodes.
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
    /// Where the nodes start.
    offset: u64,
}

/// Each level that is kept, with its nodes' places. The root is in the header.
fn kept(leaves: u64) -> impl Iterator<Item = (usize, Range<u64>)> {
    let levels = [0].into_iter().chain((FIRST_KEPT..64).take_while(move |&level| leaves > 1 << level));
    levels.scan(0, move |end, level| {
        let start = std::mem::replace(end, *end + leaves.div_ceil(1 << level));
        Some((level, start..*end))
    })
}

fn node_count(deal: &Deal) -> u64 {
    kept(deal.stamp.leaves()).last().map_or(0, |(_, places)| places.end)
}

impl Index {
    pub(super) fn blank(deal: Deal) -> io::Result<Self> {
        let (mut nodes, count) = (Vec::new(), usize::try_from(node_count(&deal)).map_err(io::Error::other)?);
        nodes.try_reserve_exact(count)?;
        nodes.resize(count, Digest::default());
        Ok(Self { deal, nodes })
    }

    /// Takes some nodes of a level, if it is kept.
    pub(super) fn put(&mut self, level: usize, first: usize, nodes: &[Digest]) {
        if let Some((_, places)) = kept(self.deal.stamp.leaves()).find(|&(kept, _)| kept == level) {
            self.nodes[places.start as usize + first..][..nodes.len()].copy_from_slice(nodes);
        }
    }

    /// The bytes to save, in two parts.
    pub fn to_bytes(&self) -> (Vec<u8>, &[u8]) {
        let Deal { id, root, path, stamp: Stamp { bytes, modified } } = &self.deal;
        let header = bincode::serde::encode_to_vec((id, root, bytes, modified, path.as_os_str()), ENCODING);
        let header = header.expect("a vector takes any bytes");
        let [version, length] = [VERSION, header.len() as u32].map(u32::to_le_bytes);
        ([&MAGIC[..], &version, &length, &header, &sha3_256(&header)].concat(), self.nodes.as_flattened())
    }
}

impl SavedIndex {
    /// Reads and checks the header.
    pub fn open(path: &Path) -> Result<Self, DealError> {
        let file = File::open(path).map_err(DealError::UnreadableIndex)?;
        let mut start = [0; 24];
        read_index(&file, path, 0, &mut start)?;
        let [version, length] = [4, 5].map(|word| u32::from_le_bytes(start.as_chunks().0[word]));
        match start.starts_with(MAGIC) {
            true if version != VERSION => return Err(DealError::UnknownVersion(version)),
            true if length <= LONGEST_HEADER => {}
            _ => return Err(DealError::DamagedIndex(path.into())),
        }
        let mut rest = vec![0; length as usize + 32];
        read_index(&file, path, start.len() as u64, &mut rest)?;
        let (header, checksum) = rest.split_at(length as usize);
        let decoded =
            (sha3_256(header) == checksum).then(|| bincode::serde::borrow_decode_from_slice(header, ENCODING).ok());
        let ((id, root, bytes, modified, data), _): ((_, _, _, _, OsString), _) =
            decoded.flatten().ok_or_else(|| DealError::DamagedIndex(path.into()))?;
        let deal = Deal { id, root, path: data.into(), stamp: Stamp { bytes, modified } };
        Ok(Self { deal, path: path.into(), file, offset: (start.len() + rest.len()) as u64 })
    }

    fn nodes(&self, places: Range<u64>) -> Result<Vec<Digest>, DealError> {
        let mut nodes = vec![Digest::default(); (places.end - places.start) as usize];
        read_index(&self.file, &self.path, self.offset + 32 * places.start, nodes.as_flattened_mut()).map(|()| nodes)
    }

    /// Answers a claim on this deal's tree, reading only the challenged leaves. Each answer is checked against the root.
    pub fn answer(&self, backend: Backend, claim: StorageClaim) -> Result<StorageCheck, DealError> {
        assert!((claim.root, claim.size) == (self.deal.root, self.deal.stamp.leaves()), "the claim is on this tree");
        let (file, _) = self.deal.open()?;
        let leaves = claim.challenged()?.map(|index| self.leaf(backend, &file, index));
        Ok(StorageCheck { claim, leaves: leaves.collect::<Result<_, _>>()? })
    }

    fn leaf(&self, backend: Backend, file: &File, index: u64) -> Result<Leaf, DealError> {
        let (size, first) = (self.deal.stamp.leaves(), index >> FIRST_KEPT << FIRST_KEPT);
        let (near, within) = (self.nodes(first..size.min(first + (1 << FIRST_KEPT)))?, (index - first) as usize);
        let (hash, mut path) = (near[within], Tree::new(&backend, near).path(within));
        for (level, places) in kept(size).skip(1) {
            let sibling = places.start + (index >> level ^ 1);
            path.extend(self.nodes(sibling..places.end.min(sibling + 1))?);
        }
        let turns = Turns::new(index, size).expect("a challenge is for a leaf of the deal");
        if turns.ancestors(hash, &path).last().unwrap_or(hash) != self.deal.root {
            return Err(DealError::DamagedIndex(self.path.clone()));
        }

        let offset = index * LEAF_BYTES as u64;
        let mut data = vec![0; (self.deal.stamp.bytes - offset).min(LEAF_BYTES as u64) as usize];
        read_at(file, offset, &mut data).map_err(DealError::from_read)?;
        if LEAF.hash(&[&data]) == hash { Ok(Leaf { data, path }) } else { Err(DealError::Changed { offset }) }
    }

    /// Holds this against the same file hashed afresh. It is an error if the file has changed; otherwise this returns
    /// whether the saved nodes are whole.
    pub fn agrees_with(&self, fresh: &Index) -> Result<bool, DealError> {
        const AT_ONCE: usize = 1 << 15;
        let (expected, found) = (self.deal.stamp.bytes, fresh.deal.stamp.bytes);
        if expected != found {
            return Err(DealError::Resized { expected, found });
        }
        let first_difference = (0..).step_by(AT_ONCE).zip(fresh.nodes.chunks(AT_ONCE)).find_map(|(first, nodes)| {
            let Ok(saved) = self.nodes(first..first + nodes.len() as u64) else { return Some(first) };
            saved.iter().zip(nodes).position(|(saved, node)| saved != node).map(|at| first + at as u64)
        });
        if fresh.deal.root == self.deal.root {
            return Ok(first_difference.is_none());
        }
        Err(DealError::Changed { offset: first_difference.unwrap_or(0) * LEAF_BYTES as u64 })
    }
}

fn read_index(file: &File, path: &Path, offset: u64, bytes: &mut [u8]) -> Result<(), DealError> {
    read_at(file, offset, bytes).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => DealError::DamagedIndex(path.into()),
        _ => DealError::UnreadableIndex(error),
    })
}
