//! A keyed checksum that keeps up with a copy. It finds words that were damaged or moved, and is no defence against whoever knows the key.

use crate::Backend;
use crate::dispatch;

/// The sum of a bijection of each word. The first word's is picked by `key`, which is odd, and each further one's by that plus
/// `step`, which is even.
pub fn keyed_sum(backend: Backend, words: &[u32], key: u32, step: u32) -> u32 {
    // Without this, equal changes to a few words would often cancel in the sum.
    let fold = |word: u32| word ^ word >> 15;
    dispatch!(backend, |_simd| {
        let (mut sum, mut key) = (0_u32, key);
        for &word in words {
            sum = sum.wrapping_add(fold(fold(word ^ key).wrapping_mul(key)));
            key = key.wrapping_add(step);
        }
        sum
    })
}
