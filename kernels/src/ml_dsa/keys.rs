//! Expanding public keys, which is nine tenths of the hashing, and remembering the results.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::fast::RandomState;
use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::poly::Poly;
use super::{MlDsa, sampling};
use crate::dispatch;
use crate::keccak::Sponge;
use crate::simd::Dwords;
use crate::{Backend, Signed};

pub(super) struct ExpandedKey {
    /// FIPS 204's `tr`.
    pub hash: [u8; 64],
    /// The transform of each row of `A`, followed by that of its entry of `−t₁·2¹³`.
    pub rows: Vec<Poly>,
}

/// Expanded keys, found by all the bytes of their public keys, within a bound on memory.
///
/// A key is kept from the second time that it is seen. Keys that come once so neither push others out nor leave the
/// processor's cache: they are expanded into the same few buffers.
pub struct KeyCache {
    kept: Cache<Box<[u8]>, Arc<ExpandedKey>, Bytes, RandomState>,
    /// The start of the hash of keys that were seen lately. A collision here only keeps a key early.
    seen: Box<[AtomicU64]>,
    spare: Mutex<Vec<Vec<Poly>>>,
    lookups: AtomicU64,
    hits: AtomicU64,
}

const SPARE_BUFFERS: usize = 256;

#[derive(Clone)]
struct Bytes;

impl Weighter<Box<[u8]>, Arc<ExpandedKey>> for Bytes {
    fn weight(&self, key: &Box<[u8]>, expanded: &Arc<ExpandedKey>) -> u64 {
        (key.len() + expanded.rows.capacity() * size_of::<Poly>()) as u64
    }
}

impl KeyCache {
    /// A cache of at most this many bytes. An ML-DSA-44 key takes 21 KiB.
    pub fn new(bytes: u64) -> Self {
        let keys = (bytes >> 14).max(1) as usize;
        let seen = (0..4 * keys).map(|_| AtomicU64::new(0)).collect();
        let (spare, lookups, hits) = Default::default();
        Self {
            kept: Cache::with(keys, bytes, Bytes, RandomState::default(), Default::default()),
            seen,
            spare,
            lookups,
            hits,
        }
    }

    /// How often it has had a key, and how often it was asked for one.
    pub fn hits(&self) -> [u64; 2] {
        [&self.hits, &self.lookups].map(|count| count.load(Ordering::Relaxed))
    }

    /// The bytes that it holds now.
    pub fn bytes(&self) -> u64 {
        self.kept.weight()
    }

    /// The expansion of each signature's key. A key's length tells its parameter set.
    pub(super) fn expand(&self, backend: Backend, set: &MlDsa, group: &[Signed<'_>]) -> Vec<Arc<ExpandedKey>> {
        let mut missing: Vec<&[u8]> = Vec::new();
        let mut found = Vec::with_capacity(group.len());
        for &Signed { key, .. } in group {
            found.push(self.kept.get(key).ok_or_else(|| {
                missing.iter().position(|&other| other == key).unwrap_or_else(|| {
                    missing.push(key);
                    missing.len() - 1
                })
            }));
        }
        self.lookups.fetch_add(found.len() as u64, Ordering::Relaxed);
        self.hits.fetch_add(found.iter().flatten().count() as u64, Ordering::Relaxed);
        let fresh = expand(backend, set, &missing, self.buffers(missing.len()));
        for (&key, expanded) in missing.iter().zip(&fresh) {
            let mark = u64::from_le_bytes(expanded.hash.as_chunks().0[0]);
            if self.seen[mark as usize % self.seen.len()].swap(mark, Ordering::Relaxed) == mark {
                self.kept.insert(key.into(), expanded.clone());
            }
        }
        found.into_iter().map(|found| found.unwrap_or_else(|index| fresh[index].clone())).collect()
    }

    fn buffers(&self, count: usize) -> Vec<Vec<Poly>> {
        let mut spare = self.spare.lock();
        (0..count).map(|_| spare.pop().unwrap_or_default()).collect()
    }

    /// Takes back the buffers of the keys that were not kept.
    pub(super) fn release(&self, keys: Vec<Arc<ExpandedKey>>) {
        let mut spare = self.spare.lock();
        spare.extend(keys.into_iter().filter_map(Arc::into_inner).map(|key| key.rows));
        spare.truncate(SPARE_BUFFERS);
    }
}

/// Every coefficient of the buffers is overwritten.
fn expand(backend: Backend, set: &MlDsa, keys: &[&[u8]], buffers: Vec<Vec<Poly>>) -> Vec<Arc<ExpandedKey>> {
    let blank = |mut rows: Vec<Poly>| {
        rows.resize(set.k * (set.l + 1), Poly::ZERO);
        ExpandedKey { hash: [0; 64], rows }
    };
    let mut expanded: Vec<_> = buffers.into_iter().map(blank).collect();
    Sponge::SHAKE256.hash_into(
        backend,
        keys.iter().zip(&mut expanded).map(|(&key, expanded)| ([key, &[]], &mut expanded.hash[..])),
    );

    let (mut seeds, mut entries) = (Vec::new(), Vec::new());
    for (key, expanded) in keys.iter().zip(&mut expanded) {
        let (rho, t1) = key.split_at(32);
        for (row, (polys, t1)) in expanded.rows.chunks_mut(set.l + 1).zip(t1.as_chunks().0).enumerate() {
            let (last, polys) = polys.split_last_mut().expect("a row ends with t₁");
            dispatch!(backend, |simd| decode_t1(simd, t1, last));
            for (column, entry) in polys.iter_mut().enumerate() {
                let mut seed = [0; 34];
                seed[..32].copy_from_slice(rho);
                seed[32..].copy_from_slice(&[column as u8, row as u8]);
                seeds.push(seed);
                entries.push(entry);
            }
        }
    }
    sampling::uniform(backend, &seeds, &mut entries);
    expanded.into_iter().map(Arc::new).collect()
}

#[inline(always)]
fn decode_t1<S: Dwords>(simd: S, bytes: &[u8; 320], poly: &mut Poly) {
    let mut padded = [0; 384];
    padded[..320].copy_from_slice(bytes);
    for (vector, words) in poly.0.chunks_exact_mut(S::LANES).enumerate() {
        simd.store(words, simd.sub(simd.splat(0), simd.shl(simd.unpack(&padded, 10, vector), 13)));
    }
    poly.transform(simd);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_seen_twice_are_kept_within_the_bound() {
        let (cache, set) = (KeyCache::new(1 << 20), MlDsa::LEVEL_44);
        let see = |byte| {
            let signed = Signed { key: &[byte; 1312], context: &[], message: &[], signature: &[] };
            cache.release(cache.expand(Backend::detect(), &set, &[signed]));
            cache.bytes()
        };
        assert_eq!([see(1), see(2), see(1), see(1)], [0, 0, 21_792, 21_792]);
        assert_eq!(cache.hits(), [1, 4]);
        assert!((0..=255).flat_map(|byte| [see(byte), see(byte)]).all(|bytes| bytes <= 1 << 20));
    }
}
