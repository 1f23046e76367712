//! Second launches, for results that nothing else will check: a stream's elements, and the leaves of a deal.

use proofhouse_gpu::Fault;
use proofhouse_gpu::kernels::Ends;
use proofhouse_kernels::Digest;
use proofhouse_kernels::keccak::Stretch;
use rand::prelude::*;

/// Each leg of these stretches as a stretch of its own, with the end that it was said to have.
pub(crate) fn legs<'a>(stretches: &[Stretch<'a>], ends: &'a [Ends]) -> Vec<(Stretch<'a>, &'a Digest)> {
    let legs_of = |(&stretch, ends): (&Stretch<'a>, &'a Ends)| {
        let starts = std::iter::once(stretch.start).chain(ends.digests());
        starts.map(move |start| Stretch { start, legs: 1, ..stretch }).zip(ends.digests())
    };
    stretches.iter().zip(ends).flat_map(legs_of).collect()
}

/// Has `run` work out each result again. The order is new, so that a fault which is tied to a place meets other items.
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
