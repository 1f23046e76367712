//! Expanding public keys, which is nine tenths of the hashing, and remembering the results.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::poly::Poly;
use super::{MlDsa, sampling};
use crate::backend::dispatch;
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
pub struct KeyCache(Cache<Box<[u8]>, Arc<ExpandedKey>, Bytes>);

#[derive(Clone)]
struct Bytes;

impl Weighter<Box<[u8]>, Arc<ExpandedKey>> for Bytes {
    fn weight(&self, key: &Box<[u8]>, expanded: &Arc<ExpandedKey>) -> u64 {
        (key.len() + size_of_val(&expanded.rows[..])) as u64
    }
}

impl KeyCache {
    /// A cache of at most this many bytes. An ML-DSA-44 key takes 21 KiB.
    pub fn new(bytes: u64) -> Self {
        Self(Cache::with_weighter((bytes >> 14).max(1) as usize, bytes, Bytes))
    }

    /// The bytes that it holds now.
    pub fn bytes(&self) -> u64 {
        self.0.weight()
    }

    /// The expansion of each signature's key. A key's length tells its parameter set.
    pub(super) fn expand(&self, backend: Backend, set: &MlDsa, group: &[Signed<'_>]) -> Vec<Arc<ExpandedKey>> {
        let mut missing: Vec<&[u8]> = Vec::new();
        let mut found = Vec::with_capacity(group.len());
        for &Signed { key, .. } in group {
            found.push(self.0.get(key).ok_or_else(|| {
                missing.iter().position(|&other| other == key).unwrap_or_else(|| {
                    missing.push(key);
                    missing.len() - 1
                })
            }));
        }
        let fresh = expand(backend, set, &missing);
        for (&key, expanded) in missing.iter().zip(&fresh) {
            self.0.insert(key.into(), expanded.clone());
        }
        found.into_iter().map(|found| found.unwrap_or_else(|index| fresh[index].clone())).collect()
    }
}

fn expand(backend: Backend, set: &MlDsa, keys: &[&[u8]]) -> Vec<Arc<ExpandedKey>> {
    let blank = || ExpandedKey { hash: [0; 64], rows: vec![Poly::ZERO; set.k * (set.l + 1)] };
    let mut expanded: Vec<_> = keys.iter().map(|_| blank()).collect();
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
