//! Sums and products of vectors over GF(2¹⁹²), on the calling thread. The shorter vector decides the length.

use super::packed::Field;
use super::{Gf192, windows};
use crate::simd::Simd;
use crate::{Backend, dispatch_binary};

/// `Σᵢ a[i]·b[i]`.
pub fn dot(backend: Backend, a: &[Gf192], b: &[Gf192]) -> Gf192 {
    if backend == Backend::PORTABLE {
        return windows::dot(a, b);
    }
    dispatch_binary!(backend, |simd| {
        let mut sum = simd.empty_sum();
        for (a, b) in a.chunks(8).zip(b.chunks(8)) {
            let (a, b) = (simd.pack(a), simd.pack(b));
            for at in simd.offsets() {
                simd.add_product(&mut sum, simd.read(&a, at), simd.read(&b, at));
            }
        }
        simd.total(sum)
    })
}

/// `sums[i] += factor·terms[i]`.
pub fn add_scaled(backend: Backend, sums: &mut [Gf192], factor: Gf192, terms: &[Gf192]) {
    if backend == Backend::PORTABLE {
        return windows::add_scaled(sums, factor, terms);
    }
    dispatch_binary!(backend, |simd| {
        let factor = simd.broadcast(factor);
        for (sums, terms) in sums.chunks_mut(8).zip(terms.chunks(8)) {
            let (mut tile, terms) = (simd.pack(sums), simd.pack(terms));
            for at in simd.offsets() {
                let sum = simd.add(simd.read(&tile, at), simd.mul(simd.read(&terms, at), factor));
                simd.write(&mut tile, at, sum);
            }
            simd.unpack(&tile, sums);
        }
    });
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn vectors_of_any_lengths_give_what_single_elements_do() {
        let mut rng = StdRng::seed_from_u64(1);
        for lengths in [[0, 3], [7, 7], [8, 9], [17, 12], [40, 40], [300, 290]] {
            let [a, b] = lengths.map(|length| Vec::from_iter((0..length).map(|_| Gf192(rng.random()))));
            let factor = Gf192(rng.random());
            let term = |at: usize| factor * b.get(at).copied().unwrap_or_default();
            for backend in Backend::available() {
                assert_eq!(dot(backend, &a, &b), a.iter().zip(&b).map(|(&a, &b)| a * b).sum(), "{backend}");
                let mut sums = a.clone();
                add_scaled(backend, &mut sums, factor, &b);
                assert_eq!(sums, Vec::from_iter((0..a.len()).map(|at| a[at] + term(at))), "{backend}");
            }
        }
    }
}
