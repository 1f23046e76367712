//! Sharing work among the threads of the current rayon pool. Without the feature `threads`, the calling thread does it all.

#[cfg(feature = "threads")]
use rayon::prelude::*;

/// A forked process, such as Python's `multiprocessing` makes, has its parent's pool but none of that pool's threads.
#[cfg(feature = "threads")]
fn has_pool() -> bool {
    static OWNER: std::sync::OnceLock<u32> = std::sync::OnceLock::new();
    rayon::current_thread_index().is_some() || *OWNER.get_or_init(std::process::id) == std::process::id()
}

/// How many tasks can run at once.
pub fn threads() -> usize {
    #[cfg(feature = "threads")]
    if has_pool() {
        return rayon::current_num_threads();
    }
    1
}

/// The result of each task, in order. Each should be worth waking a thread for.
pub fn map<T: Send, U: Send>(tasks: impl IntoIterator<Item = T>, work: impl Fn(T) -> U + Send + Sync) -> Vec<U> {
    let tasks = Vec::from_iter(tasks);
    #[cfg(feature = "threads")]
    if tasks.len() > 1 && has_pool() {
        return tasks.into_par_iter().map(work).collect();
    }
    tasks.into_iter().map(work).collect()
}

/// The results for all the items, in order, where a task takes `count` of them.
pub fn map_chunks<'a, T: Sync, U: Send>(
    items: &'a [T],
    count: usize,
    work: impl Fn(&'a [T]) -> Vec<U> + Send + Sync,
) -> Vec<U> {
    if (1..=count).contains(&items.len()) {
        work(items)
    } else {
        map(items.chunks(count), work).into_iter().flatten().collect()
    }
}

/// Both results.
pub fn join<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    #[cfg(feature = "threads")]
    if has_pool() {
        return rayon::join(first, second);
    }
    (first(), second())
}
