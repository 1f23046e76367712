//! Following a job or a feed, across restarts and from one server to another.

use std::time::Duration;

use tonic::{Code, Status, Streaming};

use super::connection::Connection;
use super::servers::{Servers, is_outage};
use crate::v1;
use crate::v1::prove_service_client::ProveServiceClient;

/// How soon a stream that has broken is opened again.
const REOPEN_PAUSE: Duration = Duration::from_millis(100);

/// A feed's bundles, each once and in order. They are not verified.
pub struct Subscription {
    following: Following<v1::SubscribeResponse>,
    request: v1::SubscribeRequest,
}

/// A job as it is, and then at each change until it ends.
pub struct JobChanges {
    following: Following<v1::WatchJobResponse>,
    request: v1::WatchJobRequest,
}

struct Following<T> {
    servers: Servers,
    patience: Duration,
    on_outage: fn(&Status),
    /// With the index of its server.
    stream: Option<(Streaming<T>, usize)>,
}

impl Connection {
    /// A client of jobs and feeds, which takes bundles of any length.
    pub fn prove_service(self) -> ProveServiceClient<Self> {
        ProveServiceClient::new(self).max_decoding_message_size(usize::MAX)
    }
}

impl Servers {
    /// Follows a feed. `patience` and `on_outage` are as for [`Self::persist`].
    pub fn subscribe(&self, request: v1::SubscribeRequest, patience: Duration, on_outage: fn(&Status)) -> Subscription {
        Subscription { following: Following { servers: self.clone(), patience, on_outage, stream: None }, request }
    }

    /// Follows a job, in the same way.
    pub fn watch(&self, request: v1::WatchJobRequest, patience: Duration, on_outage: fn(&Status)) -> JobChanges {
        JobChanges { following: Following { servers: self.clone(), patience, on_outage, stream: None }, request }
    }
}

impl<T> Following<T> {
    async fn open<F>(&mut self, open: impl Fn(Connection) -> F) -> Result<(), Status>
    where
        F: Future<Output = Result<tonic::Response<Streaming<T>>, Status>>,
    {
        if self.stream.is_none() {
            let opened = self.servers.persist(self.patience, self.on_outage, open).await?;
            self.stream = Some((opened.into_inner(), self.servers.index()));
        }
        Ok(())
    }

    async fn next<F>(&mut self, open: impl Fn(Connection) -> F) -> Result<Option<T>, Status>
    where
        F: Future<Output = Result<tonic::Response<Streaming<T>>, Status>>,
    {
        loop {
            self.open(&open).await?;
            let (stream, index) = self.stream.as_mut().expect("it is open");
            match stream.message().await {
                Err(status) if is_outage(&status) => _ = self.servers.move_on_from(*index),
                // A server ends a stream that is read slowly while it is short of memory, and one whose token is revoked.
                Err(status) if matches!(status.code(), Code::ResourceExhausted | Code::Unauthenticated) => {}
                message => return message,
            }
            self.stream = None;
            tokio::time::sleep(REOPEN_PAUSE).await;
        }
    }
}

async fn subscribe(
    connection: Connection,
    request: &v1::SubscribeRequest,
) -> Result<tonic::Response<Streaming<v1::SubscribeResponse>>, Status> {
    connection.prove_service().subscribe(request.clone()).await
}

impl Subscription {
    /// Asks a server now, without waiting for a bundle. It fails as [`Self::next`] does.
    pub async fn open(&mut self) -> Result<(), Status> {
        self.following.open(|connection| subscribe(connection, &self.request)).await
    }

    /// Waits for the next bundle. It fails with `FAILED_PRECONDITION` or `OUT_OF_RANGE` if the server's feed no longer goes on
    /// from the last one, as after a restore.
    pub async fn next(&mut self) -> Result<v1::Bundle, Status> {
        let open = |connection| subscribe(connection, &self.request);
        let bundle = self.following.next(open).await?.and_then(|response| response.bundle);
        let bundle = bundle.ok_or_else(|| Status::internal("the server ended the feed"))?;
        (self.request.from_sequence, self.request.after) =
            (bundle.sequence.saturating_add(1), bundle.bundle_id.clone());
        Ok(bundle)
    }
}

impl JobChanges {
    /// `None` once the job has ended.
    pub async fn next(&mut self) -> Result<Option<v1::Job>, Status> {
        let request = &self.request;
        let open = |connection: Connection| async { connection.prove_service().watch_job(request.clone()).await };
        Ok(self.following.next(open).await?.map(|response| response.job.unwrap_or_default()))
    }
}
