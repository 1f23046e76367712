//! Rejection sampling from SHAKE: the matrix A, and the challenge c.
//!
//! Each first gets as much output as nearly always suffices, side by side with the others, and more only if that ran out.

use super::poly::{Poly, Q};
use crate::Backend;
use crate::dispatch;
use crate::keccak::Sponge;
use crate::simd::Dwords;

/// What [`Dwords::unpack`] may read past the fields that it returns.
const SLACK: usize = 64;

/// Fills each polynomial from its seed: `RejNTTPoly`.
pub(super) fn uniform(backend: Backend, seeds: &[[u8; 34]], polys: &mut [&mut Poly]) {
    uniform_from(5 * Sponge::SHAKE128.rate, backend, seeds, polys);
}

fn uniform_from(bytes: usize, backend: Backend, seeds: &[[u8; 34]], polys: &mut [&mut Poly]) {
    // Eight at a time, so that the output is read while it is still in the nearest cache.
    let mut streams = vec![0; 8 * bytes + SLACK];
    for (seeds, polys) in seeds.chunks(8).zip(polys.chunks_mut(8)) {
        Sponge::SHAKE128.hash_into(backend, seeds.iter().map(|seed| [&seed[..], &[]]).zip(streams.chunks_mut(bytes)));
        for (index, (seed, poly)) in seeds.iter().zip(polys).enumerate() {
            let stream = &streams[index * bytes..];
            if !dispatch!(backend, |simd| take_residues(simd, stream, bytes / 3, poly)) {
                uniform_from(2 * bytes, backend, &[*seed], &mut [poly]);
            }
        }
    }
}

/// Keeps the candidates below q, and returns whether there were enough. One in a thousand is not, so most vectors of
/// them are kept whole.
#[inline(always)]
fn take_residues<S: Dwords>(simd: S, stream: &[u8], candidates: usize, poly: &mut Poly) -> bool {
    let mut kept = 0;
    for vector in 0..candidates / S::LANES {
        let residues = simd.and(simd.unpack(stream, 24, vector), simd.splat((1 << 23) - 1));
        if kept + S::LANES <= 256 && !simd.any_negative(simd.sub(simd.splat(Q - 1), residues)) {
            simd.store(&mut poly.0[kept..], residues);
            kept += S::LANES;
        } else {
            let mut words = [0; 16];
            simd.store(&mut words, residues);
            for (place, &residue) in poly.0[kept..].iter_mut().zip(words[..S::LANES].iter().filter(|&&word| word < Q)) {
                *place = residue;
                kept += 1;
            }
        }
        if kept == 256 {
            return true;
        }
    }
    false
}

/// The polynomial of `tau` ones and minus ones for each seed: `SampleInBall`.
pub(super) fn challenges(backend: Backend, tau: usize, seeds: &[&[u8]]) -> Vec<Poly> {
    challenges_from(Sponge::SHAKE256.rate, backend, tau, seeds)
}

fn challenges_from(bytes: usize, backend: Backend, tau: usize, seeds: &[&[u8]]) -> Vec<Poly> {
    let mut streams = vec![0; bytes * seeds.len()];
    Sponge::SHAKE256.hash_into(backend, seeds.iter().map(|&seed| [seed, &[]]).zip(streams.chunks_mut(bytes)));
    let mut polys = vec![Poly::ZERO; seeds.len()];
    for ((stream, seed), poly) in streams.chunks(bytes).zip(seeds).zip(&mut polys) {
        if place_signs(stream, tau, poly).is_none() {
            *poly = challenges_from(2 * bytes, backend, tau, &[seed])[0];
        }
    }
    polys
}

fn place_signs(stream: &[u8], tau: usize, Poly(c): &mut Poly) -> Option<()> {
    let (signs, places) = stream.split_first_chunk()?;
    let (mut signs, mut places) = (u64::from_le_bytes(*signs), places.iter().map(|&place| usize::from(place)));
    for last in 256 - tau..256 {
        let place = places.find(|&place| place <= last)?;
        c[last] = c[place];
        c[place] = (1 - 2 * (signs & 1) as i32) as u32;
        signs >>= 1;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_out_of_output_changes_nothing() {
        let seeds: Vec<[u8; 34]> = (0..40).map(|seed| [seed; 34]).collect();
        let sample = |backend, bytes| {
            let mut polys = vec![Poly::ZERO; seeds.len()];
            uniform_from(bytes, backend, &seeds, &mut polys.iter_mut().collect::<Vec<_>>());
            polys.extend(challenges_from(
                bytes / 12,
                backend,
                60,
                &seeds.iter().map(|seed| &seed[..]).collect::<Vec<_>>(),
            ));
            polys
        };
        let expected = sample(Backend::PORTABLE, 3000);
        for (backend, bytes) in
            Backend::available().flat_map(|backend| [48, 768, 771, 840].map(|bytes| (backend, bytes)))
        {
            assert!(sample(backend, bytes) == expected, "{backend} from {bytes} bytes");
        }
    }
}
