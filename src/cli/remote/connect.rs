//! Connecting to a server.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use proofhouse_proto::{Servers, Token};
use tokio::time::timeout;
use tonic::Status;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use crate::cli::io::read_text;
use crate::cli::printable;

const SERVER_VARIABLE: &str = "PROOFHOUSE_SERVER";
/// Where the token comes from if no file is given. No option takes it directly, since arguments show in process lists.
const TOKEN_VARIABLE: &str = "PROOFHOUSE_TOKEN";

/// How long a command that is under way waits for its server to come back.
pub const PATIENCE: Duration = Duration::from_secs(300);
/// For a connection with its TLS handshake.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// How a client and a server authenticate each other.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Reaching a server")]
pub struct Credentials {
    /// A file that holds your token [default: PROOFHOUSE_TOKEN_FILE, or the token in PROOFHOUSE_TOKEN]
    #[arg(long, global = true, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Trust these certificates for an https:// server, instead of the system's [default: PROOFHOUSE_CA]
    #[arg(long, global = true, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// A client certificate to present to the server [default: PROOFHOUSE_CERTIFICATE]
    #[arg(long, global = true, value_name = "FILE", requires = "key")]
    certificate: Option<PathBuf>,
    /// That certificate's key [default: PROOFHOUSE_KEY]
    #[arg(long, global = true, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
}

/// The options of a command that always talks to a server.
#[derive(clap::Args)]
pub struct Server {
    /// The server's URL. Several that share a database take commas
    #[arg(long, global = true, value_name = "URL", env = SERVER_VARIABLE, default_value = "http://127.0.0.1:7420")]
    server: String,
    #[command(flatten)]
    credentials: Credentials,
}

/// The options of a command that works here unless it has a server.
#[derive(clap::Args)]
pub struct OptionalServer {
    /// Have this server do the work. Its limits then apply. Several take commas
    #[arg(long, value_name = "URL", env = SERVER_VARIABLE)]
    server: Option<String>,
    /// Do the work on this machine, although a server is set
    #[arg(long)]
    local: bool,
    #[command(flatten)]
    credentials: Credentials,
}

impl OptionalServer {
    pub fn chosen(&self) -> Result<Option<Server>> {
        self.credentials.are_for(self.server.as_deref())?;
        Ok(self
            .server
            .clone()
            .filter(|_| !self.local)
            .map(|server| Server { server, credentials: self.credentials.clone() }))
    }
}

/// The path that was given, or else the one in a variable.
fn path_or(given: Option<&PathBuf>, variable: &str) -> Option<PathBuf> {
    given.cloned().or_else(|| std::env::var_os(variable).filter(|path| !path.is_empty()).map(Into::into))
}

impl Server {
    pub async fn connect(&self) -> Result<Servers> {
        self.credentials.connect(&self.server).await
    }
}

impl Credentials {
    /// Fails if credentials are given without a server. The user forgot it, and would not notice the work being done here.
    pub fn are_for(&self, server: Option<&str>) -> Result<()> {
        let are_given = [&self.token_file, &self.ca, &self.certificate].iter().any(|path| path.is_some());
        ensure!(server.is_some() || !are_given, "a token or certificate is for a server: give --server");
        Ok(())
    }

    /// Connects to the first of these servers that can be reached. The others are connected to when they are needed.
    pub async fn connect(&self, urls: &str) -> Result<Servers> {
        let endpoints =
            Servers::endpoints(urls).with_context(|| format!("{urls} is not a URL like http://127.0.0.1:7420"))?;
        let token = self.token()?;
        let endpoints =
            endpoints.into_iter().map(|endpoint| self.secured(endpoint, &token)).collect::<Result<Vec<_>>>()?;
        let mut errors = Vec::new();
        for (index, (endpoint, url)) in endpoints.iter().zip(urls.split(',')).enumerate() {
            match reach(endpoint, url.trim()).await {
                Ok(channel) => {
                    let others = endpoints[index + 1..].iter().chain(&endpoints[..index]).map(Endpoint::connect_lazy);
                    return Ok(Servers::new(
                        [channel].into_iter().chain(others).map(|channel| token.clone().on(channel)),
                    ));
                }
                Err(error) => errors.push(error.to_string()),
            }
        }
        Err(anyhow!(errors.join("; ")))
    }

    fn secured(&self, endpoint: Endpoint, token: &Token) -> Result<Endpoint> {
        if is_encrypted(&endpoint) {
            return endpoint.tls_config(self.tls_config()?).context("the certificates cannot be used");
        }
        ensure!(self.ca.is_none() && self.key.is_none(), "certificates need a URL that starts with https://");
        token.allow(&endpoint)?;
        Ok(endpoint)
    }

    fn tls_config(&self) -> Result<ClientTlsConfig> {
        let tls = match path_or(self.ca.as_ref(), "PROOFHOUSE_CA") {
            Some(ca) => ClientTlsConfig::new().ca_certificate(read_certificates(&ca)?),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        Ok(
            match path_or(self.certificate.as_ref(), "PROOFHOUSE_CERTIFICATE")
                .zip(path_or(self.key.as_ref(), "PROOFHOUSE_KEY"))
            {
                Some((certificate, key)) => {
                    tls.identity(Identity::from_pem(read_text(&certificate)?, read_text(&key)?))
                }
                None => tls,
            },
        )
    }

    fn token(&self) -> Result<Token> {
        let parse = |text: &str| Token::new(text).context("the token is not one line of plain text");
        match path_or(self.token_file.as_ref(), "PROOFHOUSE_TOKEN_FILE") {
            Some(path) => Ok(parse(&read_text(&path)?)?.renewed_from(path)),
            None => std::env::var(TOKEN_VARIABLE).map_or(Ok(Token::default()), |text| parse(&text)),
        }
    }
}

fn is_encrypted(endpoint: &Endpoint) -> bool {
    endpoint.uri().scheme_str() == Some("https")
}

async fn reach(endpoint: &Endpoint, url: &str) -> Result<Channel> {
    let channel =
        timeout(CONNECT_TIMEOUT, endpoint.connect()).await.with_context(|| format!("{url} does not answer"))?;
    let channel = channel.map_err(|error| {
        let cause = anyhow!(error).root_cause().to_string();
        let hint = if cause.contains("UnknownIssuer") { "; --ca takes the server's own certificate" } else { "" };
        anyhow!("cannot reach {url}: {cause}{hint}")
    })?;
    // A TLS server accepts a plaintext connection, and drops it at the first call. That gives a status with a source, which a
    // status that a server has sent never has.
    if !is_encrypted(endpoint)
        && let Err(status) = HealthClient::new(channel.clone()).check(HealthCheckRequest::default()).await
    {
        ensure!(status.source().is_none(), "{url} closed the connection. If it has TLS, its URL starts with https://");
    }
    Ok(channel)
}

fn read_certificates(path: &Path) -> Result<Certificate> {
    let text = read_text(path)?;
    ensure!(text.contains("-----BEGIN CERTIFICATE-----"), "{} holds no certificate in PEM", path.display());
    Ok(Certificate::from_pem(text))
}

pub fn server_error(status: Status) -> anyhow::Error {
    let cause = std::iter::successors(status.source(), |&error| error.source()).last();
    match cause {
        Some(cause) => anyhow!("the server cannot be reached: {cause}"),
        None => anyhow!("the server answered {:?}: {}", status.code(), status.message()),
    }
}

pub fn log_outage(status: &Status) {
    tracing::warn!("{}; trying again", printable(&server_error(status.clone()).to_string()));
}
