//! Several servers that take the same calls.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tonic::transport::Endpoint;
use tonic::{Code, Status};

use super::connection::Connection;
use super::error::ClientError;

/// With somewhere else to go, a server that stops answering is given up after these two spans, well within a client's timeout.
const PING_INTERVAL: Duration = Duration::from_secs(2);
const PING_TIMEOUT: Duration = Duration::from_secs(3);

/// Servers that share a database, or any servers if only verdicts are wanted. Calls go to one until it is out of reach, and
/// then to the next. Clones share that choice.
#[derive(Clone, Debug)]
pub struct Servers {
    connections: Arc<[Connection]>,
    current: Arc<AtomicUsize>,
}

/// Whether a call failed because its server, or that server's database, is out of reach or stopping.
pub fn is_outage(status: &Status) -> bool {
    // A status that a server has sent never has a source.
    status.code() == Code::Unavailable || status.source().is_some()
}

pub(super) fn endpoint(url: &str) -> Result<Endpoint, tonic::transport::Error> {
    let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
    Ok(Endpoint::new(url)?
        .connect_timeout(Duration::from_secs(5))
        .http2_keep_alive_interval(Duration::from_secs(10))
        .keep_alive_timeout(Duration::from_secs(20))
        .initial_stream_window_size(16 << 20)
        .initial_connection_window_size(32 << 20))
}

impl Servers {
    /// An [endpoint](crate::Client::endpoint) for each URL of a list, which has commas between them.
    pub fn endpoints(urls: &str) -> Result<Vec<Endpoint>, ClientError> {
        let hasty = |endpoint: Endpoint| {
            endpoint
                .connect_timeout(PING_TIMEOUT)
                .http2_keep_alive_interval(PING_INTERVAL)
                .keep_alive_timeout(PING_TIMEOUT)
        };
        let endpoints = urls.split(',').map(|url| endpoint(url.trim())).collect::<Result<Vec<_>, _>>()?;
        Ok(if endpoints.len() == 1 { endpoints } else { endpoints.into_iter().map(hasty).collect() })
    }

    /// The first connection is tried first.
    ///
    /// # Panics
    ///
    /// If there is none.
    pub fn new(connections: impl IntoIterator<Item = Connection>) -> Self {
        let connections = Arc::<[_]>::from_iter(connections);
        assert!(!connections.is_empty(), "there must be a server");
        Self { connections, current: Arc::default() }
    }

    /// The connection that calls go to now.
    pub fn current(&self) -> Connection {
        self.connections[self.index()].clone()
    }

    /// Makes a call. After an [outage](is_outage) it makes it on the next server, until each has been tried.
    pub async fn call<T, F>(&self, mut call: impl FnMut(Connection) -> F) -> Result<T, Status>
    where
        F: Future<Output = Result<T, Status>>,
    {
        let first = self.index();
        let mut index = first;
        loop {
            let (connection, token) = (self.connections[index].clone(), &self.connections[index].token);
            let sent = token.header();
            let status = match call(connection).await {
                Err(status) if status.code() == Code::Unauthenticated && token.renew(sent.as_ref()) => continue,
                Err(status) if is_outage(&status) => status,
                answer => return answer,
            };
            index = self.move_on_from(index);
            if index == first {
                return Err(status);
            }
        }
    }

    pub(super) fn index(&self) -> usize {
        self.current.load(Ordering::Relaxed)
    }

    /// Returns the next server's index, and sends calls there unless another call has moved on already.
    pub(super) fn move_on_from(&self, index: usize) -> usize {
        let next = (index + 1) % self.connections.len();
        _ = self.current.compare_exchange(index, next, Ordering::Relaxed, Ordering::Relaxed);
        next
    }

    /// Whether [`Self::call`] never makes a call again, so that its request need not be kept.
    pub(super) fn calls_once(&self) -> bool {
        self.connections.len() == 1 && !self.connections[0].token.is_renewable()
    }
}
