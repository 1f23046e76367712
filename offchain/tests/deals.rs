//! Files as deals: their roots, their answers, and their indexes.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::Path;

use proofhouse_bench::PlainVerdict;
use proofhouse_kernels::keccak::{Chain, Merkle, Path as MerklePath, Walk};
use proofhouse_kernels::ml_dsa::KeyCache;
use proofhouse_kernels::{Backend, Digest, Engine, ParameterSet, Signed};
use proofhouse_ledger::tree::{self, LEAF};
use proofhouse_ledger::{Check, Verdict};
use proofhouse_offchain::deal::{DealError, Index, SavedIndex, hash_file};
use rand::prelude::*;
use tempfile::TempDir;

fn hash(file: &Path) -> Index {
    hash_file(&Backend::detect(), file, &|_| ControlFlow::Continue(())).unwrap()
}

fn save(index: &Index, path: &Path) -> Vec<u8> {
    let (header, nodes) = index.to_bytes();
    let bytes = [&header, nodes].concat();
    fs::write(path, &bytes).unwrap();
    bytes
}

#[test]
fn a_file_of_any_length_has_the_reference_trees_root_and_answers_every_round() {
    let folder = TempDir::new().unwrap();
    let backend = Backend::detect();
    let mut rng = StdRng::seed_from_u64(1);
    let [file, saved] = ["data", "index"].map(|name| folder.path().join(name));
    // Lengths around one leaf, around the 16 leaves under the first stored level, and around a window of 2¹⁵ leaves.
    let leaves = [1, 2, 15, 16, 17, 32, 33, 100, 1 << 15, (1 << 15) + 1, (1 << 16) + 37];
    for bytes in [0, 1, 4095].into_iter().chain(leaves.map(|leaves| 4096 * leaves - leaves % 2 * 100)) {
        // The large ones are mostly holes.
        let mut writer = File::create(&file).unwrap();
        for _ in 0..bytes.min(300) {
            writer.seek(SeekFrom::Start(rng.random_range(0..bytes))).unwrap();
            writer.write_all(&[rng.random()]).unwrap();
        }
        writer.set_len(bytes).unwrap();
        let index = hash(&file);
        let data = fs::read(&file).unwrap();
        let leaves = if data.is_empty() { vec![&data[..]] } else { data.chunks(4096).collect() };
        assert_eq!(
            index.deal.root,
            tree::root(&Vec::from_iter(leaves.iter().map(|leaf| LEAF.hash(&[leaf])))),
            "{bytes} bytes"
        );
        assert!(save(&index, &saved).len() as u64 <= 400 + bytes / 100);

        let saved = SavedIndex::open(&saved).unwrap();
        assert!(saved.deal == index.deal && saved.agrees_with(&index).unwrap());
        let asks_for_the_last = |round: &u32| {
            saved.deal.claim([1; 32], *round, 16).challenged().unwrap().any(|leaf| leaf + 1 == leaves.len() as u64)
        };
        for round in (0..20).chain((0..).find(asks_for_the_last)) {
            let answer = saved.answer(backend, saved.deal.claim([1; 32], round, 16)).unwrap();
            assert_eq!(Check::Storage(answer).judge_plainly(), Verdict::Valid, "{bytes} bytes");
        }
    }
}

#[test]
fn no_damage_to_an_index_or_a_file_gives_a_wrong_answer() {
    let folder = TempDir::new().unwrap();
    let [file, saved] = ["data", "index"].map(|name| folder.path().join(name));
    let mut data: Vec<u8> = StdRng::seed_from_u64(2).random_iter().take(20 * 4096).collect();
    fs::write(&file, &data).unwrap();
    let index = hash(&file);
    let backend = Backend::detect();
    let whole = save(&index, &saved);
    let claim = index.deal.claim([2; 32], 1, 16);
    let answer = || SavedIndex::open(&saved)?.answer(backend, claim);
    let expected = answer().unwrap();

    for at in 0..whole.len() {
        let flipped = [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
        for damaged in [&whole[..at], &flipped] {
            fs::write(&saved, damaged).unwrap();
            match answer() {
                Ok(answer) => assert_eq!(answer, expected),
                Err(DealError::UnknownVersion { .. }) => assert!((16..20).contains(&at)),
                Err(error) => {
                    assert!(matches!(error, DealError::DamagedIndex(ref path) if *path == saved), "byte {at}: {error}")
                }
            }
            assert!(!SavedIndex::open(&saved).is_ok_and(|saved| saved.agrees_with(&index).unwrap()), "byte {at}");
        }
    }

    fs::write(&saved, whole).unwrap();
    let offset = 4096 * claim.challenged().unwrap().next().unwrap();
    data[offset as usize + 9] ^= 1;
    fs::write(&file, &data).unwrap();
    for error in [answer().unwrap_err(), SavedIndex::open(&saved).unwrap().agrees_with(&hash(&file)).unwrap_err()] {
        assert!(matches!(error, DealError::Changed { offset: found } if found == offset), "{error}");
    }
}

/// The CPU, but a file is truncated each time that leaves are about to be hashed.
struct Truncating(File);

impl Engine for Truncating {
    fn cpu(&self) -> Backend {
        Backend::detect()
    }

    fn sha3_256(&self, prefix: &[u8], messages: &[&[u8]]) -> Vec<Digest> {
        self.0.set_len(10).unwrap();
        self.cpu().sha3_256(prefix, messages)
    }

    fn levels(&self, merkle: Merkle, leaves: &[Digest]) -> Vec<Vec<Digest>> {
        self.cpu().levels(merkle, leaves)
    }

    fn walk(&self, _: Chain, _: Vec<Walk<'_>>) {
        unreachable!("a file has no chains")
    }

    fn climb(&self, _: Merkle, _: &[MerklePath<'_>]) -> Vec<Digest> {
        unreachable!("a file has no paths")
    }

    fn verify(&self, _: ParameterSet, _: &KeyCache, _: &[Signed<'_>]) -> Vec<bool> {
        unreachable!("a file has no signatures")
    }
}

#[test]
fn a_file_that_is_truncated_while_it_is_hashed_gives_an_error() {
    let folder = TempDir::new().unwrap();
    let hash_truncated = |bytes| {
        let path = folder.path().join("data");
        let file = File::create(&path).unwrap();
        file.set_len(bytes).unwrap();
        hash_file(&Truncating(file), &path, &|_| ControlFlow::Continue(())).err().unwrap()
    };
    // First during its last window, and then with another window still to read.
    assert!(matches!(hash_truncated(1 << 20), DealError::WrittenWhileHashed));
    assert!(matches!(hash_truncated(129 << 20), DealError::Truncated));
}
