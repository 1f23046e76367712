//! Computing results twice, where nothing else checks them: a stream's elements, and the leaves of a deal.

use proofhouse_gpu::Fault;
use proofhouse_gpu::kernels::LegEnds;
use proofhouse_kernels::Digest;
use proofhouse_kernels::keccak::Stretch;
use rand::prelude::*;

/// Splits stretches into single legs, each with the end that the first launch gave for it.
pub(crate) fn legs<'a>(stretches: &[Stretch<'a>], ends: &'a [LegEnds]) -> Vec<(Stretch<'a>, &'a Digest)> {
    let legs_of = |(&stretch, ends): (&Stretch<'a>, &'a LegEnds)| {
        let starts = std::iter::once(stretch.start).chain(ends.digests());
        starts.map(move |start| Stretch { start, legs: 1, ..stretch }).zip(ends.digests())
    };
    stretches.iter().zip(ends).flat_map(legs_of).collect()
}

/// Recomputes each result with `run` and compares. The items are shuffled, so that a fault at a fixed position in the
/// buffers hits a different item the second time.
pub(crate) fn confirm<I: Copy, O>(
    mut results: Vec<(I, &Digest)>,
    run: impl FnOnce(&[I]) -> Result<Vec<O>, Fault>,
    digest: impl Fn(&O) -> &Digest,
) -> Result<(), Fault> {
    results.shuffle(&mut rand::rng());
    let again = run(&results.iter().map(|&(item, _)| item).collect::<Vec<_>>())?;
    let agree = again.iter().map(digest).eq(results.iter().map(|&(_, first)| first));
    agree.then_some(()).ok_or_else(|| Fault::new("it gave two results for the same work"))
}
