//! Following a feed.

use std::sync::Arc;

use tokio::sync::watch;
use tokio::task::block_in_place;

use super::runtime::JobRuntime;
use super::types::{Bundle, Feed, JobError, Name};

/// Reads one feed's bundles in order, at the reader's own pace.
pub struct Subscription {
    runtime: Arc<JobRuntime>,
    feed: Name,
    next: u64,
    published: watch::Receiver<()>,
}

impl Subscription {
    pub(super) fn new(runtime: Arc<JobRuntime>, feed: Name, from: u64, after: &[u8]) -> Result<Self, JobError> {
        let published = runtime.manager.published.subscribe();
        let store = &runtime.manager.store;
        let Feed { pruned, latest } = store.feed(&feed)?.unwrap_or_default();
        let sequence = if from == 0 { pruned + 1 } else { from };
        if sequence > latest + 1 {
            return Err(JobError::PastNext { sequence, next: latest + 1 });
        }
        if sequence <= pruned {
            return Err(JobError::Pruned { sequence, oldest: pruned + 1 });
        }
        if !after.is_empty() && store.bundle_id(&feed, sequence - 1)?.is_none_or(|before| before != after) {
            return Err(JobError::Diverged { sequence });
        }
        Ok(Self { runtime, feed, next: sequence, published })
    }

    /// Waits for the next bundle. It needs Tokio's multi-threaded runtime.
    pub async fn next(&mut self) -> Result<Bundle, JobError> {
        while !self.runtime.is_stopped() {
            if let Some(bundle) = block_in_place(|| self.runtime.manager.bundle(&self.feed, self.next))? {
                self.next += 1;
                return Ok(bundle);
            }
            self.published.changed().await.expect("`runtime` holds the sender");
        }
        Err(JobError::Stopping)
    }
}
