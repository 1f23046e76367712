//! Sharing work among threads.

use parking_lot::Mutex;
use rayon::prelude::*;

/// Calls `work` once on each thread, with the items that that thread gets to first.
///
/// A pass's accumulators are too large to make for every piece that rayon would cut, and fixed shares would leave a fast
/// core waiting for a slow one.
pub(crate) fn share_out<T, R: Send>(
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(&mut dyn Iterator<Item = T>) -> R + Sync,
) -> Vec<R> {
    let (threads, items) = (rayon::current_num_threads().min(items.len()), Mutex::new(items));
    (0..threads)
        .into_par_iter()
        .with_max_len(1)
        .map(|_| work(&mut std::iter::from_fn(|| items.lock().next())))
        .collect()
}
