//! How a server or a worker reaches NATS, as options or as the `[nats]` table.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use proofhouse_batch::cluster::{NatsConfig, NatsConnection};
use serde::Deserialize;

use super::io;

#[derive(Default, clap::Args, Deserialize)]
#[command(next_help_heading = "Cluster")]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Nats {
    /// NATS with JetStream, such as tls://nats.example:4222. Several URLs take commas
    #[arg(long = "nats", value_name = "URL")]
    pub url: Option<String>,
    /// A NATS credentials file
    #[arg(long = "nats-credentials", value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// A NATS user
    #[arg(long = "nats-user", value_name = "NAME")]
    user: Option<String>,
    /// A file that holds that user's password
    #[arg(long = "nats-password-file", value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// A file that holds a NATS token
    #[arg(long = "nats-token-file", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Trust these certificates for NATS, in place of the system's
    #[arg(long = "nats-ca", value_name = "FILE")]
    ca: Option<PathBuf>,
    /// A certificate to show to NATS
    #[arg(long = "nats-certificate", value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// That certificate's key
    #[arg(long = "nats-key", value_name = "FILE")]
    key: Option<PathBuf>,
    /// The network is private, so NATS needs neither TLS nor credentials. Whoever is on it can read jobs' evidence
    #[arg(long = "nats-plaintext")]
    #[serde(default)]
    plaintext: bool,
}

impl Nats {
    pub fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [
            &mut self.credentials,
            &mut self.password_file,
            &mut self.token_file,
            &mut self.ca,
            &mut self.certificate,
            &mut self.key,
        ]
        .into_iter()
        .flatten()
    }

    /// These options, and the file's where there are none.
    pub fn or(self, file: Self) -> Self {
        Self {
            url: self.url.or(file.url),
            credentials: self.credentials.or(file.credentials),
            user: self.user.or(file.user),
            password_file: self.password_file.or(file.password_file),
            token_file: self.token_file.or(file.token_file),
            ca: self.ca.or(file.ca),
            certificate: self.certificate.or(file.certificate),
            key: self.key.or(file.key),
            plaintext: self.plaintext || file.plaintext,
        }
    }

    pub async fn connect(self) -> Result<Option<NatsConnection>> {
        let Self { url: Some(url), credentials, user, password_file, token_file, ca, certificate, key, plaintext } =
            self
        else {
            return Ok(None);
        };
        ensure!(
            certificate.is_some() == key.is_some(),
            "a certificate for NATS needs its key, and a key its certificate"
        );
        let [password, token] =
            [password_file, token_file].map(|file| file.as_deref().map(io::read_secret).transpose());
        let (password, token) = (password?, token?);
        let access = NatsConfig {
            url,
            credentials,
            user,
            password,
            token,
            ca,
            identity: certificate.zip(key),
            allow_plaintext: plaintext,
        };
        let advice =
            "It must run with JetStream. Off loopback it needs TLS and credentials, unless --nats-plaintext is given";
        NatsConnection::connect(access).await.map(Some).map_err(|error| anyhow!("cannot use NATS: {error}. {advice}"))
    }
}
