//! A connection to NATS, and what servers and workers keep there.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use async_nats::jetstream::object_store::{self, InfoErrorKind, ObjectStore};
use async_nats::{Client, ConnectOptions, ServerAddr, ServerInfo, jetstream};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

const BUCKET: &str = "proofhouse-v3";

/// Objects expire after this long, in case their server died before deleting them.
const MAX_OBJECT_AGE: Duration = Duration::from_secs(24 * 3600);

/// An error from NATS, or from connecting to it.
pub type NatsError = Box<dyn std::error::Error + Send + Sync>;

/// How to reach NATS.
#[derive(Clone, Default)]
pub struct NatsConfig {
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
    /// Whether the network is private, so that NATS needs neither TLS nor credentials on it.
    pub allow_plaintext: bool,
}

/// A connection that reconnects by itself.
#[derive(Clone)]
pub struct NatsConnection {
    /// For plain messages.
    pub client: Client,
    jetstream: jetstream::Context,
}

/// The timeout for transferring an object of this size.
fn transfer_timeout(bytes: usize) -> Duration {
    Duration::from_secs(10 + (bytes >> 20) as u64)
}

/// Whether a host is `localhost` or a loopback address. No other name counts, since DNS could point it elsewhere.
pub fn is_local(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

impl NatsConnection {
    /// The subject of workers' heartbeats.
    pub const HEARTBEATS: &str = "proofhouse.v3.heartbeats";

    /// Connects, and makes the object store if it is not there.
    pub async fn connect(config: NatsConfig) -> Result<Self, NatsError> {
        // No error repeats the URL, which may hold a password.
        let addresses = config.url.split(',').map(|url| url.trim().parse());
        let addresses: Vec<ServerAddr> =
            addresses.collect::<Result<_, _>>().map_err(|_| "its URL is not like nats://host:4222")?;
        let is_on_this_machine = addresses.iter().all(|address| is_local(address.host()));
        let needs_tls = config.ca.is_some() || !(config.allow_plaintext || is_on_this_machine);
        let may_be_open = config.allow_plaintext || config.identity.is_some();
        let mut options =
            ConnectOptions::new().name("proofhouse").require_tls(needs_tls).ping_interval(Duration::from_secs(5));
        if let Some(credentials) = config.credentials {
            options = options.credentials_file(credentials).await?;
        }
        if let Some(token) = config.token {
            options = options.token(token);
        }
        if let Some(ca) = config.ca {
            options = options.add_root_certificates(ca);
        }
        if let Some((certificate, key)) = config.identity {
            options = options.add_client_certificate(certificate, key);
        }
        let client = options.connect(addresses).await?;
        // `host` is the address that NATS listens on, unless it advertises another.
        let ServerInfo { auth_required, host, .. } = client.server_info();
        if !(auth_required || may_be_open || (is_on_this_machine && is_local(&host))) {
            return Err(
                "other machines can reach it and it asks for no credentials, so anyone could read jobs' checks".into(),
            );
        }
        let connection = Self { jetstream: jetstream::new(client.clone()), client };
        connection.objects().await?;
        Ok(connection)
    }

    /// The subject on which a worker is offered tasks. Its name is hex-encoded, since dots would split the subject.
    pub fn offers(worker: &str) -> String {
        format!("proofhouse.v3.offers.{}", hex::encode(worker))
    }

    /// The subject on which a worker announces this task's report.
    pub(super) fn announcements(task: &str) -> String {
        format!("proofhouse.v3.reported.{task}")
    }

    /// The name of the object that holds a task's report. The object that holds its input has the task's own name.
    pub fn report(task: &str) -> String {
        format!("{task}.report")
    }

    /// The object store. It is created again if necessary, since NATS may have restarted without its data.
    async fn objects(&self) -> Result<ObjectStore, NatsError> {
        if let Ok(objects) = self.jetstream.get_object_store(BUCKET).await {
            return Ok(objects);
        }
        let config = object_store::Config { bucket: BUCKET.into(), max_age: MAX_OBJECT_AGE, ..Default::default() };
        Ok(self.jetstream.create_object_store(config).await?)
    }

    /// The length of an object, if it is there.
    pub(super) async fn length(&self, name: &str) -> Result<Option<usize>, NatsError> {
        match self.objects().await?.info(name).await {
            Err(error) if error.kind() == InfoErrorKind::NotFound => Ok(None),
            info => Ok(info.map(|info| (!info.deleted).then_some(info.size))?),
        }
    }

    /// Stores an object.
    pub async fn put(&self, name: &str, mut bytes: &[u8]) -> Result<(), NatsError> {
        let limit = transfer_timeout(bytes.len());
        let objects = self.objects().await?;
        timeout(limit, objects.put(name, &mut bytes)).await??;
        Ok(())
    }

    /// The first `max_bytes` bytes of an object, if it is there.
    pub(super) async fn get(&self, name: &str, max_bytes: u64) -> Result<Option<Vec<u8>>, NatsError> {
        let Some(length) = self.length(name).await? else { return Ok(None) };
        let read = async {
            let mut bytes = Vec::new();
            self.objects().await?.get(name).await?.take(max_bytes).read_to_end(&mut bytes).await?;
            Ok(Some(bytes))
        };
        timeout(transfer_timeout(length.min(max_bytes as usize)), read).await?
    }

    pub(super) async fn delete(&self, name: &str) -> Result<(), NatsError> {
        if self.length(name).await?.is_some() {
            self.objects().await?.delete(name).await?;
        }
        Ok(())
    }
}
