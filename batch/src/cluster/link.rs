//! A connection to NATS, and what servers and workers keep there.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use async_nats::jetstream::object_store::{self, InfoErrorKind, ObjectStore};
use async_nats::{Client, ConnectOptions, ServerAddr, ServerInfo, jetstream};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

const BUCKET: &str = "proofhouse-v2";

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
    /// Whether the network is private, so that NATS needs neither TLS nor credentials on it.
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

/// Whether a URL's host is this machine by its very name, so that no DNS could send it elsewhere.
pub fn is_local(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

impl Link {
    /// Where workers greet servers.
    pub const GREETINGS: &str = "proofhouse.v2.greetings";

    /// Connects, and makes the object store if it is not there.
    pub async fn connect(access: Access) -> Result<Self, LinkError> {
        // No error repeats the URL, which may hold a password.
        let addresses = access.url.split(',').map(|url| url.trim().parse());
        let addresses: Vec<ServerAddr> =
            addresses.collect::<Result<_, _>>().map_err(|_| "its URL is not like nats://host:4222")?;
        let is_on_this_machine = addresses.iter().all(|address| is_local(address.host()));
        let needs_tls = access.ca.is_some() || !(access.allow_plaintext || is_on_this_machine);
        let may_be_open = access.allow_plaintext || access.identity.is_some();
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
        // `host` is the address that NATS listens on, unless it advertises another.
        let ServerInfo { auth_required, host, .. } = client.server_info();
        if !(auth_required || may_be_open || (is_on_this_machine && is_local(&host))) {
            return Err(
                "other machines can reach it and it asks for no credentials, so anyone could read jobs' checks".into(),
            );
        }
        let link = Self { jetstream: jetstream::new(client.clone()), client };
        link.objects().await.map(|_| link)
    }

    /// Where a worker is offered tasks. Its name may have dots, which a subject would take apart.
    pub fn offers(worker: &str) -> String {
        format!("proofhouse.v2.offers.{}", hex::encode(worker))
    }

    /// Where a report on this task is announced.
    pub fn announcements(task: &str) -> String {
        format!("proofhouse.v2.reported.{task}")
    }

    /// The name of the object that is a task's report. Its checks have the task's own name.
    pub fn report(task: &str) -> String {
        format!("{task}.report")
    }

    /// Makes it again if need be, as NATS may have come back empty.
    async fn objects(&self) -> Result<ObjectStore, LinkError> {
        if let Ok(objects) = self.jetstream.get_object_store(BUCKET).await {
            return Ok(objects);
        }
        let config = object_store::Config { bucket: BUCKET.into(), max_age: LEFTOVERS, ..Default::default() };
        Ok(self.jetstream.create_object_store(config).await?)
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
