//! A connection to NATS, and the names that servers and workers use there.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use async_nats::{Client, ConnectOptions, ServerAddr, ServerInfo};
use percent_encoding::percent_decode_str;

use super::error::NatsError;
use super::objects::Objects;

/// How to reach NATS.
#[derive(Clone, Default)]
pub struct NatsConfig {
    /// One URL, or several with commas between. It may hold `user:password@` or `token@`.
    pub url: String,
    /// A `.creds` file.
    pub credentials: Option<PathBuf>,
    /// A user, in place of the URL's.
    pub user: Option<String>,
    /// A password, in place of the URL's.
    pub password: Option<String>,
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
    /// For tasks' inputs and reports.
    pub objects: Objects,
}

/// Whether a host is `localhost` or a loopback address. No other name counts, since DNS could point it elsewhere.
pub fn is_local(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

impl NatsConnection {
    /// The subject of workers' heartbeats.
    pub const HEARTBEATS: &str = "proofhouse.v4.heartbeats";

    /// Connects, and makes the stream of objects if it is not there.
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
        // The library ignores what a URL holds.
        let in_url = |part: fn(&ServerAddr) -> Option<&str>| {
            addresses.iter().find_map(part).map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned())
        };
        let user = config.user.or_else(|| in_url(ServerAddr::username));
        options = match (config.token, user, config.password.or_else(|| in_url(ServerAddr::password))) {
            (Some(token), ..) | (None, Some(token), None) => options.token(token),
            (None, Some(user), Some(password)) => options.user_and_password(user, password),
            (None, None, Some(_)) => return Err("a password needs a user".into()),
            (None, None, None) => options,
        };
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
        Ok(Self { objects: Objects::open(client.clone()).await?, client })
    }

    /// Whether it is connected now.
    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == async_nats::connection::State::Connected
    }

    /// The subject on which a worker is offered tasks. Its name is hex-encoded, since dots would split the subject.
    pub fn offers(worker: &str) -> String {
        format!("proofhouse.v4.offers.{}", hex::encode(worker))
    }

    /// The subject on which a worker announces this task's report.
    pub(super) fn announcements(task: &str) -> String {
        format!("proofhouse.v4.reported.{task}")
    }

    /// The name of the object that holds a task's input.
    pub(super) fn input(task: &str) -> String {
        format!("{task}.input")
    }

    /// The name of the object that holds its report.
    pub fn report(task: &str) -> String {
        format!("{task}.report")
    }
}
