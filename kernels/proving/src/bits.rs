//! Weighted sums of committed bits: within each word, or across words.

use proofhouse_kernels::binary::Gf192;
use proofhouse_kernels::binary::packed::{Field, ZERO_SUMS, tile};
use proofhouse_kernels::simd::{Binary, Line};
use proofhouse_kernels::{Backend, dispatch_binary};

use crate::instance_sums::byte_maps;
use crate::threads::share_out;

/// The rows whose maps are held at a time.
const ROWS_AT_ONCE: usize = 16;
/// About the words that are one task.
const WORDS_PER_TASK: usize = 1 << 14;

/// Cuts `words` into a row for each of `rows`. Returns, for each column, `Σ_row rows[row] Σ_z bits[z]·(bit z of the word)`.
///
/// A row is a multiple of 64 words long.
pub fn weigh_words(backend: Backend, words: &[u64], rows: &[Gf192], bits: &[Gf192]) -> Vec<Gf192> {
    let width = words.len() / rows.len();
    let shares = share_out(words.chunks(ROWS_AT_ONCE * width).zip(rows.chunks(ROWS_AT_ONCE)), |parts| {
        dispatch_binary!(backend, |simd| {
            let (mut sums, mut maps) = (vec![ZERO_SUMS; width / 64], Vec::new());
            let mut planes = [[Line::ZERO; 8]; ROWS_AT_ONCE];
            for (words, rows) in parts {
                maps.clear();
                for &row in rows {
                    for byte in bits.chunks(8) {
                        maps.push(simd.scaled_map(&tile(byte), row));
                    }
                }
                for (run, sums) in sums.iter_mut().enumerate() {
                    for (planes, row) in planes.iter_mut().zip(words.chunks(width)) {
                        for (line, &words) in planes.iter_mut().zip(row[64 * run..].as_chunks().0) {
                            *line = Line(words);
                        }
                        *planes = simd.unzip_words_by_byte(*planes);
                    }
                    simd.weigh(sums, &maps, planes.as_flattened());
                }
            }
            simd.totals(&sums)
        })
    });
    let add = |a: Vec<Gf192>, b: Vec<Gf192>| a.into_iter().zip(b).map(|(a, b)| a + b).collect();
    shares.into_iter().reduce(add).expect("there is a row")
}

/// Cuts `words` into runs as long as `weights`. For each run, `finish` is given `Σᵢ weights[i]·(bit z of word i)` for every `z`.
///
/// Both lengths are multiples of 8, and the last run may be short.
pub fn sums_by_bit<R: Send>(
    backend: Backend,
    words: &[u64],
    weights: &[Gf192],
    finish: impl Fn(&[Gf192; 64]) -> R + Sync,
) -> Vec<R> {
    let tasks = words.chunks(WORDS_PER_TASK.next_multiple_of(weights.len())).enumerate();
    let shares = share_out(tasks, |tasks| {
        dispatch_binary!(backend, |simd| {
            let (maps, mut done) = (byte_maps(simd, weights), Vec::new());
            for (task, words) in tasks {
                let mut results = Vec::new();
                for run in words.chunks(weights.len()) {
                    results.push(finish(&sum_run(simd, run, &maps)));
                }
                done.push((task, results));
            }
            done
        })
    });
    let mut done = Vec::from_iter(shares.into_iter().flatten());
    done.sort_by_key(|&(task, _)| task);
    done.into_iter().flat_map(|(_, results)| results).collect()
}

#[inline(always)]
fn sum_run<S: Field>(simd: S, run: &[u64], maps: &[S::ByteMap]) -> [Gf192; 64] {
    let (mut sums, mut planes) = (ZERO_SUMS, [Line::ZERO; 32]);
    for (lines, maps) in run.as_chunks().0.chunks(planes.len()).zip(maps.chunks(planes.len())) {
        for (plane, &line) in planes.iter_mut().zip(lines) {
            *plane = simd.slice_bits(&Line(line));
        }
        simd.weigh(&mut sums, &maps[..lines.len()], &planes);
    }
    let mut by_bit = [Gf192::ZERO; 64];
    for (tile, to) in simd.tiles(&sums).iter().zip(by_bit.chunks_mut(8)) {
        simd.unpack(tile, to);
    }
    by_bit
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn both_sums_are_their_definitions() {
        let mut rng = StdRng::seed_from_u64(1);
        for (count, width) in [(1, 64), (17, 320), (3, 8192)] {
            let words: Vec<u64> = (0..count * width).map(|_| rng.random()).collect();
            let [rows, columns, bits] =
                [count, width, 64].map(|length| Vec::from_iter((0..length).map(|_| Gf192(rng.random()))));
            let (mut by_column, mut by_run) = (vec![Gf192::ZERO; width], vec![[Gf192::ZERO; 64]; count]);
            for (at, word) in words.iter().enumerate() {
                let set = (0..64).filter(|z| word >> z & 1 == 1);
                by_column[at % width] += rows[at / width] * set.clone().map(|z| bits[z]).sum();
                set.for_each(|z| by_run[at / width][z] += columns[at % width]);
            }
            for backend in Backend::available() {
                assert!(weigh_words(backend, &words, &rows, &bits) == by_column, "{backend}");
                assert!(sums_by_bit(backend, &words, &columns, |sums| *sums) == by_run, "{backend}");
            }
        }
    }
}
