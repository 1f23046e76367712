//! A connection to NATS, and what servers and workers keep there.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::object_store::{self, InfoErrorKind, ObjectStore};
use async_nats::jetstream::stream::{self, LastRawMessageErrorKind, RetentionPolicy, Stream};
use async_nats::{Client, ConnectOptions, ServerAddr, jetstream};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

pub(super) const WORKERS: &str = "proofhouse.v1.workers";
const WORK: &str = "proofhouse.v1.work";
const QUEUE: &str = "PROOFHOUSE_V1";
const BUCKET: &str = "proofhouse-v1";

/// What a server that died left behind is dropped after this long.
const LEFTOVERS: Duration = Duration::from_secs(24 * 3600);

/// Why NATS did not do something.
pub type LinkError = Box<dyn std::error::Error + Send + Sync>;

/// How to reach NATS.
#[derive(Clone, Default)]
pub struct Access {
    /// One URL, or several with commas between.
    pub url: String,
    /// A `.creds` file.
    pub credentials: Option<PathBuf>,
    /// A token.
    pub token: Option<String>,
    /// The certificates to trust in place of the system's.
    pub ca: Option<PathBuf>,
    /// A certificate and its key, for mutual TLS.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// Whether another machine may be reached without TLS.
    pub allow_plaintext: bool,
}

/// A connection, which mends itself.
#[derive(Clone)]
pub struct Link {
    /// For plain messages.
    pub client: Client,
    jetstream: jetstream::Context,
}

/// A transfer that takes longer has been lost with its connection.
fn patience(bytes: usize) -> Duration {
    Duration::from_secs(10 + (bytes >> 20) as u64)
}

impl Link {
    /// Connects, and makes the queue and the object store if they are not there.
    pub async fn connect(access: Access) -> Result<Self, LinkError> {
        // No error repeats the URL, which may hold a password.
        let addresses = access.url.split(',').map(|url| url.trim().parse());
        let addresses: Vec<ServerAddr> =
            addresses.collect::<Result<_, _>>().map_err(|_| "its URL is not like nats://host:4222")?;
        let is_local = |address: &ServerAddr| {
            address.host() == "localhost" || address.host().parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        };
        let needs_tls = access.ca.is_some() || !(access.allow_plaintext || addresses.iter().all(is_local));
        let mut options =
            ConnectOptions::new().name("proofhouse").require_tls(needs_tls).ping_interval(Duration::from_secs(5));
        if let Some(credentials) = access.credentials {
            options = options.credentials_file(credentials).await?;
        }
        options = access.token.into_iter().fold(options, ConnectOptions::token);
        options = access.ca.into_iter().fold(options, ConnectOptions::add_root_certificates);
        options = access
            .identity
            .into_iter()
            .fold(options, |options, (certificate, key)| options.add_client_certificate(certificate, key));
        let client = options.connect(addresses).await?;
        let link = Self { jetstream: jetstream::new(client.clone()), client };
        link.queue().await?;
        link.objects().await.map(|_| link)
    }

    /// Where a report on this task is announced.
    pub fn announcements(task: &str) -> String {
        format!("proofhouse.v1.reported.{task}")
    }

    /// The name of the object that is a task's report. Its checks have the task's own name.
    pub fn report(task: &str) -> String {
        format!("{task}.report")
    }

    /// This and the others make what they ask for again, as NATS may have come back empty.
    async fn queue(&self) -> Result<Stream, LinkError> {
        let (name, subjects) = (QUEUE.into(), vec![format!("{WORK}.*")]);
        let config = stream::Config {
            name,
            subjects,
            retention: RetentionPolicy::WorkQueue,
            max_age: LEFTOVERS,
            ..Default::default()
        };
        Ok(self.jetstream.get_or_create_stream(config).await?)
    }

    async fn objects(&self) -> Result<ObjectStore, LinkError> {
        if let Ok(objects) = self.jetstream.get_object_store(BUCKET).await {
            return Ok(objects);
        }
        let config = object_store::Config { bucket: BUCKET.into(), max_age: LEFTOVERS, ..Default::default() };
        Ok(self.jetstream.create_object_store(config).await?)
    }

    /// The consumer that all workers share. The first to make it sets the lease.
    pub async fn tasks(&self, lease: Duration) -> Result<PullConsumer, LinkError> {
        let config = pull::Config {
            durable_name: Some("workers".into()),
            ack_wait: lease,
            max_ack_pending: -1,
            max_waiting: 1 << 16,
            ..Default::default()
        };
        Ok(self.queue().await?.get_or_create_consumer("workers", config).await?)
    }

    pub(super) async fn is_queued(&self, task: &str) -> Result<bool, LinkError> {
        match self.queue().await?.get_last_raw_message_by_subject(&format!("{WORK}.{task}")).await {
            Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(false),
            found => Ok(found.map(|_| true)?),
        }
    }

    pub(super) async fn enqueue(&self, task: &str) -> Result<(), LinkError> {
        Ok(self.jetstream.publish(format!("{WORK}.{task}"), Vec::new().into()).await?.await.map(drop)?)
    }

    /// The length of an object, if it is there.
    pub(super) async fn length(&self, name: &str) -> Result<Option<usize>, LinkError> {
        match self.objects().await?.info(name).await {
            Err(error) if error.kind() == InfoErrorKind::NotFound => Ok(None),
            info => Ok(info.map(|info| (!info.deleted).then_some(info.size))?),
        }
    }

    /// Stores an object.
    pub async fn put(&self, name: &str, mut bytes: &[u8]) -> Result<(), LinkError> {
        Ok(timeout(patience(bytes.len()), self.objects().await?.put(name, &mut bytes)).await?.map(drop)?)
    }

    /// The first `most` bytes of an object, if it is there.
    pub(super) async fn get(&self, name: &str, most: u64) -> Result<Option<Vec<u8>>, LinkError> {
        let Some(length) = self.length(name).await? else { return Ok(None) };
        let read = async {
            let mut bytes = Vec::new();
            self.objects().await?.get(name).await?.take(most).read_to_end(&mut bytes).await?;
            Ok(Some(bytes))
        };
        timeout(patience(length.min(most as usize)), read).await?
    }

    pub(super) async fn delete(&self, name: &str) -> Result<(), LinkError> {
        if self.length(name).await?.is_some() {
            self.objects().await?.delete(name).await?;
        }
        Ok(())
    }
}
