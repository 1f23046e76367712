//! Following a job, whichever server schedules it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

use super::runtime::JobRuntime;
use super::types::{Job, JobError, Name};

/// A job that has not changed is not read from the store again any sooner.
const READ_INTERVAL: Duration = Duration::from_millis(200);

/// Gives a job as it is, and then at each change until it ends.
pub struct JobWatch {
    runtime: Arc<JobRuntime>,
    job: Job,
    is_seen: bool,
    /// Its changes, while it is active on this server. Otherwise it is read from the store.
    changes: Option<watch::Receiver<Job>>,
    changed_elsewhere: watch::Receiver<()>,
}

impl JobWatch {
    pub(super) fn new(runtime: Arc<JobRuntime>, client: &Name, id: &Name) -> Result<Self, JobError> {
        let changed_elsewhere = runtime.manager.changed_elsewhere.subscribe();
        let (job, changes) = runtime.manager.watch(client, id)?;
        Ok(Self { runtime, job, is_seen: false, changes, changed_elsewhere })
    }

    /// `None` once the job's end has been given. It needs Tokio's multi-threaded runtime.
    pub async fn next(&mut self) -> Result<Option<Job>, JobError> {
        while self.is_seen {
            if self.job.state.has_ended() {
                return Ok(None);
            }
            let job = self.look_again().await?;
            self.is_seen = job == self.job;
            self.job = job;
            if self.is_seen && self.changes.is_none() {
                tokio::time::sleep(READ_INTERVAL).await;
            }
        }
        self.is_seen = true;
        Ok(Some(self.job.clone()))
    }

    async fn look_again(&mut self) -> Result<Job, JobError> {
        let Self { runtime, job: Job { client, id, .. }, changes, changed_elsewhere, .. } = self;
        match changes {
            // The sender is dropped when another server ends the job or takes it.
            Some(changes) => {
                if changes.changed().await.is_ok() {
                    return Ok(changes.borrow_and_update().clone());
                }
            }
            None => changed_elsewhere.changed().await.expect("`runtime` holds the sender"),
        }
        let (job, here) = runtime.blocking(|| runtime.manager.watch(client, id)).await?;
        *changes = here;
        Ok(job)
    }
}
