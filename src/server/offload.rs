//! Runs a call's CPU work off the async threads.

use proofhouse_batch::pool::BoundedPool;
use rayon::ThreadPool;
use tonic::Status;

/// A [`BoundedPool`] whose panics become gRPC errors.
#[derive(Clone)]
pub struct Offload(BoundedPool);

impl Offload {
    pub fn new(pool: ThreadPool) -> Self {
        Self(BoundedPool::new(pool))
    }

    /// `work` is given a function that says whether the client has gone.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> T + Send + 'static,
    ) -> Result<T, Status> {
        self.0.run(work).await.map_err(|_| Status::internal("the server failed on this request; see its log"))
    }
}
