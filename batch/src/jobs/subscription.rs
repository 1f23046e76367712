//! Following a feed.

use std::sync::Arc;

use tokio::sync::watch;

use super::runtime::JobRuntime;
use super::types::{Feed, JobError, Name};

/// Numbers one feed's bundles in order, at the reader's own pace.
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

    /// Waits for the next bundle, and returns its number. It needs Tokio's multi-threaded runtime.
    pub async fn next(&mut self) -> Result<u64, JobError> {
        while !self.runtime.is_stopped() {
            let feed = self.runtime.blocking(|| self.runtime.manager.store.feed(&self.feed)).await?;
            if self.next <= feed.unwrap_or_default().latest {
                self.next += 1;
                return Ok(self.next - 1);
            }
            self.published.changed().await.expect("`runtime` holds the sender");
        }
        Err(JobError::Stopping)
    }
}
