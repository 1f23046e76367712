//! `ProveService`, whose calls are in `jobs` and `feeds`.

use std::sync::Arc;

use proofhouse_batch::cluster::Cluster;
use proofhouse_batch::jobs::{JobError, JobService};
use tokio::sync::watch;
use tonic::Status;

use super::access::Access;
use super::errors::status;

pub struct Service {
    pub jobs: Arc<JobService>,
    pub access: Access,
    pub cluster: Option<Arc<Cluster>>,
    /// Turns true when the server stops.
    pub stopping: watch::Receiver<bool>,
}

impl Service {
    /// Does work that may wait for the database, so that it delays no verdict.
    pub async fn stored<T>(&self, work: impl FnOnce(&JobService) -> Result<T, JobError>) -> Result<T, Status> {
        self.jobs.blocking(work).await.map_err(status)
    }
}
