//! Judging one caller's checks directly, without the shared queue. Jobs and the command line do this.

use std::ops::ControlFlow;

use proofhouse_verifier::{Check, Judge, Pending, Verdict};

use crate::limits::Prechecked;

/// Adjusts verdicts for a job: a valid check is refused if it cannot be proved.
pub fn for_proof(prechecked: &[Prechecked], verdicts: Vec<Verdict>) -> Vec<Verdict> {
    let in_job = |(prechecked, verdict): (&Prechecked, _)| match (prechecked, verdict) {
        (Ok((check, _)), Verdict::Valid) => check.claim().map_or_else(Verdict::Refused, |_| Verdict::Valid),
        (_, verdict) => verdict,
    };
    prechecked.iter().zip(verdicts).map(in_job).collect()
}

/// The checks whose verdict is valid, each with its number of hashes.
pub fn valid<'a>(prechecked: &'a [Prechecked], verdicts: &[Verdict]) -> impl Iterator<Item = &'a (Check, u64)> {
    prechecked.iter().zip(verdicts).filter(|(_, verdict)| **verdict == Verdict::Valid).flat_map(|(check, _)| check)
}

/// Judges checks on the current rayon pool. `watch` is called with the share that is done, and may cancel the work.
pub fn judge_watched(
    judge: &Judge,
    prechecked: &[Prechecked],
    watch: &mut dyn FnMut(f64) -> ControlFlow<()>,
) -> Option<Vec<Verdict>> {
    const STEPS: u64 = 1 << 15;
    // Enough checks to keep every core, or every device, busy between two reports.
    let (checks, most_hashes) = if judge.engine().bulk().is_some() {
        (1 << 17, u64::MAX)
    } else {
        (1 << 12, (rayon::current_num_threads() as u64) << 21)
    };

    let mut verdicts: Vec<_> = prechecked.iter().map(|prechecked| prechecked.as_ref().err().cloned()).collect();
    let total = prechecked.iter().flatten().map(|&(_, hashes)| hashes as f64).sum::<f64>().max(1.0);
    let mut done = 0.0;
    let mut waiting =
        prechecked.iter().enumerate().filter_map(|(index, prechecked)| Some((index, prechecked.as_ref().ok()?)));
    // For each pending check: its index, and the hashes that it still needs.
    let mut progress = Vec::new();
    let mut pending = Vec::new();
    loop {
        let mut slice_hashes: u64 = progress.iter().map(|&(_, left)| STEPS.min(left)).sum();
        while pending.len() < checks
            && slice_hashes < most_hashes
            && let Some((index, (check, hashes))) = waiting.next()
        {
            slice_hashes += STEPS.min(*hashes);
            progress.push((index, *hashes));
            pending.push(Pending::new(check));
        }
        if pending.is_empty() {
            return verdicts.into_iter().collect();
        }
        for ((index, left), verdict) in progress.iter_mut().zip(judge.advance(&mut pending, STEPS)) {
            let hashed = if verdict.is_some() { *left } else { STEPS.min(*left) };
            *left -= hashed;
            done += hashed as f64;
            verdicts[*index] = verdict;
        }
        let unfinished = progress.into_iter().zip(pending).filter(|((index, _), _)| verdicts[*index].is_none());
        (progress, pending) = unfinished.unzip();
        watch(done / total).continue_value()?;
    }
}
