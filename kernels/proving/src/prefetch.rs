//! Fetching operands ahead of their use.
//!
//! A pass that turns bits on their side reads in bursts, with arithmetic in between. The CPU's own prefetcher starts only with
//! a burst, so the pass would wait for memory a third of the time.

use proofhouse_kernels::simd::{Line, Simd};

/// Prefetches part `part` of `parts` of some lines.
#[inline(always)]
pub(crate) fn prefetch_part<S: Simd>(simd: S, lines: &[Line], part: usize, parts: usize) {
    for line in &lines[lines.len() * part / parts..lines.len() * (part + 1) / parts] {
        simd.prefetch(line);
    }
}
